// What stands around every view, and the form that asks for the token.

import { linkTo } from "./address.js";
import { about, forgetFailures } from "./answers.js";
import { hasToken, useToken } from "./client.js";
import { h, redraw } from "./dom.js";
import { currentNotice, dismiss } from "./notices.js";
import { heading, textForm } from "./parts.js";

// `run` is null until the server has said what it is.
export function header(state, run) {
  const tab = (view, label) => h("a", { ...linkTo({ view }, {}), "aria-current": state.view === view }, label);
  return h(
    "header",
    {},
    h("a.brand", linkTo({}, {}), "Complete the look"),
    run?.edits && h("nav", { "aria-label": "Views" }, tab("", "Build"), tab("edit", "Edit a photo")),
  );
}

function learned() {
  const { learned_from: { catalogue, synthetic, outfits }, whole_outfits: whole, comment_source: comments } = about();
  const source = `“${catalogue}”${synthetic ? ", a synthetic wardrobe of drawings" : ""}`;
  const text = outfits
    ? `The model learned from ${outfits.toLocaleString()} ${whole ? "outfit" : "pair"}${outfits > 1 ? "s" : ""} of ${source}.`
    : `The model has learned from no outfit of ${source}. It judges by colour and style alone.`;
  return comments === "templates" ? `${text} Its comments were learned from templates.` : text;
}

export function footer(run) {
  return h("footer", {}, h("p", {}, run && learned()), h("a", { href: "docs" }, "jaxnor’s API"));
}

// Both regions are always there, as a screen reader only announces changes to one that it knows.
export function notices(isWaiting) {
  const notice = currentNotice();
  const toast = (selector) => notice?.text && h(selector, {}, notice.text, notice.failed && h("button.close", { "aria-label": "Dismiss", onclick: dismiss }, "×"));
  return h(
    "aside",
    { "aria-label": "Notices" },
    (isWaiting || notice?.busy) && h("div.progress", {}),
    h("div", { role: "status" }, isWaiting && h("span.unseen", {}, "Loading"), !notice?.failed && toast("p.toast")),
    h("div", { "aria-live": "assertive" }, notice?.failed && toast("p.toast.failed")),
  );
}

export function tokenForm() {
  const box = { label: "Token", button: "Open", type: "password", maxlength: null, required: true, autocomplete: "current-password" };
  const use = (token) => {
    useToken(token);
    forgetFailures();
    redraw();
  };
  return h(
    "div.gate",
    {},
    heading("This page is private"),
    hasToken() ? h("p", { role: "alert" }, "That token was not accepted.") : h("p", {}, "Enter the token that the server was started with."),
    textForm("form.inline", box, use),
  );
}
