// What several views are made of.

import { adjust, linkTo } from "./address.js";
import { WAITING, forgetFailures } from "./answers.js";
import { Refusal } from "./client.js";
import { h, redraw } from "./dom.js";
import { capital, nameOf, picture, priceOf } from "./items.js";

// A part of a view, or else its placeholder, or else why it failed. A lacking token concerns the whole page.
export function awaiting(view, placeholder = null, onFailure = failure) {
  try {
    return view();
  } catch (error) {
    if (error === WAITING) return placeholder;
    if (error instanceof Refusal && error.status !== 401) return onFailure(error);
    throw error;
  }
}

// For a part that the view can do without, or whose failure another part reports.
export const optional = (view) => awaiting(view, null, () => null);

function retry() {
  forgetFailures();
  redraw();
}

export function failure(error) {
  const mayPass = !error.lostPhoto && ![404, 413, 422].includes(error.status);
  return h(
    "div.message.failed",
    { key: "failure", role: "alert" },
    h("strong", {}, "That did not work"),
    h("p", {}, `${capital(error.message.replace(/photo \d/, "your photo"))}.`),
    h(
      "div.row",
      {},
      mayPass && h("button.button.main", { onclick: retry }, "Try again"),
      error.lostPhoto && h("a.button.main", linkTo({ photo: "", as: "" }), "Go on without it"),
      h("a.button", linkTo({}, {}), "Start again"),
    ),
  );
}

export function empty(title, advice, ...controls) {
  return h("div.message", { key: "empty", role: "status" }, h("strong", {}, title), h("p", {}, advice), controls);
}

export function skeleton(selector, count) {
  const blocks = Array.from({ length: count }, () => h("div.skeleton", {}));
  return h(`div.${selector}`, { key: "skeleton", "aria-hidden": true }, blocks);
}

// The page moves the focus here when the view changes.
export const heading = (...text) => h("h1", { tabindex: -1 }, text);

export const backTo = (label, changes, from) => h("a.back", linkTo(changes, from), label);

// Never 0 or 100: the model is not that sure.
export const points = (probability) => Math.min(99, Math.max(1, Math.round(100 * probability)));

export function matchBadge(probability) {
  if (probability == null) return null;
  return h("span.badge", { "data-tone": toneOf(probability) }, `${points(probability)}% match`);
}

export const toneOf = (probability) => (probability >= 0.7 ? "good" : probability >= 0.5 ? "fair" : "poor");

export function caption(item) {
  const note = item.available ? priceOf(item) : "Not available";
  return [h("span.name", {}, nameOf(item)), " ", h("span.quiet", {}, note)];
}

export function tile(item, link, ...more) {
  return h("li", { key: item.id }, h("a.tile", link, picture(item), caption(item), " ", more));
}

// `choices` are [value, label]. A value from a link that is not among them is shown too.
export function menu(label, value, choices, choose) {
  const all = choices.some(([its]) => its === value) ? choices : [...choices, [value, value]];
  const options = all.map(([its, text]) => h("option", { value: its }, text));
  const select = h("select", { value, key: String(all), onchange: (event) => choose(event.target.value) }, options);
  return h("label.field", {}, h("span", {}, label), select);
}

// A form of one text box, which is sent by Enter or its button, or by emptying it.
export function textForm(selector, { label, button, ...box }, use) {
  const onsubmit = (event) => {
    event.preventDefault();
    use(event.target.elements[0].value.trim());
  };
  const oninput = (event) => box.value && !event.target.value && use("");
  return h(
    selector,
    { onsubmit },
    h("label.field", {}, h("span", {}, label), h("input", { type: "search", maxlength: 200, autocomplete: "off", oninput, ...box })),
    h("button.button.main", {}, button),
  );
}

export function moreButton(state, label) {
  const onclick = () => adjust({ more: String((parseInt(state.more) || 0) + 1) });
  return h("p.centred", {}, h("button.button", { onclick }, label));
}

const WORN = ["top", "dress", "bottom"];

// A look laid out flat: the garments as they are worn, and all else beside them.
export function collage(items, named = false) {
  const column = (selector, isWorn) => {
    const own = items.filter((item) => WORN.includes(item.kind) === isWorn);
    return own.length > 0 && h(selector, {}, own.map((item) => picture(item, named ? nameOf(item) : "")));
  };
  return h("span.collage", {}, column("span.worn", true), column("span.extras", false));
}
