// What several views are made of.

import { adjust, current, linkTo } from "./address.js";
import { Refusal, WAITING, retry } from "./client.js";
import { h, instead, redraw } from "./dom.js";
import { capital } from "./items.js";
import { photoButtons } from "./photos.js";

let typed = null; // What a box holds, if the user has typed in it.
let focusPlace = null; // Of the first entry that a longer list will add.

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

export function failure(error) {
  const mayPass = !error.lostPhoto && ![404, 413, 422].includes(error.status);
  const controls = [
    mayPass && h("button.button.main", { onclick: retry }, "Try again"),
    error.lostPhoto && h("a.button.main", linkTo({ photo: "", as: "" }), "Go on without it"),
    h("a.button", linkTo({}, {}), "Start again"),
  ];
  const why = h("p", `${capital(error.message.replace(/photo \d+/, (name) => (current().photos.length ? `your ${name}` : "your photo")))}.`);
  return h("div.message.failed", { key: "failure", role: "alert" }, h("strong", "That did not work"), why, h("div.row", controls));
}

export function empty(title, advice, ...controls) {
  return h("div.message", { key: "empty", role: "status" }, h("strong", title), h("p", advice), controls);
}

export function skeleton(selector, count) {
  return h(`div.${selector}`, { key: "skeleton", "aria-hidden": true }, Array(count).fill(h("div.skeleton")));
}

// The page moves the focus here when the view changes.
export const heading = (...text) => h("h1", { tabindex: -1 }, text);

// The top of a view that can start from a photo.
export function hero([title, promise], lead, control) {
  return h("section.hero", h("div", heading(title, h("em", promise)), h("p.lead", lead)), h("div.ways", control, photoButtons()));
}

export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count > 1 ? "s" : ""}`;

// Never 0 or 100: the model is not that sure.
export const points = (probability) => Math.min(99, Math.max(1, Math.round(100 * probability)));

export const toneOf = (probability) => (probability >= 0.7 ? "good" : probability >= 0.5 ? "fair" : "poor");

export function matchBadge(probability) {
  return probability != null && h("span.badge", { "data-tone": toneOf(probability) }, `${points(probability)}% match`);
}

export const field = (label, control) => h("label.field", h("span", label), control);

// `choices` are [value, label]. A value from a link that is not among them is shown too.
export function menu(label, value, choices, choose) {
  const all = choices.some(([its]) => its === value) ? choices : [...choices, [value, value]];
  const options = all.map(([its, text]) => h("option", { value: its }, text));
  return field(label, h("select", { value, key: String(all), onchange: (event) => choose(event.target.value) }, options));
}

export const choicesOf = (values) => values.map((value) => [value, capital(value)]);

// A form of one text box, which is sent by Enter or its button, or by emptying it.
// Words that were typed but not sent are marked as such.
export function textForm({ label, button, ...box }, use) {
  const onsubmit = instead((event) => use(event.target.elements[0].value.trim()));
  const oninput = ({ target }) => {
    if (box.value && !target.value) return use("");
    if ("value" in box) typed = { label, over: box.value, text: target.value.trim() };
    redraw();
  };
  if (typed?.label === label && typed.over !== box.value) typed = null;
  const isUnsent = typed?.label === label && typed.text !== box.value;
  const input = h("input", { type: "search", maxlength: 200, autocomplete: "off", oninput, ...box });
  return h("form.inline", { onsubmit }, field(label, input), h("button.button.main", button), isUnsent && h("span.unsent", "Not applied yet"));
}

// Where in the list marked `data-paged` the focus is to go, or null. Tab would otherwise skip what was added.
export function takeFocusPlace() {
  const place = focusPlace;
  focusPlace = null;
  return place;
}

// A box that is made anew holds only what its view gives it.
export function forgetTyped() {
  typed = null;
}

// A list that grows by a page at a time: the entries that have come, and what stands below them.
// `entriesOf` takes a page's number, from 0. `isLast` may tell that a page ends the list early.
export function paged(state, mostPages, entriesOf, label, isLast = () => false) {
  const count = Math.min(1 + Math.max(parseInt(state.more) || 0, 0), mostPages);
  const pages = [...Array(count).keys()];
  const entries = pages.flatMap((page) => optional(() => entriesOf(page)) ?? []);
  const onclick = () => {
    focusPlace = entries.length;
    adjust({ more: count });
  };
  const more = h("p.centred", h("button.button", { onclick }, label));
  return {
    entries,
    below: [awaiting(() => pages.forEach(entriesOf)), count < mostPages && !optional(() => isLast(count - 1)) && more],
  };
}
