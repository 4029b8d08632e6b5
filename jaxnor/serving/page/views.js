// Building elements. Everything from the catalogue goes in as text, never as markup.

import { addressOf } from "./client.js";

export const $ = (id) => document.getElementById(id);

// A handler whose failure is shown in words.
export function guarded(action) {
  return async (event) => {
    $("error").hidden = true;
    try {
      await action(event);
    } catch (error) {
      $("error").textContent = `That did not work: ${error.message}.`;
      $("error").hidden = false;
      if (error.status === 401) {
        $("login").hidden = false;
        $("token").focus();
      }
    }
  };
}

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function picture(item) {
  const image = element("img", { alt: "" });
  addressOf(item).then((address) => (image.src = address), () => (image.alt = "No picture"));
  return image;
}

export function card(id, lines, choose, title = "") {
  const text = lines.filter(Boolean).map((line, at) => element(at ? "span" : "b", {}, line));
  const button = element("button", { title, onclick: choose }, picture(id), ...text);
  button.dataset.id = id;
  return element("li", {}, button);
}

export function markChosen(list, id) {
  for (const button of list.querySelectorAll("button")) {
    button.setAttribute("aria-pressed", button.dataset.id === id);
  }
}

export function figure(item, note = "") {
  const name = typeof item === "string" ? item : "Your photo";
  const stack = element("div", {}, picture(item), element("canvas", { width: 1, height: 1 }));
  return element("figure", {}, stack, element("figcaption", {}, name + note));
}

// Veils what was not looked at. The top's and the bottom's maps share one scale.
export function paint(container, maps) {
  const peak = Math.max(...(maps ?? []).flat(2), 1e-9);
  container.querySelectorAll("canvas").forEach((canvas, side) => {
    const grid = maps?.[side] ?? [[peak]];
    canvas.width = canvas.height = grid.length;
    const pen = canvas.getContext("2d");
    grid.forEach((row, y) =>
      row.forEach((weight, x) => {
        pen.fillStyle = `rgb(20 24 40 / ${0.7 * (1 - weight / peak)})`;
        pen.fillRect(x, y, 1, 1);
      }),
    );
  });
}
