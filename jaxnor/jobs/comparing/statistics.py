"""From each method's scores by query and seed to means, intervals and tests."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from jaxnor.data_pipeline.prepare.splits import DIRECTIONS
from jaxnor.evaluation import bleu, outfits, ranking, rouge, significance

TEXT_METRICS = [f"{variant}-{part}" for variant in rouge.VARIANTS for part in "prf"]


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


def _by_seed(results: list[Result], task: str, metric: str, subset: str) -> np.ndarray:
    """[seed, query], or [seed, comment, count] for BLEU."""
    seen = np.array(results[0].details[task]["seen"])
    kept = {"all": np.ones_like(seen), "seen": seen, "unseen": ~seen}[subset]
    return np.array([result.details[task][metric] for result in results], float)[:, kept]


def _estimate(
    samples: list[np.ndarray], statistic: Callable[[Any], float] = float
) -> dict[str, Any]:
    """Resamples queries after averaging over seeds. The seeds' own spread stands beside that."""
    seeds = np.mean([[statistic(x.mean(axis=0)) for x in each] for each in samples], axis=0)
    low, high = significance.interval([each.mean(axis=0) for each in samples], statistic)
    return {
        "mean": float(seeds.mean()),
        "low": low,
        "high": high,
        "seed_deviation": float(seeds.std(ddof=1)) if len(seeds) > 1 else None,
        "cases": sum(each.shape[1] for each in samples),
    }


def _ranking(name: str, own: list[Result], reference: list[Result]) -> Iterator[Figure]:
    directions = [direction for direction in DIRECTIONS if direction in own[0].details]
    tasks = {direction: [direction] for direction in directions} | {"both": directions}
    for task, parts in tasks.items():
        for subset in ("all", "seen", "unseen"):
            for metric in ranking.METRICS:
                samples = [_by_seed(own, part, metric, subset) for part in parts]
                if not parts or not all(each.size for each in samples):
                    continue
                p_value = None
                if own is not reference and parts[0] in reference[0].details:
                    theirs = [_by_seed(reference, part, metric, subset) for part in parts]
                    p_value = significance.paired_p_value(
                        *(np.hstack(x).mean(axis=0) for x in (samples, theirs))
                    )
                yield Figure(name, task, subset, metric, p_value=p_value, **_estimate(samples))


def _outfits(name: str, own: list[Result], reference: list[Result]) -> Iterator[Figure]:
    for metric, part in outfits.METRICS.items():
        for subset in ("all", "unseen") if part in own[0].details else ():
            ours, theirs = (_by_seed(x, part, metric, subset) for x in (own, reference))
            if ours.size:
                both = ours.mean(axis=0), theirs.mean(axis=0)
                p_value = None if own is reference else significance.paired_p_value(*both)
                yield Figure(name, "outfits", subset, metric, p_value=p_value, **_estimate([ours]))


def _text(name: str, own: list[Result]) -> Iterator[Figure]:
    def bleu_of(order: int, counts: np.ndarray) -> float:
        return float(bleu.bleu(counts)[order - 1])

    for subset in ("all", "seen", "unseen"):
        counts = _by_seed(own, "text", "bleu", subset)
        for metric in TEXT_METRICS if counts.size else ():
            yield Figure(
                name, "text", subset, metric, **_estimate([_by_seed(own, "text", metric, subset)])
            )
        for order in bleu.ORDERS if counts.size else ():
            estimate = _estimate([counts], functools.partial(bleu_of, order))
            yield Figure(name, "text", subset, f"bleu-{order}", **estimate)


def summarise(results: dict[str, list[Result]], reference: str, *, with_text: bool) -> list[Figure]:
    """Every figure of a comparison."""
    figures: list[Figure] = []
    for name, own in results.items():
        figures += _outfits(name, own, results[reference])
        figures += _ranking(name, own, results[reference])
        if with_text and "text" in own[0].details:
            figures += _text(name, own)
        figures.append(
            Figure(name, "training", "all", "seconds", float(np.mean([r.seconds for r in own])))
        )
    return figures
