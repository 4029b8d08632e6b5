// The edit view: an outfit photo, and the steps of the smallest change that helps it.

import { adjust, go, linkTo, queryOf } from "./address.js";
import { about, ask } from "./client.js";
import { h } from "./dom.js";
import { whereOf } from "./filters.js";
import { idsOf, itemsOf, linkOf, tile } from "./items.js";
import { awaiting, choicesOf, field, hero, menu, points, skeleton } from "./parts.js";
import { WORN, askWithPhoto, jpeg, photoWarning } from "./photos.js";

const GARMENTS = ["top", "skirt", "pants", "dress"];
const CHANGES = [["", "Shape and fabric"], ["shape", "Shape"], ["texture", "Fabric"]];
const DRAWINGS = "This editor learned from drawings. It cannot judge or redraw a real photo, so this is only a demonstration.";
const SHOWN = 4;

const rated = (logit) => `${points(1 / (1 + Math.exp(-logit)))}% fashionable`;

const slider = (name, properties) => h("input", { type: "range", ...properties, oninput: ({ target }) => adjust({ [name]: target.value }) });

export function editView(state) {
  const { editor } = about();
  const isShops = editor === "shop";
  const garments = [["", "Choose for me"], ...choicesOf(isShops ? ["outerwear", ...GARMENTS] : GARMENTS)];
  const menus = [
    menu("Garment", state.garment, garments, (garment) => go({ garment, step: "" })),
    isShops ? departmentMenu(state) : menu("What to change", state.change, CHANGES, (change) => go({ change })),
  ];
  return [
    hero(["One small change. ", "A better outfit."], "Start from a photo of one person, head to foot.", h("div.row", menus)),
    isShops ? photoWarning(state) : editor === "drawings" && h("p.warning", DRAWINGS),
    state.photo && awaiting(() => (isShops ? byShop : byFashionpp)(state), skeleton("looks", 2)),
  ];
}

function departmentMenu(state) {
  const filter = about().filters.find(({ name }) => name === "gender");
  if (!filter) return null;
  const genders = [["", "Detect"], ...choicesOf([...new Set(Object.values(filter.values).flat())])];
  const others = state.where.filter((x) => !x.startsWith("gender="));
  const chosen = state.where.find((x) => x.startsWith("gender="))?.slice("gender=".length) ?? "";
  return menu("Clothes for", chosen, genders, (x) => go({ where: x ? [...others, `gender=${x}`] : others, step: "" }));
}

const completeLink = (state) => h("p", h("a.button.main", linkTo({ photo: state.photo, as: WORN }, {}), "Complete the outfit that I wear"));

function compared(state, edit, step, captions) {
  return h("figure", beforeAndAfter(state, edit.photo, step.picture), h("figcaption", captions.map((text) => h("span", text, " "))));
}

function byShop(state) {
  const edit = askWithPhoto(`edit?${queryOf({ garment: state.garment, where: whereOf(state) })}`, state);
  const number = edit.steps[state.step - 1] ? Number(state.step) : edit.step;
  const step = edit.steps[number - 1];
  if (!step) {
    const photo = h("figure", h("div.compared", h("img", { src: jpeg(edit.photo), alt: "Your photo" })));
    return h("section.edited", photo, h("div.stack", h("h2", edit.sentence), completeLink(state)));
  }
  const match = (name, probability) => (probability == null ? name : `${name}: ${points(probability)}% match`);
  const beside = [
    h("h2", { "aria-live": "polite" }, edit.sentence.replace(/swap .*/i, (said) => said[0] + step.sentence.slice(1))),
    h("p", step.reason),
    h("div.buy", h("h3", "From a small change to a large one"), awaiting(() => choices(edit, number), skeleton("tiles", edit.steps.length))),
    h("p.quiet", edit.notice),
    completeLink(state),
  ];
  const captions = [match("Before", edit.probability_before), match("After", step.probability)];
  return h("section.edited", compared(state, edit, step, captions), h("div.stack", beside));
}

function choices(edit, number) {
  const items = itemsOf(idsOf(edit.steps));
  const choice = (item, at) => tile(item, { ...linkTo({ step: at + 1 }), "aria-current": at + 1 === number }, at + 1 === number && h("span.badge", "Shown"));
  const href = linkOf(items[number - 1]);
  const more = href ? h("a.button", { href }, "See it in the shop") : h("a.button", linkTo({ keep: [items[number - 1].id] }, {}), "See looks with it");
  return [h("ol.tiles", items.map(choice)), h("p", more)];
}

function byFashionpp(state) {
  const edit = askWithPhoto(`edit?${queryOf({ garment: state.garment, change: state.change })}`, state);
  const count = edit.steps.length;
  const number = edit.steps[state.step - 1] ? Number(state.step) : count;
  const step = edit.steps[number - 1];
  const captions = [`Before: ${rated(edit.score_before)}`, `After ${number} of ${count} steps: ${rated(step.score)}`];
  const beside = [
    h("h2", { "aria-live": "polite" }, step.sentence),
    field("How far to go", slider("step", { min: 1, max: count, value: number })),
    h("div.buy", h("h3", "The nearest on sale"), awaiting(() => toBuy(step.cut_out), skeleton("tiles", SHOWN))),
    completeLink(state),
  ];
  return h("section.edited", compared(state, edit, step, captions), h("div.stack", beside));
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
