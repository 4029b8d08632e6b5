// The alternatives for one piece of a look, in a dialogue.

import { addressOf, adjust, go } from "./address.js";
import { ask } from "./answers.js";
import { h } from "./dom.js";
import { idsOf, itemsOf, nameOf } from "./items.js";
import { gain, ratingOf, swapped } from "./outfit.js";
import { awaiting, empty, matchBadge, optional, points, skeleton, tile } from "./parts.js";
import { photoItems } from "./photos.js";
import { clearButton, isRefined, whereOf } from "./refine.js";

const OFFERED = 8;

export function swapDialog(state, pieces) {
  const old = pieces.find((item) => !item.photo && item.id === state.swap);
  if (!old) return h("dialog", {});
  const rest = [...photoItems(state), ...idsOf(pieces.filter((item) => item !== old))];
  const close = (event) => {
    event.preventDefault();
    adjust({ swap: "" });
  };
  const now = optional(() => ratingOf(state).probability);
  return h(
    "dialog",
    { "data-open": true, "aria-labelledby": "swap-title", oncancel: close, onclick: (x) => x.target === x.currentTarget && close(x) },
    h(
      "div.sheet",
      {},
      h("h2", { id: "swap-title" }, "In place of ", h("em", {}, nameOf(old))),
      h("button.close", { "aria-label": "Close", onclick: close }, "×"),
      h(
        "p.quiet",
        {},
        now != null && `The look is now at ${points(now)}%. `,
        isRefined(state) && ["Your filters apply. ", clearButton("button.link")],
      ),
      awaiting(() => alternatives(state, old, rest), skeleton("tiles", OFFERED)),
    ),
  );
}

function alternatives(state, old, rest) {
  const where = whereOf(state);
  const best = ask("complete", { items: rest, kind: old.kind, k: OFFERED + 1, where, text: state.text }).map(({ id }) => id);
  const small = ask("swap", { items: [old.id], keep: rest, where });
  const nearest = small && gain(small.probability_before, small.probability_after) != null ? [small.id] : [];
  const ids = [...new Set([...nearest, ...best])].filter((id) => id !== old.id).slice(0, OFFERED);
  if (!ids.length) return empty("Nothing else fits", "No other piece of this kind can be offered.");
  const ratings = ask("score", { outfits: ids.map((id) => [id]), keep: rest });
  const offers = itemsOf(ids).map((item, at) => ({ item, ...ratings[at], isNearest: nearest.includes(item.id) }));
  if (!state.text) offers.sort((a, b) => b.score - a.score);
  return h("ul.tiles", {}, offers.map((each) => offer(state, old, each)));
}

function offer(state, old, { item, probability, isNearest }) {
  const changes = swapped(state, old.id, item.id);
  const onclick = (event) => {
    event.preventDefault();
    adjust({ swap: "" }); // Back then undoes the swap, and does not reopen the dialogue.
    go(changes);
  };
  return tile(item, { href: addressOf(changes), onclick }, matchBadge(probability), isNearest && h("span.flag", {}, "Similar, but better"));
}
