"""The few lines that a finished run prints."""

from typing import Any

_OF_OUTFITS = {"auc": "AUC", "fitb": "FITB", "recall_at_10": "Recall at 10"}
_OF_LISTS = {"map": "MAP", "mrr": "MRR", "auc": "AUC"}
_DIRECTIONS = {"bottoms": "bottoms for a top", "tops": "tops for a bottom"}


def _percent(share: float | None) -> str:
    return "n/a" if share is None else f"{100 * share:.1f}%"


def _of_editor(test: dict[str, Any]) -> list[str]:
    lines = [
        f"Test IoU: shape VAE {test['shape']['iou']:.3f}, parser {test['parser']['iou']:.3f}.",
        f"The classifier's balanced accuracy: {_percent(test['classifier']['balanced_accuracy'])}.",
    ]
    if test["edits"]:
        lines.append(f"{'Medians':18}{'improvement':>12}{'change':>8}")
        rows = {name: row for name, row in test["edits"].items() if isinstance(row, dict)}
        lines += [f"{k:18}{x['improvement']:12.2f}{x['change']:8.2f}" for k, x in rows.items()]
    return lines


def _table(titles: dict[str, str], rows: dict[str, Any]) -> list[str]:
    if not any(rows.values()):
        return ["No outfits were held out, so there is nothing to measure."]
    cells = {label: [_percent((row or {}).get(x)) for x in titles] for label, row in rows.items()}
    columns = "".join(f"{{:>{max(8, len(title) + 2)}}}" for title in titles.values())
    line = f"{{:{max(map(len, rows)) + 1}}}{columns}"
    return [line.format(label, *row) for label, row in {"": titles.values(), **cells}.items()]


def of_metrics(metrics: dict[str, Any]) -> str:
    """A table of the main questions' measures, and the gist of the test comments."""
    test = metrics["test"]
    if "edits" in test:
        return "\n".join(_of_editor(test))
    if "outfits" in test:
        lines = _table(_OF_OUTFITS, {split: x["outfits"] for split, x in metrics.items()})
    else:
        rows = {f"{s:6}{name}": metrics[s][x] for s in metrics for x, name in _DIRECTIONS.items()}
        lines = _table(_OF_LISTS, rows)
    if text := test["text"]:
        rouge, bleu = map(_percent, (text["rouge-l"]["f"], text["bleu-4"]))
        lines.append(f"Test comments: ROUGE-L F {rouge}, BLEU-4 {bleu}.")
    if facts := text and text["faithfulness"]:
        lines.append(
            f"{_percent(facts['names_any'])} name a colour or a garment type; "
            f"{_percent(facts['right'])} of what they name is right "
            f"({_percent(facts['right_shuffled'])} with the pictures shuffled)."
        )
    return "\n".join(lines)
