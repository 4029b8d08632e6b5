// Whole looks around the pieces that the user keeps.

import { go, linkTo } from "./address.js";
import { about, ask } from "./client.js";
import { h } from "./dom.js";
import { filterBar, isFiltered, whereOf } from "./filters.js";
import { capital, collage, idsOf, itemsOf, nameOf, picture, priceOf, totalOf } from "./items.js";
import { awaiting, choicesOf, counted, empty, heading, matchBadge, menu, optional, paged, skeleton } from "./parts.js";
import { WORN, detectedKind, photoItems, photoPieces, photoWarning } from "./photos.js";

const PAGE = 8;
const MOST_PAGES = 4;

export function looksView(state) {
  const kept = [...photoPieces(state), ...itemsOf(state.keep)];
  const subject = kept.length > 1 ? `your ${kept.length} pieces` : state.photo ? "your photo" : nameOf(kept[0]);
  const pieces = h("ul.kept", { "aria-label": "Kept pieces" }, kept.map((item) => keptPiece(state, item, kept)));
  const mustAsk = state.photo && !state.as && !about().detects_kinds;
  return [
    h("a.back", linkTo({}, {}), "Choose another piece"),
    h("div.around", heading("Looks with ", h("em", subject)), pieces),
    photoWarning(state),
    mustAsk ? kindQuestion() : [filterBar(state, kept), awaiting(() => looks(state, kept), skeleton("looks", PAGE))],
  ];
}

function kindQuestion() {
  const answers = ["top", "bottom"].map((kind) => h("a.button.main", linkTo({ as: kind }), `A ${kind}`));
  return empty("What does your photo show?", "This model matches tops with bottoms.", h("div.row", answers));
}

function keptPiece(state, item, kept) {
  const isFirstPhoto = item.photo && item === kept[0];
  const without = item.photo ? { photo: "", as: "" } : { keep: idsOf(kept.filter((other) => other !== item)) };
  const mayGo = item.photo ? isFirstPhoto && state.keep.length > 0 : kept.length > 1; // A photo's garments go together.
  const label = isFirstPhoto ? kindMenu(state) : h("span.caption", h("span.name", nameOf(item)), h("span.quiet", priceOf(item)));
  const close = h("a.close", { ...linkTo(without), "aria-label": `Let go of ${nameOf(item)}` }, "×");
  return h("li", { key: item.id }, picture(item), label, mayGo && close);
}

function kindMenu(state) {
  const run = about();
  const seen = !state.as && run.detects_kinds && optional(() => detectedKind(completed(state, 0)[0]));
  const unsaid = seen ? `${capital(seen)} (detected)` : run.detects_kinds ? "Detect it" : "Choose";
  const choices = [["", unsaid], ...choicesOf(run.kinds), ...(run.edits ? [[WORN, "A person’s outfit"]] : [])];
  return menu("Your photo shows", state.as, choices, (as) => go({ as }));
}

const optionsOf = (state, page) => ({ k: PAGE * (page + 1), where: whereOf(state), text: state.text });

const completed = (state, page) => ask("complete", { items: [...photoItems(state), ...state.keep], ...optionsOf(state, page) });

// If the model writes comments: those on each partner of the one kept piece.
function comments(state, [piece, ...others], page) {
  if (about().comment_source === "none" || others.length) return [];
  return optional(() => ask("recommend", { [piece.kind]: piece.photo ?? piece.id, ...optionsOf(state, page) })) ?? [];
}

// The looks up to a page, with their items as they are shown.
function described(state, kept, page) {
  const found = completed(state, page);
  const photo = (id) => kept.find((item) => item.photo && item.id === id);
  itemsOf(found.flatMap((look) => idsOf(look.items)).filter((id) => !photo(id))); // In one request.
  const said = comments(state, kept, page);
  return found.map(({ items, probability }) => ({
    items: items.map(({ id, kind }) => (photo(id) ? { ...photo(id), kind } : itemsOf([id])[0])),
    comment: said.find(({ id }) => idsOf(items).includes(id))?.comment,
    probability,
  }));
}

// A longer answer may order its looks anew, so only those not yet shown are added.
function looks(state, kept) {
  if (!described(state, kept, 0).length) {
    return empty("No look fits", `Nothing that goes with this ${isFiltered(state) ? "passes your filters" : "is available"}.`);
  }
  const isLast = (page) => completed(state, page).length < PAGE * (page + 1);
  const { entries, below } = paged(state, MOST_PAGES, (page) => described(state, kept, page), "More looks", isLast);
  const found = [...new Map(entries.map((look) => [JSON.stringify(idsOf(look.items)), look])).values()];
  return h("div", h("p.unseen", { role: "status" }, counted(found.length, "look")), h("ol.looks", found.map(lookCard)), below);
}

function lookCard({ items, probability, comment }, at) {
  const line = (name, price) => h("span.line", h("span", name), " ", h("span", price), " ");
  const total = totalOf(items);
  const content = [
    collage(items),
    h("span.title", h("span", `Look ${at + 1}`), " ", matchBadge(probability), " "),
    h("span.lines", items.map((item) => line(nameOf(item), priceOf(item)))),
    comment && h("q", comment),
    total && h("span.total", line("Total", total)),
  ];
  const look = idsOf(items); // One of the photo's garments alone has nothing to open.
  return h("li", look.length ? h("a.card", linkTo({ look }), content) : h("div.card", content));
}
