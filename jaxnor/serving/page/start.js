// The first view: choosing a piece from the catalogue, by a few words, or from a photo.

import { go, linkTo, searchOf } from "./address.js";
import { about } from "./client.js";
import { h } from "./dom.js";
import { whereOf } from "./filters.js";
import { capital, listing, tile } from "./items.js";
import { awaiting, counted, empty, hero, paged, skeleton, textForm } from "./parts.js";

const PAGE = 24;

export function startView(state) {
  const placeholder = about().reads_words ? "A striped summer dress" : "A colour, a type or a name";
  const search = textForm({ label: "Find a piece", button: "Search", value: state.q, placeholder }, (q) => go({ q, more: "" }));
  const chips = (name, label, values, any) => {
    const chip = (value) => h("a.chip", { ...linkTo({ [name]: value, more: "" }), "aria-current": value === state[name] }, capital(value || any));
    return values.length > 1 && h("nav.chips", { "aria-label": label }, ["", ...values].map(chip));
  };
  const labelled = Object.values(about().filters.find(({ name }) => name === "gender")?.values ?? {}).flat();
  const genders = [...new Set(labelled)].filter((gender) => gender !== "unisex").sort();
  return [
    hero(["Start with one piece. ", "See the whole look."], "Pick something that you love, and find out what goes with it, and why.", search),
    h("h2.unseen", "The catalogue"),
    h("div.choices", chips("kind", "Kinds", about().kinds, "all"), chips("gender", "For whom", genders, "everyone")),
    awaiting(() => catalogue(state), skeleton("tiles", 12)),
  ];
}

function catalogue(state) {
  const where = whereOf({ where: state.gender ? [`gender=${state.gender}`] : [] });
  const query = { limit: PAGE, [about().reads_words ? "text" : "contains"]: state.q, kind: state.kind, where };
  const { total } = listing(query);
  if (!total) return empty("Nothing matches", "Try other words, or another kind.", h("a.button", linkTo({}, {}), "Show everything"));
  const itemsOn = (page) => listing({ ...query, offset: page * PAGE }).items;
  const { entries, below } = paged(state, Math.ceil(total / PAGE), itemsOn, "Show more");
  const count = counted(total, "piece") + (query.text ? `, the closest to “${state.q}” first` : "");
  const tiles = entries.map((item) => tile(item, linkTo({ keep: [item.id] }, searchOf(state))));
  return h("div", h("p.quiet", { role: "status" }, count), h("ul.tiles", { "data-paged": true }, tiles), below);
}
