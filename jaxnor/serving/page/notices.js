// What the user's last action came to. It is about a moment, so it is no part of the address.

import { h, redraw } from "./dom.js";

const SHOWN_MS = 5000;
let notice = null;

export function dismiss() {
  notice = null;
  redraw();
}

// Shows `doing` while the work runs, then the words that it returns, or why it failed.
// The work can ask `isWanted()`: not after a later action, or after the user has gone elsewhere.
export async function act(doing, work) {
  const own = (notice = { text: doing, busy: true });
  redraw();
  try {
    own.text = await work(() => notice === own);
    setTimeout(() => notice === own && dismiss(), own.text ? SHOWN_MS : 0);
  } catch (error) {
    notice = Object.assign(own, { text: `That did not work: ${error.message}.`, failed: true });
  }
  own.busy = false;
  redraw();
}

// Both regions are always there, as a screen reader only announces changes to one that it knows.
export function notices(isWaiting) {
  const { text, busy, failed } = notice ?? {};
  const close = h("button.close", { "aria-label": "Dismiss", onclick: dismiss }, "×");
  return h(
    "aside",
    { "aria-label": "Notices" },
    (isWaiting || busy) && h("div.progress"),
    h("div", { role: "status" }, isWaiting && h("span.unseen", "Loading"), !failed && text && h("p.toast", text)),
    h("div", { "aria-live": "assertive" }, failed && h("p.toast.failed", text, close)),
  );
}
