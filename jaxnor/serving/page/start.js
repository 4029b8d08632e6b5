// The first view: choosing a piece from the catalogue, by a few words, or from a photo.

import { go, linkTo, pagesOf } from "./address.js";
import { about, ask } from "./answers.js";
import { h } from "./dom.js";
import { capital, remember } from "./items.js";
import { awaiting, empty, heading, moreButton, optional, skeleton, textForm, tile } from "./parts.js";
import { photoButtons } from "./photos.js";

const PAGE = 24;
const MOST_PAGES = 20;

export function startView(state) {
  const run = about();
  const box = { label: "Find a piece", button: "Search", value: state.q };
  box.placeholder = run.reads_words ? "A striped summer dress" : "A colour, a type or a name";
  return [
    h(
      "section.hero",
      {},
      h("div", {}, heading("Start with one piece. ", h("em", {}, "See the whole look.")), h("p.lead", {}, "Pick something that you love, and find out what goes with it, and why.")),
      h("div.ways", {}, textForm("form.inline", box, (q) => go({ q, more: "" })), photoButtons()),
    ),
    h("h2.unseen", {}, "The catalogue"),
    h("nav.chips", { "aria-label": "Kinds" }, ["", ...run.kinds].map((kind) => kindChip(state, kind))),
    awaiting(() => catalogue(state), skeleton("tiles", 12)),
  ];
}

function kindChip(state, kind) {
  const properties = { ...linkTo({ kind, more: "" }), "aria-current": kind === state.kind };
  return h("a.chip", properties, capital(kind || "all"));
}

function listing(state, offset) {
  const query = { offset, limit: PAGE, [about().reads_words ? "text" : "contains"]: state.q, kind: state.kind };
  return ask(`items?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`);
}

function catalogue(state) {
  const { total } = listing(state, 0);
  if (!total) return empty("Nothing found", "Try fewer words, or another kind.", h("a.button", linkTo({}, {}), "Show everything"));
  const most = Math.min(Math.ceil(total / PAGE), MOST_PAGES);
  const offsets = pagesOf(state, most).map((page) => page * PAGE);
  const items = remember(offsets.flatMap((offset) => optional(() => listing(state, offset).items) ?? []));
  const count = state.q && about().reads_words ? `The closest to “${state.q}” come first` : `${total.toLocaleString()} ${total > 1 ? "pieces" : "piece"}`;
  return h(
    "div",
    {},
    h("p.quiet", { role: "status" }, count),
    h("ul.tiles", {}, items.map((item) => tile(item, linkTo({ keep: [item.id] }, {})))),
    awaiting(() => offsets.forEach((offset) => listing(state, offset))),
    offsets.length < most && moreButton(state, "Show more"),
  );
}
