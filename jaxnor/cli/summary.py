"""The few lines that a finished run prints."""

from typing import Any


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{100 * share:.1f}%"


def _of_editor(test: dict[str, Any]) -> str:
    lines = [
        f"Test IoU: shape VAE {test['shape']['iou']:.3f}, parser {test['parser']['iou']:.3f}.",
        f"The classifier's balanced accuracy: {_percent(test['classifier']['balanced_accuracy'])}.",
    ]
    if test["edits"]:
        lines.append(f"{'Medians':18}{'improvement':>12}{'change':>8}")
        rows = {name: row for name, row in test["edits"].items() if isinstance(row, dict)}
        lines += [
            f"{k:18}{row['improvement']:12.2f}{row['change']:8.2f}" for k, row in rows.items()
        ]
    return "\n".join(lines)


def _of_outfits(metrics: dict[str, Any]) -> str:
    if not any(summary["outfits"] for summary in metrics.values()):
        return "No outfits were held out, so there is nothing to measure."
    lines = [f"{'':6}{'AUC':>8}{'FITB':>8}{'Recall at 10':>14}"]
    for split, summary in metrics.items():
        auc, fitb, recall = (
            _percent((summary["outfits"] or {}).get(x)) for x in ("auc", "fitb", "recall_at_10")
        )
        lines.append(f"{split:6}{auc:>8}{fitb:>8}{recall:>14}")
    return "\n".join(lines)


def of_metrics(metrics: dict[str, Any]) -> str:
    """A table of the ranking metrics, and the gist of the test comments."""
    if "edits" in metrics["test"]:
        return _of_editor(metrics["test"])
    if "outfits" in metrics["test"]:
        return _of_outfits(metrics)
    lines = [f"{'':24}{'MAP':>7}{'MRR':>7}{'AUC':>7}"]
    for split, summary in metrics.items():
        for direction, name in (("bottoms", "bottoms for a top"), ("tops", "tops for a bottom")):
            row = summary[direction]
            cells = "".join(f"{x:7.3f}" for x in row.values()) if row else "   no queries"
            lines.append(f"{split:6}{name:18}{cells}")
    if text := metrics["test"]["text"]:
        lines.append(
            f"Test comments: ROUGE-L F {text['rouge-l']['f']:.3f}, BLEU-4 {text['bleu-4']:.3f}."
        )
        if facts := text["faithfulness"]:
            lines.append(
                f"{_percent(facts['names_any'])} name a colour or a garment type; "
                f"{_percent(facts['right'])} of what they name is right "
                f"({_percent(facts['right_shuffled'])} with the pictures shuffled)."
            )
    return "\n".join(lines)
