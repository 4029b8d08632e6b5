"""How well the item that a shopper bought is told from those that others bought at the time."""

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxnor.evaluation import significance

Scores = Float[np.ndarray, "question answer"]  # The right answer is first.
ByQuestion = Float[np.ndarray, " question"]


def auc(scores: Scores, exists: Bool[np.ndarray, "question answer"]) -> ByQuestion:
    """The share of each question's wrong answers that the right one beats. Ties count half."""
    right, wrong = np.hsplit(scores, [1])
    signs = np.sign(right - wrong)
    beaten = (signs + 1) / 2
    return beaten.mean(axis=1, where=exists[:, 1:])


def interval(values: ByQuestion, shoppers: Int[np.ndarray, " question"]) -> tuple[float, float]:
    """A 95% interval of the mean. Shoppers are resampled whole, as their questions are alike."""
    _, places = np.unique(shoppers, return_inverse=True)
    totals = np.column_stack([np.bincount(places, values), np.bincount(places)])
    return significance.interval([totals], lambda means: means[0] / means[1])


def strangers(
    shoppers: Int[np.ndarray, " question"], seed: int = 0
) -> Int[np.ndarray, " question"]:
    """For each question, one of another shopper's. It needs two shoppers or more."""
    order = np.argsort(shoppers, stable=True)
    first, after = (shoppers[order].searchsorted(shoppers, side) for side in ("left", "right"))
    drawn = np.random.default_rng(seed).integers(len(shoppers) - (after - first))
    return order[np.where(drawn < first, drawn, drawn + after - first)]
