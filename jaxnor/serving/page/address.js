// The page's one state, which is its address. Controls change the address; views only read it.

import { redraw } from "./dom.js";

const TEXTS = [
  "view", // "edit", or none for the outfit builder.
  "q", "kind", // What is sought in the catalogue,
  "more", // and how many times more of a list was asked for.
  "photo", "as", // The key of the user's photo, and the kind that they say it shows, or "worn".
  "text", // Words that tilt the looks.
  "swap", // The piece that alternatives are shown for.
  "word", // The word whose attention map is shown, or "match".
  "garment", "change", "step", "split", // An edit, and how much of the picture is before it.
];
const LISTS = [
  "keep", // The pieces that looks are built around.
  "look", // The open look, less the photo.
  "where", // Filters, as they are typed: "price<=50".
];

export function current() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries([
    ...TEXTS.map((name) => [name, query.get(name) ?? ""]),
    ...LISTS.map((name) => [name, [...new Set(query.getAll(name))].filter(Boolean)]),
  ]);
}

// The address with some changes. With `from = {}`, only with those.
export function addressOf(changes, from = current()) {
  const state = { ...from, ...changes };
  const entries = [...LISTS, ...TEXTS].flatMap((name) => [state[name]].flat().filter(Boolean).map((x) => [name, x]));
  return entries.length ? `?${new URLSearchParams(entries)}` : "./";
}

// A step that Back undoes.
export function visit(address) {
  const before = current();
  if (new URL(address, location).href !== location.href) history.pushState(null, "", address);
  dispatchEvent(new CustomEvent("visit", { detail: before }));
}

export const go = (changes) => visit(addressOf(changes));

// A change too small for a step of its own.
export function adjust(changes) {
  history.replaceState(null, "", addressOf(changes));
  redraw();
}

// The properties of a link within the page. It can still be opened in a new tab.
export function linkTo(changes, from) {
  const href = addressOf(changes, from);
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    visit(href);
  };
  return { href, onclick };
}

// The numbers of a list's pages that are shown, from 0.
export const pagesOf = (state, most) => [...Array(Math.min(1 + Math.max(parseInt(state.more) || 0, 0), most)).keys()];
