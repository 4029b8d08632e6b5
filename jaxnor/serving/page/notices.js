// What the user's last action came to. It is about a moment, so it is no part of the address.

import { redraw } from "./dom.js";

const SHOWN_MS = 5000;
let notice = null;

export const currentNotice = () => notice;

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
