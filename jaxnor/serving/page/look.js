// One look: its pieces, which can be kept or swapped, beside the reasons.

import { adjust, linkTo } from "./address.js";
import { attentionPanel } from "./attention.js";
import { h } from "./dom.js";
import { capital, idsOf, linkOf, nameOf, picture, totalOf } from "./items.js";
import { photoWarning } from "./looks.js";
import { keptIds, piecesOf, ratingOf } from "./outfit.js";
import { awaiting, backTo, caption, heading, optional, skeleton } from "./parts.js";
import { precedentsPanel, reasonsPanel, verdict } from "./reasons.js";
import { feedbackButtons, shareButton } from "./sharing.js";
import { swapDialog } from "./swap.js";

const CLOSED = { look: [], swap: "", word: "" };

export function lookView(state) {
  const [pieces, kept] = [piecesOf(state), keptIds(state)];
  const anyKept = Boolean(state.photo) || kept.length > 0;
  const weakest = pieces.length > 2 && optional(() => ratingOf(state).weakest);
  const total = totalOf(pieces);
  return [
    backTo(anyKept ? "All looks" : "Choose a piece", CLOSED),
    h(
      "div.look",
      {},
      h("div.headline", {}, heading("Your look"), h("div.verdict", { role: "status" }, optional(() => verdict(ratingOf(state))))),
      h(
        "section.board",
        { "aria-label": "The pieces" },
        h("ul.pieces", { "--count": pieces.length }, pieces.map((item) => piece(item, kept, item.id === weakest))),
        h(
          "div.actions",
          {},
          h("p", {}, `${pieces.length} pieces`, total && [" · ", h("strong", {}, total)]),
          shareButton(state, idsOf(pieces)),
          anyKept ? h("a.button.main", linkTo({ ...CLOSED, more: "" }), "Redraw the rest") : h("span.quiet", {}, "Keep a piece to redraw the rest."),
        ),
        photoWarning(state),
      ),
      h(
        "section.why",
        {},
        h("h2", {}, "Why"),
        awaiting(() => reasonsPanel(state, pieces), skeleton("stack", 3)),
        attentionPanel(state, pieces),
        feedbackButtons(state, idsOf(pieces)),
      ),
      optional(() => precedentsPanel(ratingOf(state).precedents)),
    ),
    swapDialog(state, pieces),
  ];
}

function piece(item, kept, isWeakest) {
  const isKept = Boolean(item.photo) || kept.includes(item.id);
  const toggle = () => adjust({ keep: isKept ? kept.filter((id) => id !== item.id) : [...kept, item.id] });
  const swap = () => adjust({ swap: item.id });
  const [name, link] = [nameOf(item), linkOf(item)];
  return h(
    "li.piece",
    { "data-kept": isKept },
    picture(item),
    isWeakest && h("span.flag", {}, "Adds the least"),
    h("span.kind", {}, capital(item.kind)),
    h("span.caption", {}, caption(item)),
    link && h("a.shop", { href: link, target: "_blank", rel: "noopener", "aria-label": `View in the shop: ${name}` }, "View in the shop"),
    item.photo
      ? h("p.controls.quiet", {}, "Always kept")
      : h(
          "div.controls",
          {},
          h("button.button.small", { "aria-pressed": isKept, "aria-label": `Keep ${name}`, onclick: toggle }, "Keep"),
          h("button.button.small", { "aria-haspopup": "dialog", "aria-label": `Swap ${name}`, onclick: swap }, "Swap"),
        ),
  );
}
