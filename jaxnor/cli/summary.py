"""The few lines that a finished run prints."""

import datetime
from collections.abc import Iterator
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
    if shoppers := test.get("shoppers"):
        lines.append(
            f"Test purchases: AUC {_percent(shoppers['auc'])} with the shopper's history, "
            f"{_percent(shoppers['without_history'])} without."
        )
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


def of_sweep(rows: list[dict[str, Any]]) -> Iterator[str]:
    """What `jaxnor.sweep` gives, as a table."""
    names = [*rows[0]["settings"], *(_OF_OUTFITS.get(x, x.upper()) for x in rows[0]["valid"])]
    table = [names]
    table += [
        [*map(str, x["settings"].values()), *map(_percent, x["valid"].values())] for x in rows
    ]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    yield "On the validation split, the best first:"
    for cells in table:
        yield "  ".join(map(str.rjust, cells, widths))


def of_status(status: dict[str, Any]) -> Iterator[str]:
    """What `jaxnor.status` gives, as lines."""
    model = status["model"]
    index = status["index"]
    yield f"Model: {model['folder']}, trained on {model['outfits']:,} outfits, {_age(model['at'])}."
    items = f"{index['items']:,} items, {index['on_sale']:,} on sale"
    yield f"Index: {items}, synced {_age(index['at'])}."
    counts = [f"{index[name]:,} {name}" for name in ("corrected", "removed") if index[name]]
    if counts:
        yield f"Your changes: {', '.join(counts)}."
    if index["waiting"]:
        yield f"Waiting for a picture, or for a model that knows their kind: {index['waiting']:,}."
    if status["trial"]:
        yield f"Last candidate: {status['trial']}"
    if status["rollback"]:
        yield f"`jaxnor rollback` goes back to the {status['rollback']} before."
    if status["changes"]:
        yield "Last changes:"
    for change in status["changes"][:5]:
        yield f"  {_age(change['at'])}, {change['what']}"


def _age(time: str) -> str:
    passed = datetime.datetime.now(datetime.UTC) - datetime.datetime.fromisoformat(time)
    for unit, seconds in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if (count := int(passed.total_seconds() // seconds)) > 1:
            return f"{count} {unit} ago"
    return "just now"
