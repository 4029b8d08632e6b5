// Items as the page shows them: by name, price and picture, from the cards that the tag shows too.

import { capital, colourOf, framed, hasFailed, money, total } from "../parts/cards.js";
import { linkTo, queryOf } from "./address.js";
import { WAITING, ask, isFresh, peek, send, shopVersion } from "./client.js";
import { h, redraw } from "./dom.js";
import { jpeg } from "./photos.js";

export { capital };

const AT_ONCE = 50; // Ids in one address.
const GARMENTS = ["top", "dress", "bottom"];
const known = new Map(); // By name: the item, and the shop's version when it came.

// The API's `{total, items}`. The items are then known by their ids, or else by `query.id`.
export function listing(query) {
  const path = `items?${queryOf(query)}`;
  const found = ask(path);
  const note = (item, at) => [item.id, query.id?.[at]].forEach((name) => known.set(name, { item, version: shopVersion() }));
  if (isFresh(path)) found.items.forEach(note);
  return found;
}

// The items with these ids or SKUs. Only those not known as they are now are asked for.
export function itemsOf(names) {
  const lacking = [...new Set(names)].filter((name) => known.get(name)?.version !== shopVersion());
  for (let at = 0; at < lacking.length; at += AT_ONCE) {
    const id = lacking.slice(at, at + AT_ONCE);
    try {
      listing({ id, trained: true });
    } catch (error) {
      if (error !== WAITING || !id.every((name) => known.has(name))) throw error;
    }
    if (!id.every((name) => known.has(name))) throw WAITING;
  }
  return names.map((name) => known.get(name).item);
}

export const idsOf = (items) => items.filter((item) => !item.photo).map((item) => item.id);

export const nameOf = (item) => item.title;

// For where two colourways of a product may stand side by side.
export const fullName = (item) => [item.title, colourOf(item).toLowerCase()].filter(Boolean).join(", ");

export const priceOf = (item) => (item.isOwned ? "Yours" : item.photo ? "" : item.available ? money(item.price, item.currency) : "Sold out");

// Of what can be bought.
export const totalOf = (items) => total(items.filter((item) => !item.photo && !item.isOwned && item.available));

// A bare path is one of the shop's own site, which this is not.
export const linkOf = ({ link = "" }) => (/^https?:\/\//i.test(link) ? link : null);

// The shop's own, or else our copy. That is fetched, not linked to, as it may need the token.
export function picture(item, alt = "") {
  if (item.photo) return framed([jpeg(item.photo.picture)], redraw, { alt });
  const path = item.pictures.find((address) => !hasFailed(address));
  const src = /^https?:/i.test(path) ? path : peek(path, () => send(`../${path}`).then(URL.createObjectURL), true).value;
  return framed([src].filter(Boolean), redraw, { alt });
}

export const caption = (item) => [h("span.name", nameOf(item)), " ", h("span.quiet", [colourOf(item), priceOf(item)].filter(Boolean).join(" · "))];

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
