// Whole looks around the pieces that the user keeps.

import { go, linkTo, pagesOf } from "./address.js";
import { about, ask } from "./answers.js";
import { h } from "./dom.js";
import { capital, idsOf, itemsIn, itemsOf, nameOf, photoPieces, picture, priceOf, totalOf } from "./items.js";
import { awaiting, backTo, collage, empty, heading, matchBadge, menu, moreButton, optional, skeleton } from "./parts.js";
import { WORN, photoId, photoItems } from "./photos.js";
import { isRefined, refineBar, whereOf } from "./refine.js";

const STEP = 8;
const MOST_PAGES = 4;

export function looksView(state) {
  const kept = [...photoPieces(state), ...itemsOf(state.keep)];
  const mustAsk = state.photo && !state.as && !about().whole_outfits;
  return [
    backTo("Choose another piece", {}, {}),
    h(
      "div.around",
      {},
      heading("Looks with ", h("em", {}, kept.length > 1 ? `your ${kept.length} pieces` : state.photo ? "your photo" : nameOf(kept[0]))),
      h("ul.kept", { "aria-label": "Kept pieces" }, kept.map((item) => keptPiece(state, item, kept))),
    ),
    photoWarning(state),
    mustAsk ? kindQuestion() : [refineBar(state, kept), awaiting(() => looks(state, kept), skeleton("looks", STEP))],
  ];
}

export function photoWarning(state) {
  const warning = "This model learned from drawings, so it may misjudge a real photo, and misname its colours.";
  return state.photo && about().learned_from.synthetic && h("p.warning", {}, warning);
}

function kindQuestion() {
  const answers = ["top", "bottom"].map((kind) => h("a.button.main", linkTo({ as: kind }), `A ${kind}`));
  return empty("What does your photo show?", "This model matches tops with bottoms.", h("div.row", {}, answers));
}

function keptPiece(state, item, kept) {
  const without = item.photo ? { photo: "", as: "" } : { keep: idsOf(kept.filter((other) => other !== item)) };
  const mayGo = item.photo ? item === kept[0] && state.keep.length > 0 : kept.length > 1; // A photo's garments go together.
  return h(
    "li",
    { key: item.id },
    picture(item),
    item.id === photoId(0) && item.photo ? kindMenu(state) : h("span.caption", {}, h("span.name", {}, nameOf(item)), h("span.quiet", {}, priceOf(item))),
    mayGo && h("a.close", { ...linkTo(without), "aria-label": `Let go of ${nameOf(item)}` }, "×"),
  );
}

function kindMenu(state) {
  const run = about();
  const seen = !state.as && run.whole_outfits && optional(() => asked(state, 0)[0]?.items.find(({ id }) => id === photoId(0))?.kind);
  const unsaid = seen ? `${capital(seen)} (detected)` : run.whole_outfits ? "Detect it" : "Choose";
  const choices = [["", unsaid], ...run.kinds.map((kind) => [kind, capital(kind)]), ...(run.edits ? [[WORN, "A person’s outfit"]] : [])];
  return menu("Your photo shows", state.as, choices, (as) => go({ as }));
}

const wishes = (state, page) => ({ k: STEP * (page + 1), where: whereOf(state), text: state.text });

const asked = (state, page) => ask("complete", { items: [...photoItems(state), ...state.keep], ...wishes(state, page) });

// A pair model's comments, by the partner's id.
function comments(state, kept, page) {
  if (about().comment_source === "none" || kept.length > 1) return new Map();
  const body = { [kept[0].kind]: photoItems(state)[0] ?? kept[0].id, ...wishes(state, page) };
  return new Map(optional(() => ask("recommend", body))?.map(({ id, comment }) => [id, comment]));
}

function described(state, kept, page) {
  const found = asked(state, page);
  itemsIn(state, found.flatMap((look) => look.items)); // In one request.
  const said = comments(state, kept, page);
  const commentOn = (items) => items.map(({ id }) => said.get(id)).find(Boolean);
  return found.map(({ items, probability }) => ({ items: itemsIn(state, items), probability, comment: commentOn(items) }));
}

// A longer answer may order its looks anew, so only those not yet shown are added.
function looks(state, kept) {
  if (!described(state, kept, 0).length) {
    return isRefined(state)
      ? empty("No look fits", "Nothing that goes with this passes your filters.")
      : empty("No look fits", "Nothing that goes with this is available.");
  }
  const pages = pagesOf(state, MOST_PAGES);
  const all = pages.flatMap((page) => optional(() => described(state, kept, page)) ?? []);
  const found = [...new Map(all.map((look) => [JSON.stringify(idsOf(look.items)), look])).values()];
  const isLast = optional(() => asked(state, pages.at(-1)).length < STEP * pages.length);
  return h(
    "div",
    {},
    h("p.unseen", { role: "status" }, `${found.length} ${found.length > 1 ? "looks" : "look"}`),
    h("ol.looks", {}, found.map(lookCard)),
    awaiting(() => void described(state, kept, pages.at(-1))),
    !isLast && pages.length < MOST_PAGES && moreButton(state, "More looks"),
  );
}

function lookCard({ items, probability, comment }, at) {
  const line = (name, price) => h("span.line", {}, h("span", {}, name), " ", h("span", {}, price), " ");
  const [total, ids] = [totalOf(items), idsOf(items)];
  return h(
    "li",
    {},
    h(
      ids.length ? "a.card" : "div.card", // A look of the photo's garments alone has nothing to open.
      ids.length ? linkTo({ look: ids }) : {},
      collage(items),
      h("span.title", {}, h("span", {}, `Look ${at + 1}`), " ", matchBadge(probability), " "),
      h("span.lines", {}, items.map((item) => line(nameOf(item), priceOf(item)))),
      comment && h("q", {}, comment),
      total && h("span.total", {}, line("Total", total)),
    ),
  );
}
