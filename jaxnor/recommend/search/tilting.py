"""Reordering the best matches for a query's words, and for what the owner boosts or buries."""

from typing import Any

import numpy as np

CONSIDERED = 1000  # The most items that are reordered: those that match best.
TILT = 4.0  # The words count this many times as much as the match, in standard deviations,
BOOST = 1.5  # and a boost of 1 adds this many.


def tilted_order(
    cosines: np.ndarray | None, scores: np.ndarray, k: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """A new order for each row of items, which stand best first and may end in scores of -inf.

    A small kind's worse half stays last, but for what is buried: that has a negative weight.
    """
    listed = np.isfinite(scores)
    weights = np.zeros(scores.shape) if weights is None else weights
    is_last = ~listed | (weights < 0)
    counts = listed.sum(axis=1, keepdims=True)
    good = np.where(counts >= CONSIDERED, counts, np.maximum(counts // 2, 2 * k))
    listed[:, 0] = True  # So that an empty row has a spread.
    spread = np.nan_to_num(scores, neginf=0).std(axis=1, keepdims=True, where=listed)
    lift = BOOST * weights + (0 if cosines is None else TILT * standard(cosines, listed))
    is_worse = (np.arange(scores.shape[1]) >= good) | ~listed
    return np.lexsort((-(scores + spread * lift), is_worse, is_last))


def standard(values: np.ndarray, where: Any = True) -> np.ndarray:
    """Each row with a mean of 0 and a standard deviation of 1."""
    mean = values.mean(axis=-1, keepdims=True, where=where)
    return (values - mean) / (values.std(axis=-1, keepdims=True, where=where) + 1e-9)
