// The edit view: an outfit photo, the steps of its smallest edit, and the shop's items like it.

import { adjust, go, linkTo, queryOf } from "./address.js";
import { about, ask } from "./client.js";
import { h } from "./dom.js";
import { idsOf, itemsOf, tile } from "./items.js";
import { awaiting, choicesOf, field, hero, menu, points, skeleton } from "./parts.js";
import { WORN, askWithPhoto, jpeg } from "./photos.js";

const GARMENTS = [["", "Choose for me"], ...choicesOf(["top", "skirt", "pants", "dress"])];
const CHANGES = [["", "Shape and fabric"], ["shape", "Shape"], ["texture", "Fabric"]];
const SHOWN = 4;

const rated = (logit) => `${points(1 / (1 + Math.exp(-logit)))}% fashionable`;

const slider = (name, properties) => h("input", { type: "range", ...properties, oninput: ({ target }) => adjust({ [name]: target.value }) });

export function editView(state) {
  const menus = [
    menu("Garment", state.garment, GARMENTS, (garment) => go({ garment })),
    menu("What to change", state.change, CHANGES, (change) => go({ change })),
  ];
  return [
    hero(["One small change. ", "A better outfit."], "Start from a photo of one person, head to foot.", h("div.row", menus)),
    state.photo && awaiting(() => edited(state), skeleton("looks", 2)),
  ];
}

function edited(state) {
  const edit = askWithPhoto(`edit?${queryOf({ garment: state.garment, change: state.change })}`, state);
  const count = edit.steps.length;
  const number = edit.steps[state.step - 1] ? Number(state.step) : count;
  const step = edit.steps[number - 1];
  const nearest = (name) => h("li.tile", h("span.picture", h("img", { src: jpeg(edit.inventory[name]), alt: "" })), name);
  const captions = [`Before: ${rated(edit.score_before)}`, `After ${number} of ${count} steps: ${rated(step.score)}`];
  const figure = h("figure", beforeAndAfter(state, edit.photo, step.picture), h("figcaption", captions.map((text) => h("span", text, " "))));
  const beside = [
    h("h2", { "aria-live": "polite" }, step.sentence),
    field("How far to go", slider("step", { min: 1, max: count, value: number })),
    h("div.buy", h("h3", "Buy the edit"), awaiting(() => toBuy(step.cut_out), skeleton("tiles", SHOWN))),
    h("div.inventory", h("h3", "The nearest in the inventory"), h("ol.tiles", step.nearest.map(nearest))),
    h("p", h("a.button.main", linkTo({ photo: state.photo, as: WORN }, {}), "Complete the outfit that I wear")),
  ];
  return h("section.edited", figure, h("div.stack", beside));
}

// The photo lies over the edit, up to a line. An unseen slider covers both, so dragging anywhere moves it.
function beforeAndAfter(state, before, after) {
  const split = /^(\d\d?|100)$/.test(state.split) ? state.split : "50";
  return h(
    "div.compared",
    { "--split": `${split}%` },
    h("img", { src: jpeg(after), alt: "The edited photo" }),
    h("img.before", { src: jpeg(before), alt: "Your photo" }),
    slider("split", { min: 0, max: 100, value: split, "aria-label": "Before and after" }),
    h("span.handle", { "aria-hidden": true }),
  );
}

function toBuy(item) {
  const items = about().kinds.includes(item.kind) ? itemsOf(idsOf(ask("similar", { item, k: SHOWN }))) : [];
  return items.length ? h("ol.tiles", items.map((each) => tile(each))) : h("p.quiet", `This shop has no ${item.kind} like it.`);
}
