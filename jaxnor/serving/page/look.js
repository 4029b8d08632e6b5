// One look: its pieces, which can be kept or swapped, beside the reasons.

import { addressOf, adjust, go, linkTo, undo } from "./address.js";
import { about, ask, checkShop, send, tab } from "./client.js";
import { h, instead } from "./dom.js";
import { clearButton, isFiltered, whereOf } from "./filters.js";
import { capital, caption, fullName, idsOf, itemsOf, linkOf, nameOf, picture, tile, totalOf } from "./items.js";
import { drawnFor, nextDraw } from "./looks.js";
import { act } from "./notices.js";
import { awaiting, empty, heading, matchBadge, optional, points, skeleton } from "./parts.js";
import { detectedKind, photoItems, photoPieces, photoWarning } from "./photos.js";
import { attentionPanel, gain, precedentsPanel, reasonsOf, reasonsPanel, verdict } from "./reasons.js";

const CLOSED = { look: [], swap: "", word: "", drawn: "" };
const OFFERED = 8; // Alternatives for one piece.

export function lookView(state) {
  const items = [...new Set(itemsOf(state.look))];
  const ids = idsOf(items);
  const kept = idsOf(itemsOf(state.keep));
  const reasons = optional(() => reasonsOf(state)); // With only the photo kept, so it stays while pieces are kept and let go.
  const photos = photoPieces(state).map((item) => ({ ...item, kind: item.kind || detectedKind(reasons) || "" }));
  const pieces = [...photos, ...items];
  const drawn = state.drawn || drawnFor(kept);

  // The changes to the address that put one item in another's place, kept or not.
  const swapped = (oldId, newId) => {
    const change = (id) => (id === oldId ? newId : id);
    return { ...CLOSED, drawn, look: ids.map(change), keep: kept.map(change) };
  };
  const anyKept = Boolean(state.photo) || kept.length > 0;
  const rest = anyKept
    ? h("a.button.main", linkTo({ ...CLOSED, view: "", more: "", draw: nextDraw(state, kept) }), "Redraw the rest")
    : h("span.quiet", "Keep a piece to redraw the rest.");
  const total = totalOf(pieces);
  const weakest = reasons?.effect === "spoils" && pieces.length > 2 && reasons.weakest;
  const board = h(
    "section.board",
    { "aria-label": "The pieces" },
    h("ul.pieces", { "--count": pieces.length }, pieces.map((item) => piece(item, kept, drawn, item.id === weakest))),
    h("div.actions", h("p", `${pieces.length} pieces`, total && [" · ", h("strong", total)]), shareButton(state, ids), rest),
    photoWarning(state),
  );
  const why = h(
    "section.why",
    h("h2", "Why"),
    awaiting(() => reasonsPanel(state, pieces, kept, swapped), skeleton("stack", 3)),
    reasons && optional(() => attentionPanel(state, pieces)),
    feedbackButtons(state, ids),
  );
  const headline = h("div.headline", heading("Your look"), h("div.verdict", { role: "status" }, reasons && verdict(reasons)));
  return [
    h("a.back", linkTo({ ...CLOSED, ...(drawn !== drawnFor(kept) && { more: "", draw: "" }) }), anyKept || state.view ? "All looks" : "Choose a piece"),
    h("div.look", headline, board, why, reasons && optional(() => precedentsPanel(reasons))),
    swapDialog(state, items, reasons?.probability, swapped),
  ];
}

function piece(item, kept, drawn, isWeakest) {
  const name = nameOf(item);
  const link = linkOf(item);
  const isKept = Boolean(item.photo) || kept.includes(item.id);
  const button = (label, properties, onclick) => h("button.button.small", { ...properties, "aria-label": `${label} ${name}`, onclick }, label);
  const keeping = isKept ? kept.filter((id) => id !== item.id) : [...kept, item.id];
  const keep = button("Keep", { "aria-pressed": isKept }, () => adjust({ drawn, keep: keeping }));
  const swap = button("Swap", { "aria-haspopup": "dialog" }, () => go({ swap: item.id }));
  return h(
    "li.piece",
    { "data-kept": isKept },
    picture(item),
    isWeakest && h("span.flag", "Adds the least"),
    h("span.kind", capital(item.kind)),
    h("span.caption", caption(item)),
    link && h("a.shop", { href: link, target: "_blank", rel: "noopener", "aria-label": `View in the shop: ${name}` }, "View in the shop"),
    item.photo ? h("p.controls.quiet", "Always kept") : h("div.controls", keep, swap),
  );
}

// A photo never leaves the tab, so the link then opens the rest of the look.
function shareButton(state, look) {
  const opened = look.length > 1 ? { look, keep: state.keep } : { keep: look };
  const url = new URL(addressOf(opened, { where: state.where, text: state.text }), location).href;
  const share = async () => {
    if (navigator.share && matchMedia("(pointer: coarse)").matches) return navigator.share({ url }).catch(() => {});
    try {
      await navigator.clipboard.writeText(url);
      return state.photo ? "Link copied, without your photo." : "Link copied.";
    } catch {
      prompt("Copy this link:", url); // A page on plain HTTP has no clipboard.
    }
  };
  return h("button.button", { onclick: () => act("", share) }, "Share");
}

// Rules and training can only use the shop's own items, so a look with a photo is not asked about.
function feedbackButtons(state, items) {
  if (!about().saves_feedback || state.photo || items.length < 2) return null;
  const key = `verdict ${JSON.stringify(items.toSorted())}`;
  const button = (verdict, label) => {
    const save = async () => {
      await send("feedback", { items, verdict });
      tab.set(key, verdict);
      checkShop();
      return verdict === "keep" ? "Saved. This look now comes first." : "Saved. This look will not be shown again.";
    };
    const isSaved = tab.get(key) === verdict;
    return h("button.button.small", { "aria-pressed": isSaved, onclick: (event) => event.detail > 1 || act("Saving…", save) }, label);
  };
  const question = h("h3", { id: "feedback" }, "Show it to shoppers?");
  return h("div.feedback", { role: "group", "aria-labelledby": "feedback" }, question, button("keep", "Yes"), button("reject", "No"));
}

function swapDialog(state, items, probability, swapped) {
  const old = items.find((item) => item.id === state.swap);
  if (!old) return h("dialog");
  const rest = [...photoItems(state), ...idsOf(items.filter((item) => item !== old))];
  const close = instead(() => undo({ swap: "" }));
  const now = probability != null && `The look is now at ${points(probability)}%. `;
  const sheet = h(
    "div.sheet",
    h("h2", { id: "swap-title" }, "In place of ", h("em", fullName(old))),
    h("button.close", { "aria-label": "Close", onclick: close }, "×"),
    h("p.quiet", now, isFiltered(state) && ["Your filters apply. ", clearButton()]),
    awaiting(() => alternatives(state, old, rest, swapped), skeleton("tiles", OFFERED)),
  );
  const onclick = (event) => void (event.target === event.currentTarget && close(event));
  return h("dialog", { "data-open": true, "aria-labelledby": "swap-title", oncancel: close, onclick }, sheet);
}

function alternatives(state, old, rest, swapped) {
  const where = whereOf(state);
  const best = idsOf(ask("complete", { items: rest, kind: old.kind, k: OFFERED + 1, where, text: state.text }));
  const small = ask("swap", { items: [old.id], keep: rest, where });
  const nearest = small && gain(small.probability_before, small.probability_after) != null ? [small.id] : [];
  const ids = [...new Set([...nearest, ...best])].filter((id) => id !== old.id).slice(0, OFFERED);
  if (!ids.length) return empty("Nothing else fits", "No other piece of this kind can be offered.");
  const ratings = ask("score", { outfits: ids.map((id) => [id]), keep: rest });
  const offers = itemsOf(ids).map((item, at) => ({ item, ...ratings[at] }));
  if (!state.text) offers.sort((a, b) => b.score - a.score);
  const offer = ({ item, probability }) => {
    const changes = swapped(old.id, item.id);
    const onclick = instead(() => {
      const isOwnStep = history.state?.cameFrom === addressOf({ swap: "" });
      // Back then undoes the swap, and does not reopen the dialogue.
      adjust(isOwnStep ? changes : { swap: "" });
      go(changes);
    });
    const flag = nearest.includes(item.id) && h("span.flag", "Similar, but better");
    return tile(item, { href: addressOf(changes), onclick }, matchBadge(probability), flag);
  };
  return h("ul.tiles", offers.map(offer));
}
