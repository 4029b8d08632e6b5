// The edit view: an outfit photo, and a slider over the steps of its smallest edit.

import { adjust, go } from "./address.js";
import { need } from "./answers.js";
import { send } from "./client.js";
import { h } from "./dom.js";
import { capital } from "./items.js";
import { awaiting, heading, menu, points, skeleton } from "./parts.js";
import { photoButtons, photoFile } from "./photos.js";

const GARMENTS = [["", "Choose for me"], ...["top", "skirt", "pants", "dress"].map((x) => [x, capital(x)])];
const CHANGES = [["", "Shape and colour"], ["shape", "Shape"], ["texture", "Colour"]];

const jpeg = (content) => `data:image/jpeg;base64,${content}`;
const rated = (logit) => `${points(1 / (1 + Math.exp(-logit)))}% fashionable`;

export function editView(state) {
  const menus = [
    menu("Garment", state.garment, GARMENTS, (garment) => go({ garment })),
    menu("What to change", state.change, CHANGES, (change) => go({ change })),
  ];
  return [
    h(
      "section.hero",
      {},
      h("div", {}, heading("One small change. ", h("em", {}, "A better outfit.")), h("p.lead", {}, "Start from a photo of one person, head to foot.")),
      h("div.ways", {}, h("div.row", {}, menus), photoButtons()),
    ),
    state.photo && awaiting(() => edited(state), skeleton("looks", 2)),
  ];
}

function edited(state) {
  const query = Object.entries({ garment: state.garment, change: state.change }).filter(([, value]) => value);
  const path = `edit?${new URLSearchParams(query)}`;
  const edit = need(`${path} ${state.photo}`, async () => send(path, photoFile(state)));
  const count = edit.steps.length;
  const number = edit.steps[state.step - 1] ? Number(state.step) : count;
  const step = edit.steps[number - 1];
  const slider = { type: "range", min: 1, max: count, value: number, oninput: (event) => adjust({ step: event.target.value }) };
  const figure = (content, alt, text) => h("figure", {}, h("img", { src: jpeg(content), alt }), h("figcaption", {}, text));
  const nearest = (name) => h("li.tile", {}, h("span.picture", {}, h("img", { src: jpeg(edit.inventory[name]), alt: "" })), name);
  return h(
    "section.edited",
    {},
    h(
      "div.compared",
      {},
      figure(edit.photo, "Your photo", `Before: ${rated(edit.score_before)}`),
      figure(step.picture, "The edited photo", `After ${number} of ${count} steps: ${rated(step.score)}`),
    ),
    h(
      "div.stack",
      {},
      h("h2", { "aria-live": "polite" }, step.sentence),
      h("label.field", {}, h("span", {}, "How far to go"), h("input", slider)),
      h("div", {}, h("h3", {}, "The nearest garments in the inventory"), h("ol.tiles", {}, step.nearest.map(nearest))),
    ),
  );
}
