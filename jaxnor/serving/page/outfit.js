// The open look, as its views share it.

import { about, ask } from "./answers.js";
import { idsOf, itemsOf, photoPieces } from "./items.js";
import { optional, points } from "./parts.js";
import { photoId, photoItems } from "./photos.js";
import { whereOf } from "./refine.js";

const WORTH_SAYING = 2; // Percentage points that a swap must gain.

const explained = (state, keep) =>
  ask("explain", { keep: [...photoItems(state), ...keep], items: state.look, where: whereOf(state) });

// Why the look scores as it does. It never advises replacing a piece that is kept.
export function reasonsOf(state) {
  const reasons = ratingOf(state);
  return keptIds(state).includes(reasons.weakest) ? explained(state, [reasons.weakest]) : reasons;
}

// The same with only the photo kept, so it stays in view while pieces are kept and let go.
export const ratingOf = (state) => explained(state, []);

export function piecesOf(state) {
  const items = [...new Set(itemsOf(state.look))];
  if (!state.photo) return items;
  const detected = about().whole_outfits && optional(() => ratingOf(state).items.find(({ id }) => id === photoId(0)).kind);
  return [...photoPieces(state).map((piece) => ({ ...piece, kind: piece.kind || detected || "" })), ...items];
}

export const keptIds = (state) => idsOf(itemsOf(state.keep));

// The changes to the address that put one item in another's place, kept or not.
export function swapped(state, oldId, newId) {
  const change = (ids) => ids.map((id) => (id === oldId ? newId : id));
  return { look: change(idsOf(piecesOf(state))), keep: change(keptIds(state)), swap: "", word: "" };
}

// "From 40% to 85%." Null for a gain too small to matter, and "" from a run that has no percentages.
export function gain(before, after) {
  if (before == null) return "";
  return points(after) - points(before) >= WORTH_SAYING ? `From ${points(before)}% to ${points(after)}%` : null;
}
