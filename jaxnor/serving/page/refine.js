// The controls that narrow or tilt what is suggested: a few words, attributes and a price.

import { go } from "./address.js";
import { about } from "./answers.js";
import { h } from "./dom.js";
import { capital } from "./items.js";
import { menu, textForm } from "./parts.js";

const PRICE = "price<=";

// The filters as the API takes them. What is for anyone suits any gender.
export const whereOf = (state) => state.where.flatMap((x) => (x.startsWith("gender=") ? [x, "gender=unisex", "gender="] : [x]));

export const isRefined = (state) => state.where.length > 0 || Boolean(state.text);

const valueOf = (state, start) => state.where.find((x) => x.startsWith(start))?.slice(start.length) ?? "";

function filterBy(state, start, value) {
  const others = state.where.filter((x) => !x.startsWith(start));
  go({ where: value ? [...others, start + value] : others, more: "" });
}

// Only values of the kinds that can still be added are offered, and no gender once a piece has one.
export function refineBar(state, kept) {
  const run = about();
  const box = { label: "For an occasion or a mood", button: "Apply", placeholder: "A summer wedding", value: state.text };
  const kinds = run.kinds.filter((kind) => !kept.some((item) => item.kind === kind));
  const hasGender = kept.some(({ attributes: { gender } }) => gender && !/unisex|\|/i.test(gender));
  const filters = run.filters.filter(({ name }) => name !== "gender" || !hasGender);
  return h(
    "section.refine",
    { "aria-label": "Refine the looks" },
    run.reads_words && textForm("form.inline", box, (text) => go({ text, more: "" })),
    h("div.menus", {}, run.prices && priceBox(state), filters.map((filter) => attributeMenu(state, filter, kinds))),
    isRefined(state) && clearButton("button.link"),
  );
}

export function clearButton(selector) {
  return h(selector, { onclick: () => go({ where: [], text: "", more: "" }) }, "Clear filters");
}

function attributeMenu(state, { name, values }, kinds) {
  const offered = [...new Set(kinds.flatMap((kind) => values[kind] ?? []))].sort();
  const choices = [["", "Any"], ...offered.map((value) => [value, capital(value)])];
  return menu(capital(name), valueOf(state, `${name}=`), choices, (value) => filterBy(state, `${name}=`, value));
}

function priceBox(state) {
  const onchange = ({ target }) => filterBy(state, PRICE, target.value && String(target.valueAsNumber));
  const box = { type: "number", inputmode: "decimal", min: 0, step: "any", placeholder: "Any" };
  return h("label.field", {}, h("span", {}, "Max price each"), h("input", { ...box, value: valueOf(state, PRICE), onchange }));
}
