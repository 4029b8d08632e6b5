// The page's one state, which is its address. Controls change the address; views only read it.

import { instead, redraw } from "./dom.js";

const LISTS = [
  "keep", // The pieces that looks are built around.
  "look", // The open look, less the photo.
  "own", "photos", // What the user owns: items, and the keys of photos.
  "where", // Filters, as they are typed: "price<=50".
];
const TEXTS = [
  "view", // "edit", "wardrobe", "owner", or none for the outfit builder.
  "q", "kind", "gender", // What is sought in the catalogue,
  "more", // and how many times more of a list was asked for.
  "draw", // The pages of looks that were passed over by redrawing,
  "drawn", // and the pieces that were kept then, if others are kept now.
  "photo", "as", // The key of the user's photo, and the kind that they say it shows, or "worn".
  "text", // Words that tilt the looks.
  "swap", // The piece that alternatives are shown for.
  "word", // The word whose attention map is shown, or "match".
  "garment", "change", "step", "split", // An edit, and how much of the picture is before it.
];

export function current() {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries([
    ...LISTS.map((name) => [name, [...new Set(query.getAll(name))].filter(Boolean)]),
    ...TEXTS.map((name) => [name, query.get(name) ?? ""]),
  ]);
}

// A query string. A list gives its name once for each value, and what is empty is left out.
export function queryOf(fields) {
  const entries = Object.entries(fields).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return String(new URLSearchParams(entries.filter(([, value]) => value)));
}

// The address with some changes. With `from = {}`, only with those.
export function addressOf(changes, from = current()) {
  const state = { ...from, ...changes };
  const query = queryOf(Object.fromEntries([...LISTS, ...TEXTS].map((name) => [name, state[name]])));
  return query ? `?${query}` : "./";
}

// A step that Back undoes.
export function go(changes, from) {
  const before = current();
  rememberScroll();
  const address = addressOf(changes, from);
  if (new URL(address, location).href !== location.href) history.pushState({ cameFrom: location.search }, "", address);
  dispatchEvent(new CustomEvent("visit", { detail: before }));
}

// A change too small for a step of its own.
export function adjust(changes) {
  history.replaceState(history.state, "", addressOf(changes));
  redraw();
}

// The same as Back if that leads to this address, and otherwise a small change.
export function undo(changes) {
  history.state?.cameFrom === addressOf(changes) ? history.back() : adjust(changes);
}

// For Back and for a reload. The browser's own memory gives up before a list has come.
export const rememberScroll = () => history.replaceState({ ...history.state, scroll: scrollY }, "");

// What was sought in the catalogue, which lasts while looks are shown.
export const searchOf = ({ q, kind, gender }) => ({ q, kind, gender });

// The properties of a link within the page. It can still be opened in a new tab.
export function linkTo(changes, from = current()) {
  const follow = instead(() => go(changes, from));
  const onclick = (event) => void (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey || follow(event));
  return { href: addressOf(changes, from), onclick };
}
