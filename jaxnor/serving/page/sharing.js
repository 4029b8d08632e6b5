// What can be done with a look: sending its link, and saying whether it is any good.

import { addressOf } from "./address.js";
import { about } from "./answers.js";
import { send, tab } from "./client.js";
import { h } from "./dom.js";
import { act } from "./notices.js";

// A photo never leaves the tab, so the link then opens the rest of the look.
export function shareButton(state, look) {
  const opened = look.length > 1 ? { look, keep: state.keep } : { keep: look };
  const url = new URL(addressOf({ ...opened, where: state.where, text: state.text }, {}), location).href;
  const share = async () => {
    if (navigator.share && matchMedia("(pointer: coarse)").matches) return navigator.share({ url }).catch(() => {});
    try {
      await navigator.clipboard.writeText(url);
      return state.photo ? "Link copied, without your photo." : "Link copied.";
    } catch {
      prompt("Copy this link:", url); // A page on plain HTTP has no clipboard.
    }
  };
  return h("button.button", { onclick: () => act("", share) }, "Share");
}

// Training can only use the shop's own items, so a look with a photo is not asked about.
export function feedbackButtons(state, items) {
  if (!about().saves_feedback || state.photo || items.length < 2) return null;
  const key = `verdict ${JSON.stringify(items.toSorted())}`;
  const button = (verdict, label) => {
    const save = async () => {
      await send("feedback", { items, verdict });
      tab.set(key, verdict);
      return "Thank you. That is saved.";
    };
    const isSaved = tab.get(key) === verdict;
    return h("button.button.small", { "aria-pressed": isSaved, onclick: () => isSaved || act("Saving…", save) }, label);
  };
  const question = h("h3", { id: "feedback" }, "Would you wear it?");
  return h("div.feedback", { role: "group", "aria-labelledby": "feedback" }, question, button("keep", "Yes"), button("reject", "No"));
}
