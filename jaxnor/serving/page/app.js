// The page's state, and what each control does to it.

import { forApi, latest, readPhoto, useToken } from "./client.js";
import { editPhoto } from "./edit.js";
import { $, card, element, figure, guarded, markChosen, paint } from "./views.js";

const PAGE_SIZE = 20;
const MATCHES = 6;
const state = { kind: "top", offset: 0, query: null, pair: null };

async function browse(offset = 0) {
  const query = new URLSearchParams({ kind: state.kind, contains: $("search").value, offset, limit: PAGE_SIZE });
  const { total, items, comment_source: source } = await latest("browse", `items?${query}`);
  const describe = (item) => Object.entries(item.attributes).map((entry) => entry.join(": ")).join(", ");
  $("catalogue").replaceChildren(
    ...items.map((item) => card(item.id, [item.id], guarded(() => recommend(item.id)), describe(item))),
  );
  markChosen($("catalogue"), state.query?.item);
  state.offset = offset;
  $("place").textContent = total ? `${offset + 1} to ${offset + items.length} of ${total}` : "Nothing found";
  $("previous").disabled = offset === 0;
  $("next").disabled = offset + PAGE_SIZE >= total;
  $("templates").hidden = source !== "templates";
}

async function recommend(item) {
  const kind = state.kind;
  const matches = await latest("recommend", "recommend", { [kind]: forApi(item), k: MATCHES });
  state.query = { kind, item };
  markChosen($("catalogue"), item);
  $("matches").replaceChildren(
    ...matches.map(({ id, score, comment }) =>
      card(id, [id, `Score ${score.toFixed(2)}`, comment], guarded(() => explain(id))),
    ),
  );
  $("results").hidden = false;
  $("results").scrollIntoView({ block: "nearest" });
  await explain(matches[0].id);
}

const pairForApi = ([top, bottom]) => ({ top: forApi(top), bottom: forApi(bottom) });

async function explain(partner) {
  const pair = state.query.kind === "top" ? [state.query.item, partner] : [partner, state.query.item];
  const found = await latest("explain", "explain", pairForApi(pair));
  state.pair = pair;
  markChosen($("matches"), partner);
  $("partner").value = partner;
  $("pair").replaceChildren(...pair.map((item) => figure(item)));
  $("verdict").textContent = `Score ${found.score.toFixed(2)}. ${found.poor ? found.comment : ""}`;

  const pointable = (label, maps) => {
    const [show, hide] = [() => paint($("pair"), maps), () => paint($("pair"), null)];
    return element("button", { onmouseenter: show, onfocus: show, onclick: show, onmouseleave: hide, onblur: hide }, label);
  };
  const words = found.poor ? [] : found.words;
  $("words").replaceChildren(
    ...words.map((word, at) => (found.word_attention ? pointable(word, found.word_attention[at]) : `${word} `)),
    ...(found.mutual_attention ? [element("br"), pointable("(the match itself)", found.mutual_attention)] : []),
  );
  $("looking").textContent = $("words").querySelector("button") ? "Point at a word to see where the model looked." : "";
  await swap();
}

async function swap() {
  const pair = state.pair;
  const found = await latest("swap", "swap", { ...pairForApi(pair), change: Number($("dial").value) });
  if (!found) {
    $("swapped").replaceChildren();
    $("advice").textContent = "No swap improves this pair.";
    return;
  }
  const side = found.replace === "top" ? 0 : 1;
  $("swapped").replaceChildren(...pair.map((item, at) => (at === side ? figure(found.id, " (new)") : figure(item))));
  const scores = `${found.score_before.toFixed(2)} to ${found.score_after.toFixed(2)}`;
  $("advice").textContent = `Replace the ${found.replace} with ${found.id}: the score goes from ${scores}.`;
}

const usePhoto = async (file) => file && recommend(await readPhoto(file));

for (const radio of document.getElementsByName("kind")) {
  radio.onchange = guarded(async () => {
    state.kind = radio.value;
    await browse();
    if (state.query?.item.picture) await recommend(state.query.item);
  });
}
$("search").oninput = guarded(() => browse());
$("previous").onclick = guarded(() => browse(state.offset - PAGE_SIZE));
$("next").onclick = guarded(() => browse(state.offset + PAGE_SIZE));
$("photo").onchange = guarded((event) => usePhoto(event.target.files[0]));
$("partner").onchange = guarded(() => explain($("partner").value.trim()));
$("dial").onchange = guarded(swap);
document.ondragover = (event) => event.preventDefault();
document.ondrop = guarded((event) => {
  event.preventDefault();
  return ($("edit").hidden ? usePhoto : editPhoto)(event.dataTransfer.files[0]);
});
$("login").onsubmit = guarded((event) => {
  event.preventDefault();
  useToken($("token").value);
  $("login").hidden = true;
  return browse();
});
for (const radio of document.getElementsByName("view")) {
  radio.onchange = () => {
    $("edit").hidden = radio.value !== "edit";
    $("match").hidden = radio.value === "edit";
  };
}
guarded(async () => {
  $("views").hidden = !(await (await fetch("health")).json()).edits;
  await browse();
})();
