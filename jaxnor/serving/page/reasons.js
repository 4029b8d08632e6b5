// Why a look scores as it does: the verdict, the sentence, each piece's part, precedents and attention maps.

import { adjust, linkTo } from "./address.js";
import { about, ask } from "./client.js";
import { h } from "./dom.js";
import { whereOf } from "./filters.js";
import { capital, caption, collage, fullName, idsOf, itemsOf, nameOf, picture } from "./items.js";
import { points, toneOf } from "./parts.js";
import { photoItems } from "./photos.js";

const WORTH_SAYING = 2; // Percentage points that a swap must gain.
const MATCH = "match";

// No replacement is advised for the photo, or for the ids in `keep`.
export const reasonsOf = (state, keep = []) =>
  ask("explain", { keep: [...photoItems(state), ...keep], items: state.look, where: whereOf(state) });

// "From 40% to 85%." Null for a gain too small to matter, and "" from a run that has no percentages.
export function gain(before, after) {
  if (before == null) return "";
  return points(after) - points(before) >= WORTH_SAYING ? `From ${points(before)}% to ${points(after)}%` : null;
}

export function verdict({ probability, verdict: words }) {
  if (probability == null) return h("span.quiet", `${capital(words)}.`);
  const dial = h("span.dial", { "data-tone": toneOf(probability), "--share": `${points(probability)}%` }, `${points(probability)}%`);
  return [dial, " ", h("span", h("strong", capital(words)), " ", h("span.quiet", "How likely it is a real outfit, not a random one"))];
}

export function reasonsPanel(state, pieces, kept, swapped) {
  const { weakest } = reasonsOf(state);
  const reasons = reasonsOf(state, kept.includes(weakest) ? [weakest] : []);
  const names = new Map(pieces.map((item) => [item.id, fullName(item)]));
  const parts = h("div", h("h3", "What each piece adds"), contributions(reasons, names));
  return h("div.stack", h("p.sentence", reasons.sentence), advice(reasons, names, swapped), parts);
}

function advice({ replacement, weakest, probability }, names, swapped) {
  const change = replacement && gain(probability, replacement.probability);
  if (change == null) return null;
  const [item] = itemsOf([replacement.id]);
  const text = h("p.caption", h("span.quiet", `In place of ${names.get(weakest)}`), " ", caption(item), " ", h("strong", change));
  return h("div.advice", picture(item), text, h("a.button.small", linkTo(swapped(weakest, item.id)), "Swap it in"));
}

// Bars share one scale. A piece takes away if a random one of its kind would do better.
function contributions({ items, weakest }, names) {
  const largest = Math.max(...items.map((item) => Math.abs(item.contribution)), 1e-9);
  const row = ({ id, contribution }) => {
    const share = contribution / largest;
    const words = share < 0 ? "takes away" : share > 2 / 3 ? "a lot" : share > 1 / 3 ? "some" : "a little";
    const tone = share < 0 ? "poor" : id === weakest ? "fair" : "good";
    const bar = h("span.bar", { "data-tone": tone, "--share": `${Math.abs(100 * share)}%` });
    return h("li", h("span", names.get(id)), " ", bar, h("span.quiet", id === weakest && share >= 0 ? "the least" : words));
  };
  return h("ul.bars", items.toSorted((a, b) => b.contribution - a.contribution).map(row));
}

export function precedentsPanel({ precedents }) {
  const every = precedents.map(({ items }) => idsOf(items));
  itemsOf(every.flat()); // In one request.
  const looks = every.filter((look) => itemsOf(look).every((item) => item.available));
  if (!looks.length) return null;
  const cards = looks.map((look) => h("li", h("a.card", linkTo({ look }, {}), collage(itemsOf(look), true))));
  const note = h("p.quiet", "The closest of those that the model was given.");
  return h("section.precedents", h("h2", "Outfits like it"), note, h("ul", cards));
}

// For a top with a bottom: the model's comment, if it writes any, and the maps that passed their deletion test.
export function attentionPanel(state, pieces) {
  const { attention, comment_source: source } = about();
  const pair = ["top", "bottom"].map((kind) => pieces.find((item) => item.kind === kind));
  if ((source === "none" && !attention.length) || pieces.length !== 2 || !pair.every(Boolean)) return null;
  const [top, bottom] = pair.map((item) => item.photo ?? item.id);
  const found = ask("explain", { top, bottom });
  const maps = new Map();
  if (attention.includes("mutual") && found.mutual_attention) maps.set(MATCH, found.mutual_attention);
  if (attention.includes("words") && !found.poor) found.word_attention?.forEach((grids, at) => maps.set(String(at), grids));
  const title = source === "templates" ? "A comment, learned from templates" : "The model’s comment";
  const comment = !found.poor && found.comment && h("div", h("h3", title), h("q", found.comment));
  return h("div.stack", comment, maps.size > 0 && mapsPanel(state, pair, maps, found.words));
}

function mapsPanel(state, pair, maps, words) {
  const chosen = maps.has(state.word) ? state.word : maps.keys().next().value;
  const button = (word) =>
    h("button.chip", { "aria-pressed": word === chosen, onclick: () => adjust({ word }) }, word === MATCH ? "The match" : words[word]);
  const peak = Math.max(...maps.get(chosen).flat(2), 1e-9); // The top's and the bottom's share one scale.
  const veiled = (item, side) => {
    const grid = maps.get(chosen)[side];
    const cells = grid.flat().map((weight) => h("span", { "--weight": (weight / peak).toFixed(2) }));
    return h("div.veiled", picture(item, nameOf(item)), h("div.veil", { "--side": grid.length }, cells));
  };
  const buttons = h("div.row", { role: "group", "aria-label": "What it looked for" }, [...maps.keys()].map(button));
  return h("div", h("h3", "Where it looked"), h("div.maps", pair.map(veiled)), buttons);
}
