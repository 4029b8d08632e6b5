// Draws the view that the address names, whenever the address changes or an answer comes.

import { current, go, linkTo, rememberScroll } from "./address.js";
import { TOKEN, about, checkShop, retry, tab, useToken, watching } from "./client.js";
import { h, patch } from "./dom.js";
import { editView } from "./edit.js";
import { lookView } from "./look.js";
import { looksView } from "./looks.js";
import { dismiss, notices } from "./notices.js";
import { awaiting, counted, failure, forgetTyped, heading, optional, skeleton, takeFocusPlace, textForm } from "./parts.js";
import { usePhoto } from "./photos.js";
import { startView } from "./start.js";
import { wardrobeView } from "./wardrobe.js";

const root = document.getElementById("app");
let shown = null; // The view that the focus was last moved for.
let isDue = false;
let scrollDue = history.state?.scroll; // Where to go, once the view is whole.
let scrolled;
let tries = 0; // Of a token.

function viewOf(state) {
  if (state.view === "edit") return editView;
  if (state.view === "owner") return ownerView;
  if (state.look.length) return lookView;
  if (state.view === "wardrobe") return wardrobeView;
  return state.keep.length || state.photo ? looksView : startView;
}

function page(state) {
  const view = viewOf(state);
  const main = (key, content) => h("main", { key, "--shape": view === editView ? 1 : optional(about)?.picture_shape }, content);
  try {
    const failed = (error) => main("failed", [heading("Sorry"), failure(error)]);
    const content = awaiting(() => about() && main(view.name, view(state)), main("waiting", skeleton("looks", 4)), failed);
    const run = optional(about);
    return [header(state, run), content, footer(view !== editView && run)];
  } catch (error) {
    if (error.status !== 401) throw error;
    return [header(state, null), h("main", { key: `token ${tries}` }, tokenForm("This page is private")), footer(null)];
  }
}

// `run` is null until the server has said what it is.
function header(state, run) {
  const link = (view, label) => h("a", { ...linkTo({ view }, {}), "aria-current": state.view === view }, label);
  const views = h("nav", { "aria-label": "Views" }, link("", "Build"), link("wardrobe", "What I own"), link("edit", "Edit a photo"));
  return h("header", h("a.brand", linkTo({}, {}), "Complete the look"), run && views);
}

function footer(run) {
  const signIn = run?.has_owner && !run.saves_feedback && h("a", linkTo({ view: "owner" }), "Sign in as the owner");
  return h("footer", h("p", run && learned(run)), h("p.row", signIn, h("a", { href: "docs" }, "jaxnor’s API")));
}

const ownerView = () => tokenForm("Sign in as the owner");

function learned({ learned_from: { catalogue, synthetic, outfits }, comment_source: comments }) {
  const source = `“${catalogue}”${synthetic ? ", a synthetic wardrobe of drawings" : ""}`;
  const text = outfits
    ? `The model learned from ${counted(outfits, "outfit")} of ${source}.`
    : `The model has learned from no outfit of ${source}. It judges by colour and style alone.`;
  return comments === "templates" ? `${text} Its comments were learned from templates.` : text;
}

function tokenForm(title) {
  const box = { label: "Token", button: "Open", type: "password", maxlength: null, autocomplete: "current-password" };
  const use = (token) => {
    tries += 1;
    useToken(token);
    if (current().view === "owner") go({ view: "" });
  };
  const advice = tab.get(TOKEN)
    ? h("p", { role: "alert" }, "That token was not accepted.")
    : h("p", "Enter the token that the server was started with.");
  return h("div.gate", heading(title), advice, textForm(box, use));
}

function draw() {
  isDue = false;
  const [[top, content, bottom], isWaiting] = watching(() => page(current()));
  const focused = document.activeElement;
  patch(root, [top, content, bottom, notices(isWaiting)]);
  const main = root.querySelector("main");
  main.setAttribute("aria-busy", isWaiting);
  settleFocus(main, content.properties.key, focused);
  if (isWaiting) return;
  const place = takeFocusPlace();
  if (place != null) main.querySelector(`[data-paged] > :nth-child(${place + 1}) a`)?.focus();
  if (scrollDue != null) scrollTo(0, scrollDue);
  scrollDue = null;
}

// A dialogue holds the focus while it is open. A new view starts at its heading, and so does one
// whose focused control has gone.
function settleFocus(main, view, focused) {
  const dialog = main.querySelector("dialog");
  if (dialog && dialog.open !== dialog.hasAttribute("data-open")) dialog.open ? dialog.close() : dialog.showModal();
  const title = main.querySelector("h1");
  if (!title) return;
  const isLost = !focused.isConnected && document.activeElement === document.body;
  if (main.querySelector(".gate") && view !== shown) main.querySelector("input").focus();
  else if (isLost || (shown && view !== shown)) title.focus({ preventScroll: true });
  if (view !== shown) forgetTyped();
  document.title = view === startView.name ? "Complete the look" : title.textContent;
  shown = view;
}

// Many answers may come in one frame.
function drawSoon() {
  if (!isDue) requestAnimationFrame(() => isDue && draw());
  isDue = true;
}

// What changed must come into view, on a phone above all. After Back, the page is where it was left.
function moved({ detail: before }) {
  scrollDue = before ? null : history.state?.scroll;
  checkShop();
  retry();
  dismiss();
  draw();
  const subject = (state) => JSON.stringify([viewOf(state).name, state.look, state.photo]);
  if (before && subject(current()) !== subject(before)) scrollTo(0, 0);
}

function onFile(event) {
  const [file] = (event.dataTransfer ?? event.clipboardData).files;
  if (!file) return;
  event.preventDefault();
  usePhoto(file);
}

addEventListener("redraw", drawSoon);
addEventListener("popstate", moved);
addEventListener("visit", moved);
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", onFile);
addEventListener("paste", onFile);
addEventListener("visibilitychange", () => document.hidden || checkShop());
addEventListener("scroll", () => {
  clearTimeout(scrolled);
  scrolled = setTimeout(() => scrollDue == null && rememberScroll(), 100);
});
history.scrollRestoration = "manual";
checkShop();
draw();
