// Why a look scores as it does: the verdict, the sentence, each piece's part, and precedents.

import { linkTo } from "./address.js";
import { h } from "./dom.js";
import { capital, itemsOf, nameOf, picture } from "./items.js";
import { gain, reasonsOf, swapped } from "./outfit.js";
import { caption, collage, points, toneOf } from "./parts.js";

export function verdict({ probability, verdict: words }) {
  if (probability == null) return h("span.quiet", {}, `${capital(words)}.`);
  const dial = h("span.dial", { "data-tone": toneOf(probability), "--share": `${points(probability)}%` }, `${points(probability)}%`);
  return [dial, " ", h("span", {}, h("strong", {}, capital(words)), " ", h("span.quiet", {}, "How likely it is a real outfit, not a random one"))];
}

export function reasonsPanel(state, pieces) {
  const reasons = reasonsOf(state);
  const names = new Map(pieces.map((item) => [item.id, nameOf(item)]));
  return h(
    "div.stack",
    {},
    h("p.sentence", {}, reasons.sentence),
    advice(state, reasons, names.get(reasons.weakest)),
    h("div", {}, h("h3", {}, "What each piece adds"), contributions(reasons, names)),
  );
}

function advice(state, { replacement, weakest, probability }, name) {
  const change = replacement && gain(probability, replacement.probability);
  if (change == null) return null;
  const [item] = itemsOf([replacement.id]);
  return h(
    "div.advice",
    {},
    picture(item),
    h("p.caption", {}, h("span.quiet", {}, `In place of ${name}`), " ", caption(item), " ", h("strong", {}, change)),
    h("a.button.small", linkTo(swapped(state, weakest, item.id)), "Swap it in"),
  );
}

// Bars share one scale. A piece takes away if a random one of its kind would do better.
function contributions({ items, weakest }, names) {
  const largest = Math.max(...items.map((item) => Math.abs(item.contribution)), 1e-9);
  const row = ({ id, contribution }) => {
    const share = contribution / largest;
    const words = share < 0 ? "takes away" : share > 2 / 3 ? "a lot" : share > 1 / 3 ? "some" : "a little";
    const tone = share < 0 ? "poor" : id === weakest ? "fair" : "good";
    const bar = h("span.bar", { "data-tone": tone, "--share": `${Math.abs(100 * share)}%` });
    return h("li", {}, h("span", {}, names.get(id)), " ", bar, h("span.quiet", {}, id === weakest && share >= 0 ? "the least" : words));
  };
  return h("ul.bars", {}, items.toSorted((a, b) => b.contribution - a.contribution).map(row));
}

export function precedentsPanel(precedents) {
  if (!precedents.length) return null;
  const looks = precedents.map(({ items }) => items.map(({ id }) => id));
  itemsOf(looks.flat()); // In one request.
  return h(
    "section.precedents",
    {},
    h("h2", {}, "Outfits like it"),
    h("p.quiet", {}, "The closest of those that the model was given."),
    h("ul", {}, looks.map((look) => h("li", {}, h("a.card", linkTo({ look }, {}), collage(itemsOf(look), true))))),
  );
}
