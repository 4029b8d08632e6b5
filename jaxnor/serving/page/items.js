// Items as the page shows them: by name, price and picture.

import { ask, peek } from "./answers.js";
import { send } from "./client.js";
import { h } from "./dom.js";
import { WORN, jpeg, photoId, photoItems } from "./photos.js";

const AT_ONCE = 50; // Ids in one address.
const known = new Map();

export function remember(items) {
  for (const item of items) known.set(item.id, item);
  return items;
}

// The items with these ids or SKUs. Only those not yet known are asked for.
export function itemsOf(names) {
  const lacking = [...new Set(names)].filter((name) => !known.has(name));
  for (let at = 0; at < lacking.length; at += AT_ONCE) {
    const some = lacking.slice(at, at + AT_ONCE);
    const { items } = ask(`items?${new URLSearchParams([["trained", true], ...some.map((name) => ["id", name])])}`);
    remember(items).forEach((item, place) => known.set(some[place], item));
  }
  return names.map((name) => known.get(name));
}

// What the photo gives, as items to show.
export function photoPieces(state) {
  return photoItems(state).map((given, place) => {
    const title = state.as === WORN ? `Your ${given.kind}` : "Your photo";
    return { id: photoId(place), kind: given.kind ?? "", attributes: { title }, available: true, photo: jpeg(given.picture), given };
  });
}

// The items that an answer names, of which some may be the photo's.
export function itemsIn(state, worn) {
  const own = new Map(photoPieces(state).map((piece) => [piece.id, piece]));
  const found = itemsOf(worn.filter(({ id }) => !own.has(id)).map(({ id }) => id));
  return worn.map(({ id, kind }) => (own.has(id) ? { ...own.get(id), kind } : found.shift()));
}

export const idsOf = (items) => items.filter((item) => !item.photo).map((item) => item.id);

export const capital = (text) => text.replace(/^./u, (letter) => letter.toUpperCase());

export function nameOf({ attributes: { title, colour, color, pattern = "", type }, kind }) {
  const words = [colour ?? color, !/^(plain|solid)$/i.test(pattern) && pattern, type ?? kind];
  return title ?? capital(words.filter(Boolean).join(" ").replaceAll("|", " and "));
}

const money = new Intl.NumberFormat(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 2 });

export function priceOf({ attributes: { price = "" } }) {
  return price && Number.isFinite(Number(price)) ? money.format(price) : price;
}

// "" unless all but the photo have a price.
export function totalOf(items) {
  const total = items.filter((item) => !item.photo).reduce((sum, item) => sum + Number(item.attributes.price), 0);
  return total ? money.format(total) : "";
}

// A shop's text, so only a web address or a path on this host is followed.
export function linkOf({ attributes: { link = "" } }) {
  if (!/^(https?:\/\/|\/)/i.test(link) || !URL.canParse(link, location)) return null;
  const address = new URL(link, location);
  return link.startsWith("/") && address.origin !== location.origin ? null : address.href;
}

// It is fetched, not linked to, as it may need the token. Its name always stands beside it.
export function picture(item, alt = "") {
  const path = `thumbnail?${new URLSearchParams({ id: item.id, trained: true })}`;
  const src = item.photo ?? peek(path, () => send(path).then(URL.createObjectURL)).value;
  return h("span.picture", {}, src && h("img", { src, alt, draggable: "false" }));
}
