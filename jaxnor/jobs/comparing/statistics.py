"""From each method's scores by question and seed to means, intervals and tests."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxnor.data_pipeline.prepare.splits import DIRECTIONS
from jaxnor.evaluation import bleu, outfits, ranking, rouge, significance

TEXT_METRICS = (*rouge.METRICS, *bleu.METRICS)
# Each task with each of its metrics, and the parts of `per_query.json` that it is the mean of.
_MEASURES = [
    *(("outfits", metric, [part]) for metric, part in outfits.METRICS.items()),
    *(("outfits", metric, ["fine"]) for metric in outfits.FINE_METRICS),
    *((direction, metric, [direction]) for direction in DIRECTIONS for metric in ranking.METRICS),
    *(("both", metric, list(DIRECTIONS)) for metric in ranking.METRICS),
    *(("text", metric, ["text"]) for metric in TEXT_METRICS),
]


class Result(NamedTuple):
    """One run: its test split's entry in `per_query.json`, and its training time."""

    details: dict[str, dict[str, list]]
    seconds: float


class Figure(NamedTuple):
    """One number. `task` is a direction, "both" for their mean, "outfits", "text" or "training"."""

    method: str
    task: str
    subset: str  # "all", "seen" or "unseen".
    metric: str
    mean: float
    low: float | None = None
    high: float | None = None
    seed_deviation: float | None = None
    p_value: float | None = None
    cases: int | None = None


def _samples(runs: list[Result], parts: list[str], metric: str, subset: str) -> Iterator:
    """For each of the parts that the runs have: [seed, question], or [seed, comment, count]."""
    column = "bleu" if metric in bleu.METRICS else metric
    if metric in outfits.FINE_METRICS and subset != "all":  # Its rows' weights are for the whole.
        return
    for part in (x for x in parts if column in runs[0].details.get(x, ())):
        seen = np.array(runs[0].details[part]["seen"])
        kept = {"all": np.ones_like(seen), "seen": seen, "unseen": ~seen}[subset]
        yield np.array([run.details[part][column] for run in runs], float)[:, kept]


def _estimate(samples: list[np.ndarray], metric: str) -> tuple[float, float, float, Any]:
    """Resamples questions after averaging over seeds. The seeds' own spread stands beside that."""

    def statistic(means: np.ndarray) -> float:
        return bleu.bleu(means)[bleu.METRICS.index(metric)] if means.ndim else float(means)

    seeds = np.mean([[statistic(x.mean(axis=0)) for x in each] for each in samples], axis=0)
    low, high = significance.interval([each.mean(axis=0) for each in samples], statistic)
    return float(seeds.mean()), low, high, float(seeds.std(ddof=1)) if len(seeds) > 1 else None


def summarise(results: dict[str, list[Result]], reference: str, *, with_text: bool) -> list[Figure]:
    """Every figure of a comparison. Those of comments are not tested against the reference."""
    measures = [measure for measure in _MEASURES if with_text or measure[0] != "text"]
    figures = []
    for name, runs in results.items():
        for (task, metric, parts), subset in itertools.product(measures, ("all", "seen", "unseen")):
            both = [list(_samples(x, parts, metric, subset)) for x in (runs, results[reference])]
            if not (sizes := [each.shape[1] for each in both[0]]) or not all(sizes):
                continue
            p_value = None
            if both[1] and name != reference and task != "text":
                p_value = significance.paired_p_value(*(np.hstack(x).mean(axis=0) for x in both))
            numbers = *_estimate(both[0], metric), p_value, sum(sizes)
            figures.append(Figure(name, task, subset, metric, *numbers))
        seconds = float(np.mean([run.seconds for run in runs]))
        figures.append(Figure(name, "training", "all", "seconds", seconds))
    return figures
