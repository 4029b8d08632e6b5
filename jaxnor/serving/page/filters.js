// The controls that narrow or tilt what is suggested: a few words, attributes and a price.

import { go } from "./address.js";
import { about } from "./client.js";
import { h } from "./dom.js";
import { capital } from "./items.js";
import { choicesOf, field, menu, textForm } from "./parts.js";

// The filters as the API takes them. What is for anyone suits any gender.
export const whereOf = (state) => state.where.flatMap((x) => (x.startsWith("gender=") ? [x, "gender=unisex", "gender="] : [x]));

export const isFiltered = (state) => state.where.length > 0 || Boolean(state.text);

export const clearButton = () => h("button.link", { onclick: () => go({ where: [], text: "", more: "", draw: "" }) }, "Clear filters");

// Only values of the kinds that can still be added are offered, and no gender once a piece has one.
export function filterBar(state, kept) {
  const run = about();
  const box = { label: "For an occasion or a mood", button: "Apply", placeholder: "A summer wedding", value: state.text };
  const kinds = run.kinds.filter((kind) => !kept.some((item) => item.kind === kind));
  const hasGender = kept.some(({ attributes: { gender } }) => gender && !/unisex|\|/i.test(gender));
  const filters = run.filters.filter(({ name }) => name !== "gender" || !hasGender);
  return h(
    "section.refine",
    { "aria-label": "Refine the looks" },
    run.reads_words && textForm(box, (text) => go({ text, more: "", draw: "" })),
    h("div.menus", run.prices && priceBox(state), filters.map((filter) => attributeMenu(state, filter, kinds))),
    isFiltered(state) && clearButton(),
  );
}

// The value of the condition that starts in this way, and a function that changes it.
function condition(state, start) {
  const others = state.where.filter((x) => !x.startsWith(start));
  const change = (value) => go({ where: value ? [...others, start + value] : others, more: "", draw: "" });
  return [state.where.find((x) => x.startsWith(start))?.slice(start.length) ?? "", change];
}

function attributeMenu(state, { name, values }, kinds) {
  const [value, change] = condition(state, `${name}=`);
  const offered = [...new Set(kinds.flatMap((kind) => values[kind] ?? []))].sort();
  return menu(capital(name), value, [["", "Any"], ...choicesOf(offered)], change);
}

function priceBox(state) {
  const [value, change] = condition(state, "price<=");
  const onchange = ({ target }) => change(target.value && String(target.valueAsNumber));
  return field("Max price each", h("input", { type: "number", inputmode: "decimal", min: 0, step: "any", placeholder: "Any", value, onchange }));
}
