// The edit view: an outfit photo, the steps of its smallest edit, and the shop's items like it.

import { adjust, go, linkTo } from "./address.js";
import { about, ask, need } from "./answers.js";
import { send } from "./client.js";
import { h } from "./dom.js";
import { capital, itemsOf } from "./items.js";
import { awaiting, heading, menu, points, skeleton, tile } from "./parts.js";
import { WORN, jpeg, photoButtons, photoFile } from "./photos.js";

const GARMENTS = [["", "Choose for me"], ...["top", "skirt", "pants", "dress"].map((x) => [x, capital(x)])];
const CHANGES = [["", "Shape and fabric"], ["shape", "Shape"], ["texture", "Fabric"]];
const SHOWN = 4;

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
  const nearest = (name) => h("li.tile", {}, h("span.picture", {}, h("img", { src: jpeg(edit.inventory[name]), alt: "" })), name);
  const captions = [`Before: ${rated(edit.score_before)}`, `After ${number} of ${count} steps: ${rated(step.score)}`];
  return h(
    "section.edited",
    {},
    h("figure", {}, beforeAndAfter(state, edit.photo, step.picture), h("figcaption", {}, captions.map((text) => h("span", {}, text, " ")))),
    h(
      "div.stack",
      {},
      h("h2", { "aria-live": "polite" }, step.sentence),
      h("label.field", {}, h("span", {}, "How far to go"), h("input", slider)),
      h("div.buy", {}, h("h3", {}, "Buy the edit"), toBuy(step.cut_out)),
      h("div.inventory", {}, h("h3", {}, "The nearest in the inventory"), h("ol.tiles", {}, step.nearest.map(nearest))),
      h("p", {}, h("a.button.main", linkTo({ photo: state.photo, as: WORN }, {}), "Complete the outfit that I wear")),
    ),
  );
}

// The photo lies over the edit, up to a line. An unseen slider covers both, so dragging anywhere moves it.
function beforeAndAfter(state, before, after) {
  const split = /^(\d\d?|100)$/.test(state.split) ? state.split : "50";
  const slider = { type: "range", min: 0, max: 100, value: split, oninput: (event) => adjust({ split: event.target.value }) };
  return h(
    "div.compared",
    { "--split": `${split}%` },
    h("img", { src: jpeg(after), alt: "The edited photo" }),
    h("img.before", { src: jpeg(before), alt: "Your photo" }),
    h("input", { ...slider, "aria-label": "Before and after" }),
    h("span.handle", { "aria-hidden": true }),
  );
}

function toBuy(item) {
  const none = h("p.quiet", {}, `This shop has no ${item.kind} like it.`);
  if (!about().kinds.includes(item.kind)) return none;
  const found = () => itemsOf(ask("similar", { item, k: SHOWN }).map(({ id }) => id));
  const offers = (items) => (items.length ? h("ol.tiles", {}, items.map((each) => tile(each, linkTo({ keep: [each.id] }, {})))) : none);
  return awaiting(() => offers(found()), skeleton("tiles", SHOWN));
}
