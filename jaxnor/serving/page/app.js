// Draws the view that the address names, whenever the address changes or an answer comes.

import { current } from "./address.js";
import { about, forgetFailures, watching } from "./answers.js";
import { h, patch } from "./dom.js";
import { editView } from "./edit.js";
import { footer, header, notices, tokenForm } from "./frame.js";
import { lookView } from "./look.js";
import { looksView } from "./looks.js";
import { dismiss } from "./notices.js";
import { awaiting, failure, heading, optional, skeleton } from "./parts.js";
import { usePhoto } from "./photos.js";
import { startView } from "./start.js";

const root = document.getElementById("app");
let shown = null; // The view that the focus was last moved for.
let isDue = false;

function viewOf(state) {
  if (state.view === "edit") return editView;
  if (state.look.length) return lookView;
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
    return [header(state, null), h("main", { key: "token" }, tokenForm()), footer(null)];
  }
}

function draw() {
  isDue = false;
  const [[top, content, bottom], isWaiting] = watching(() => page(current()));
  const focused = document.activeElement;
  patch(root, [top, content, bottom, notices(isWaiting)]);
  const main = root.querySelector("main");
  main.setAttribute("aria-busy", isWaiting);
  settleFocus(main, content.properties.key, focused);
}

// A dialogue holds the focus while it is open. A new view starts at its heading, and so does one
// whose focused control has gone.
function settleFocus(main, view, focused) {
  const [title, dialog] = [main.querySelector("h1"), main.querySelector("dialog")];
  if (dialog && dialog.open !== dialog.hasAttribute("data-open")) dialog.open ? dialog.close() : dialog.showModal();
  if (!title) return;
  const isLost = !focused.isConnected && document.activeElement === document.body;
  if (view === "token" && view !== shown) main.querySelector("input").focus();
  else if (isLost || (shown && view !== shown)) title.focus({ preventScroll: true });
  document.title = view === startView.name ? "Complete the look" : title.textContent;
  shown = view;
}

// Many answers may come in one frame.
function drawSoon() {
  if (!isDue) requestAnimationFrame(() => isDue && draw());
  isDue = true;
}

function moved() {
  forgetFailures();
  dismiss();
  draw();
}

// What changed must come into view, on a phone above all.
function visited(before) {
  moved();
  const subject = (state) => JSON.stringify([viewOf(state).name, state.look, state.photo]);
  if (subject(current()) !== subject(before)) scrollTo(0, 0);
}

function onFile(event, files) {
  if (!files.length) return;
  event.preventDefault();
  usePhoto(files[0]);
}

addEventListener("redraw", drawSoon);
addEventListener("popstate", moved);
addEventListener("visit", (event) => visited(event.detail));
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", (event) => onFile(event, event.dataTransfer.files));
addEventListener("paste", (event) => onFile(event, event.clipboardData.files));
draw();
