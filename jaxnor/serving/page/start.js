// The first view: choosing a piece from the catalogue, by a few words, or from a photo.

import { go, linkTo } from "./address.js";
import { about } from "./client.js";
import { h } from "./dom.js";
import { capital, listing, tile } from "./items.js";
import { awaiting, counted, empty, hero, paged, skeleton, textForm } from "./parts.js";

const PAGE = 24;
const MOST_PAGES = 20;

export function startView(state) {
  const placeholder = about().reads_words ? "A striped summer dress" : "A colour, a type or a name";
  const search = textForm({ label: "Find a piece", button: "Search", value: state.q, placeholder }, (q) => go({ q, more: "" }));
  const chip = (kind) => h("a.chip", { ...linkTo({ kind, more: "" }), "aria-current": kind === state.kind }, capital(kind || "all"));
  return [
    hero(["Start with one piece. ", "See the whole look."], "Pick something that you love, and find out what goes with it, and why.", search),
    h("h2.unseen", "The catalogue"),
    h("nav.chips", { "aria-label": "Kinds" }, ["", ...about().kinds].map(chip)),
    awaiting(() => catalogue(state), skeleton("tiles", 12)),
  ];
}

function catalogue(state) {
  const query = { limit: PAGE, [about().reads_words ? "text" : "contains"]: state.q, kind: state.kind };
  const { total } = listing(query);
  if (!total) return empty("Nothing found", "Try fewer words, or another kind.", h("a.button", linkTo({}, {}), "Show everything"));
  const itemsOn = (page) => listing({ ...query, offset: page * PAGE }).items;
  const { entries, below } = paged(state, Math.min(Math.ceil(total / PAGE), MOST_PAGES), itemsOn, "Show more");
  const count = query.text ? `The closest to “${state.q}” come first` : counted(total, "piece");
  return h("div", h("p.quiet", { role: "status" }, count), h("ul.tiles", entries.map((item) => tile(item))), below);
}
