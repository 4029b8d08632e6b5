// Whole looks around the pieces that the user keeps.

import { go, linkTo, searchOf } from "./address.js";
import { about, ask } from "./client.js";
import { h } from "./dom.js";
import { filterBar, isFiltered, whereOf } from "./filters.js";
import { capital, collage, fullName, idsOf, itemsOf, nameOf, picture, priceOf, totalOf } from "./items.js";
import { awaiting, choicesOf, counted, empty, heading, matchBadge, menu, optional, paged, skeleton } from "./parts.js";
import { WORN, detectedKind, photoItems, photoPieces, photoWarning } from "./photos.js";

const PAGE = 8;
const MOST_PAGES = 4;
const MOST_DRAWS = 20;
const GOOD_FROM = 0.5; // As for the tag.

// What `state.drawn` holds: the pieces that the last list of looks was for.
export const drawnFor = (keep) => `[${keep.toSorted()}]`;

// The first page of looks that has not been shown with these pieces kept.
export function nextDraw({ draw, drawn, more }, keep) {
  return drawn && drawn !== drawnFor(keep) ? 0 : ((parseInt(draw) || 0) + (parseInt(more) || 0) + 1) % MOST_DRAWS;
}

export function looksView(state) {
  const kept = [...photoPieces(state), ...itemsOf(state.keep)];
  const subject = kept.length > 1 ? `your ${kept.length} pieces` : state.photo ? "your photo" : nameOf(kept[0]);
  const pieces = h("ul.kept", { "aria-label": "Kept pieces" }, kept.map((item) => keptPiece(state, item, kept)));
  const mustAsk = state.photo && !state.as && !about().detects_kinds;
  return [
    h("a.back", linkTo({}, searchOf(state)), "Choose another piece"),
    h("div.around", heading("Looks with ", h("em", subject)), pieces),
    photoWarning(state),
    kept.filter((item) => !item.available).map((item) => soldOut(state, item, kept)),
    mustAsk ? kindQuestion() : [filterBar(state, kept), awaiting(() => looks(state, kept), skeleton("looks", PAGE))],
  ];
}

// With the item on sale that looks most like it.
function soldOut(state, item, kept) {
  const [other] = optional(() => itemsOf(idsOf(ask("similar", { item: item.id, k: 1 })))) ?? [];
  const keep = idsOf(kept).map((id) => (id === item.id ? other?.id : id));
  const offer = other && h("a.button.small", linkTo({ keep, more: "", draw: "" }), `Use ${fullName(other)}`);
  return h("div.warning.row", { role: "status" }, h("span", `${fullName(item)} is sold out, so totals leave it out.`), offer);
}

function kindQuestion() {
  const answers = ["top", "bottom"].map((kind) => h("a.button.main", linkTo({ as: kind }), `A ${kind}`));
  return empty("What does your photo show?", "This model matches tops with bottoms.", h("div.row", answers));
}

function keptPiece(state, item, kept) {
  const isFirstPhoto = item.photo && item === kept[0];
  const without = item.photo ? { photo: "", as: "", draw: "" } : { draw: "", keep: idsOf(kept.filter((other) => other !== item)) };
  const mayGo = item.photo ? isFirstPhoto && state.keep.length > 0 : kept.length > 1; // A photo's garments go together.
  const label = isFirstPhoto ? kindMenu(state) : h("span.caption", h("span.name", nameOf(item)), h("span.quiet", priceOf(item)));
  const close = h("a.close", { ...linkTo(without), "aria-label": `Let go of ${nameOf(item)}` }, "×");
  return h("li", { key: item.id }, picture(item), label, mayGo && close);
}

function kindMenu(state) {
  const run = about();
  const seen = !state.as && run.detects_kinds && optional(() => detectedKind(completed(state, 0)[0]));
  const unsaid = seen ? `${capital(seen)} (detected)` : run.detects_kinds ? "Detect it" : "Choose";
  const choices = [["", unsaid], ...choicesOf(run.photo_kinds), [WORN, "A person’s outfit"]];
  return menu("Your photo shows", state.as, choices, (as) => go({ as }));
}

const optionsOf = (state) => ({ where: whereOf(state), text: state.text });

const drawn = (state, draw) => ask("complete", { items: [...photoItems(state), ...state.keep], k: PAGE, draw, ...optionsOf(state) });

// The model cannot rate a look with a photo of a kind that the shop does not sell. The stylist has still checked it.
const ratingOf = ({ items, probability }) => (items.every(({ kind }) => about().kinds.includes(kind)) ? probability : null);

const isGood = (look) => look.rule || (ratingOf(look) ?? 1) >= GOOD_FROM;

const firstDraw = (state) => Math.max(parseInt(state.draw) || 0, 0) % MOST_DRAWS;

// When the looks run out, a redraw starts again from the best.
const hasRunOut = (state) => firstDraw(state) > 0 && !drawn(state, firstDraw(state)).some(isGood);

const completed = (state, page) => drawn(state, (hasRunOut(state) ? 0 : firstDraw(state)) + page);

// If the model writes comments: those on each partner of the one kept piece, once they have come.
function comments(state, [piece, ...others]) {
  if (about().comment_source === "none" || others.length) return [];
  return optional(() => ask("recommend", { [piece.kind]: piece.photo ?? piece.id, k: 100, ...optionsOf(state) }));
}

// A page of looks, with their items as they are shown.
function described(state, kept, page) {
  const found = completed(state, page).filter(isGood);
  const photo = (id) => kept.find((item) => item.photo && item.id === id);
  itemsOf(found.flatMap((look) => idsOf(look.items)).filter((id) => !photo(id))); // In one request.
  const said = comments(state, kept);
  return found.map(({ items, probability, sentence, rule }) => ({
    items: items.map(({ id, kind }) => (photo(id) ? { ...photo(id), kind } : itemsOf([id])[0])),
    sentence: said && (said.find(({ id }) => idsOf(items).includes(id))?.comment || sentence),
    probability: ratingOf({ items, probability }),
    rule,
  }));
}

function looks(state, kept) {
  if (!described(state, kept, 0).length) {
    const { lacking } = completed(state, 0);
    if (!lacking) return empty("No look fits", `Nothing ${isFiltered(state) ? "that passes your filters" : "on sale"} makes a good look with this.`);
    return empty("No look fits", `It lacks a piece: ${lacking}. Nothing that suits it ${isFiltered(state) ? "passes your filters" : "is available"}.`);
  }
  const isLast = (page) => completed(state, page).length < PAGE;
  const { entries, below } = paged(state, MOST_PAGES, (page) => described(state, kept, page), "More looks", isLast);
  const again = hasRunOut(state) && h("p.warning", "There are no other good looks, so here are the best again.");
  const count = h("p.unseen", { role: "status" }, counted(entries.length, "look"));
  return h("div.stack", again, count, h("ol.looks", { "data-paged": true }, entries.map(lookCard)), below);
}

export function lookCard({ items, probability, sentence, rule }, at) {
  const line = (name, price) => h("span.line", h("span", name), " ", h("span", price), " ");
  const total = totalOf(items);
  const content = [
    collage(items),
    h("span.title", h("span", `Look ${at + 1}`), " ", rule === "approved" ? h("span.badge", { "data-tone": "good" }, "The shop’s pick") : matchBadge(probability), " "),
    h("span.lines", items.map((item) => line(nameOf(item), priceOf(item)))),
    sentence && h("q", sentence),
    total && h("span.total", line(items.some((item) => item.isOwned) ? "To buy" : "Total", total)),
  ];
  const look = idsOf(items); // One of the photo's garments alone has nothing to open, nor has a wardrobe's photo.
  const opens = look.length > 0 && !items.some((item) => item.photo && item.isOwned);
  return h("li", opens ? h("a.card", linkTo({ look }), content) : h("div.card", content));
}
