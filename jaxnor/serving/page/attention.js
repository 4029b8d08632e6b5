// A pair model's comment and, if its maps passed their deletion test, where it looked.

import { adjust } from "./address.js";
import { about, ask } from "./answers.js";
import { h } from "./dom.js";
import { nameOf, picture } from "./items.js";
import { ratingOf } from "./outfit.js";
import { optional } from "./parts.js";

const MATCH = "match";

export function attentionPanel(state, pieces) {
  const pair = ["top", "bottom"].map((kind) => pieces.find((item) => item.kind === kind));
  if (about().whole_outfits || pieces.length !== 2 || !pair.every(Boolean)) return null;
  const [top, bottom] = pair.map((item) => item.given ?? item.id);
  return optional(() => ratingOf(state) && panel(state, pair, ask("explain", { top, bottom })));
}

function panel(state, pair, found) {
  const { attention, comment_source: source } = about();
  const byWord = attention.includes("words") && !found.poor && found.word_attention;
  const maps = new Map([
    ...(attention.includes("mutual") && found.mutual_attention ? [[MATCH, found.mutual_attention]] : []),
    ...(byWord ? byWord.map((grids, at) => [String(at), grids]) : []),
  ]);
  const hasComment = found.comment && !found.poor;
  return h(
    "div.stack",
    {},
    hasComment && h("div", {}, h("h3", {}, source === "templates" ? "A comment, learned from templates" : "The model’s comment"), h("q", {}, found.comment)),
    maps.size > 0 && mapsPanel(pair, maps, maps.has(state.word) ? state.word : maps.keys().next().value, found.words),
  );
}

function mapsPanel(pair, maps, chosen, words) {
  const button = (word) =>
    h("button.chip", { "aria-pressed": word === chosen, onclick: () => adjust({ word }) }, word === MATCH ? "The match" : words[word]);
  const peak = Math.max(...maps.get(chosen).flat(2), 1e-9); // The top's and the bottom's share one scale.
  const veiled = (item, side) => {
    const grid = maps.get(chosen)[side];
    const cells = grid.flat().map((weight) => h("span", { "--weight": (weight / peak).toFixed(2) }));
    return h("div.veiled", {}, picture(item, nameOf(item)), h("div.veil", { "--side": grid.length }, cells));
  };
  return h(
    "div",
    {},
    h("h3", {}, "Where it looked"),
    h("div.maps", {}, pair.map(veiled)),
    h("div.row", { role: "group", "aria-label": "What it looked for" }, [...maps.keys()].map(button)),
  );
}
