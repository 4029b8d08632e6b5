// The edit view: an outfit photo, and a slider over the steps of its edit.

import { checkSize, latest } from "./client.js";
import { $, element, guarded } from "./views.js";

const state = { file: null, edit: null };
const jpeg = (content) => `data:image/jpeg;base64,${content}`;

function showStep() {
  const { edit } = state;
  const step = edit.steps[$("steps").value - 1];
  $("after").src = jpeg(step.picture);
  $("after-caption").textContent = `After ${$("steps").value} of ${edit.steps.length} steps: score ${step.score.toFixed(2)}`;
  $("sentence").textContent = step.sentence;
  $("nearest").replaceChildren(
    ...step.nearest.map((name) => element("li", {}, element("img", { src: jpeg(edit.inventory[name]), alt: "" }), name)),
  );
}

export async function editPhoto(file = state.file) {
  if (!file) return;
  checkSize(file);
  state.file = file;
  const query = new URLSearchParams({ change: $("change").value });
  if ($("garment").value) query.set("garment", $("garment").value);
  $("edited").hidden = true;
  $("working").textContent = "Editing\u2026";
  state.edit = await latest("edit", `edit?${query}`, file).finally(() => ($("working").textContent = ""));
  $("before").src = jpeg(state.edit.photo);
  $("before-caption").textContent = `Your photo: score ${state.edit.score_before.toFixed(2)}`;
  showStep();
  $("edited").hidden = false;
}

$("outfit").onchange = guarded((event) => editPhoto(event.target.files[0]));
$("garment").onchange = $("change").onchange = guarded(() => editPhoto());
$("steps").oninput = showStep;
