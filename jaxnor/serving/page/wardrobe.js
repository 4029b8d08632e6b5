// What goes with what the user owns: looks from their pieces, and the one thing to buy.

import { addressOf, adjust, go, linkTo } from "./address.js";
import { about, ask } from "./client.js";
import { h, instead } from "./dom.js";
import { fullName, idsOf, itemsOf, listing, picture, tile } from "./items.js";
import { lookCard } from "./looks.js";
import { awaiting, counted, empty, heading, skeleton, textForm } from "./parts.js";
import { ownPhotos, photoButtons } from "./photos.js";

const LOOKS = 8;
const OFFERED = 12; // Pieces to choose from.
const WITH_PURCHASE = 3; // Looks.

export function wardrobeView(state) {
  const photos = ownPhotos(state);
  const owned = [...photos, ...new Set(itemsOf(state.own))];
  const placeholder = about().reads_words ? "Black jeans" : "A colour, a type or a name";
  const search = textForm({ label: "Add a piece that you own", button: "Search", value: state.q, placeholder }, (q) => go({ q }));
  const title = h("div", heading("Goes with ", h("em", "what you own")), h("p.lead", "Add a few of your pieces. The server keeps nothing about you."));
  return [
    h("section.hero", title, h("div.ways", search, about().detects_kinds && photoButtons())),
    owned.length > 0 && h("ul.kept", { "aria-label": "Your pieces" }, owned.map((item) => ownPiece(state, item, owned))),
    (state.q || owned.length < 2) && awaiting(() => choices(state, owned), skeleton("tiles", OFFERED)),
    owned.length > 0 && awaiting(() => answer(owned), skeleton("looks", 4)),
  ];
}

function ownPiece(state, item, owned) {
  const without = item.photo ? { photos: state.photos.filter((key) => key !== item.key) } : { own: idsOf(owned).filter((id) => id !== item.id) };
  const close = h("a.close", { ...linkTo(without), "aria-label": `Remove ${fullName(item)}` }, "×");
  return h("li", { key: item.key ?? item.id }, picture(item), h("span.name", fullName(item)), close);
}

function choices(state, owned) {
  const { items } = listing({ limit: OFFERED, [about().reads_words ? "text" : "contains"]: state.q });
  const others = items.filter(({ id }) => !idsOf(owned).includes(id));
  if (!others.length) return empty("Nothing matches", "Try other words, or a photo.");
  const offer = (item) => {
    const changes = { own: [...idsOf(owned), item.id], q: "" };
    return tile(item, { href: addressOf(changes), "aria-label": `I own ${fullName(item)}`, onclick: instead(() => adjust(changes)) });
  };
  return h("section", h("h2", "Which of these do you own?"), h("ul.tiles", others.map(offer)));
}

function answer(owned) {
  const { looks, to_buy: purchase, skipped } = ask("wardrobe", { items: owned.map((item) => item.photo ?? item.id), k: LOOKS });
  const own = new Map(owned.map((item) => [item.id, item]));
  const withPurchase = purchase?.looks.slice(0, WITH_PURCHASE) ?? [];
  itemsOf([...looks, ...withPurchase].flatMap((look) => idsOf(look.items)).filter((id) => !own.has(id))); // In one request.
  const shown = ({ id, kind }) => (own.has(id) ? { ...own.get(id), kind, isOwned: true } : itemsOf([id])[0]);
  const cards = (some) => some.map((look, at) => lookCard({ ...look, items: look.items.map(shown) }, at));
  const left = skipped.filter((id) => own.has(id)).map((id) => fullName(own.get(id)));
  return h(
    "div.stack",
    left.length > 0 && h("p.warning", `No part of a look: ${left.join("; ")}.`),
    purchase && h("section.stack.purchase", toBuy(purchase), h("ol.looks", h("li.card.buy", h("ul", tile(itemsOf([purchase.id])[0]))), cards(withPurchase))),
    looks.length > 0
      ? h("section.stack.yours", h("h2", "Looks with your pieces"), h("ol.looks", cards(looks)))
      : empty("No look yet", "Add a top, a bottom or a dress."),
  );
}

const toBuy = ({ looks }) => h("h2", "One thing to buy, for ", h("em", counted(looks.length, "new look")));
