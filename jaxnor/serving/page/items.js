// Items as the page shows them: by name, price and picture.

import { linkTo, queryOf } from "./address.js";
import { ask, peek, send } from "./client.js";
import { h } from "./dom.js";
import { jpeg } from "./photos.js";

const AT_ONCE = 50; // Ids in one address.
const GARMENTS = ["top", "dress", "bottom"];
const money = new Intl.NumberFormat(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const known = new Map();

// The API's `{total, items}`. The items are then known by their ids.
export function listing(query) {
  const found = ask(`items?${queryOf(query)}`);
  for (const item of found.items) known.set(item.id, item);
  return found;
}

// The items with these ids or SKUs. Only those not yet known are asked for.
export function itemsOf(names) {
  const lacking = [...new Set(names)].filter((name) => !known.has(name));
  for (let at = 0; at < lacking.length; at += AT_ONCE) {
    const id = lacking.slice(at, at + AT_ONCE);
    listing({ id, trained: true }).items.forEach((item, place) => known.set(id[place], item));
  }
  return names.map((name) => known.get(name));
}

export const idsOf = (items) => items.filter((item) => !item.photo).map((item) => item.id);

export const capital = (text) => text.replace(/^./u, (letter) => letter.toUpperCase());

export function nameOf({ attributes: { title, colour, color, pattern = "", type }, kind }) {
  const words = [colour ?? color, !/^(plain|solid)$/i.test(pattern) && pattern, type ?? kind];
  return title ?? capital(words.filter(Boolean).join(" ").replaceAll("|", " and "));
}

export const priceOf = ({ attributes: { price = "" } }) => (price && Number.isFinite(Number(price)) ? money.format(price) : price);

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
  const path = `thumbnail?${queryOf({ id: item.id, trained: true })}`;
  const src = item.photo ? jpeg(item.photo.picture) : peek(path, () => send(path).then(URL.createObjectURL)).value;
  return h("span.picture", src && h("img", { src, alt, draggable: "false" }));
}

export const caption = (item) => [h("span.name", nameOf(item)), " ", h("span.quiet", item.available ? priceOf(item) : "Not available")];

// Unless it is given another link, it opens the looks that hold the item.
export function tile(item, link = linkTo({ keep: [item.id] }, {}), ...more) {
  return h("li", { key: item.id }, h("a.tile", link, picture(item), caption(item), " ", more));
}

// A look laid out flat: the garments as they are worn, and all else beside them.
export function collage(items, named = false) {
  const column = (selector, isWorn) => {
    const own = items.filter((item) => GARMENTS.includes(item.kind) === isWorn);
    return own.length > 0 && h(selector, own.map((item) => picture(item, named ? nameOf(item) : "")));
  };
  return h("span.collage", column("span.worn", true), column("span.extras", false));
}
