"""The smallest swap: the best replacement among the items most like the one replaced."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.model.interface import Items
from jaxnor.recommend.retrieval import best
from jaxnor.recommend.search import RERANKED, Search

LEAST_GAIN = 1e-3  # A smaller gain is rounding, as when a photo meets its own catalogue entry.


class Option(NamedTuple):
    """`side` is 0 to replace the top; `rank` counts from 1, for the most alike."""

    side: int
    number: int
    score: float
    rank: int


def smallest_swap(
    searches: Sequence[Search],
    pair: Sequence[Items],
    own: Sequence[int],
    before: float,
    change: float,
) -> Option | None:
    """The best improvement within reach or, if none is, the nearest one beyond it.

    Of n candidates, the n ** change most alike are within reach: one at 0, all at 1. `own` has the
    pair's numbers in the index, or -1. None means that nothing improves the pair.
    """
    within, beyond = [], []
    for side, search in enumerate(searches):
        allowed = search.numbers != own[side]
        if not allowed.any():
            continue
        likeness = np.where(allowed, search.likeness(pair[side]), -np.inf)
        reach = np.zeros(len(allowed), bool)
        reach[best(likeness, round(allowed.sum() ** change))] = True
        [([number], [score])] = search.top(pair[1 - side], [1], [reach])
        rank = 1 + (likeness > likeness[np.searchsorted(search.numbers, number)]).sum()
        within.append(Option(side, int(number), float(score), int(rank)))
        nearest = best(likeness, min(RERANKED, allowed.sum()))
        scores = search.scores(pair[1 - side], nearest)
        for at in np.flatnonzero(scores > before + LEAST_GAIN)[:1]:
            beyond.append(
                Option(side, int(search.numbers[nearest[at]]), float(scores[at]), int(at) + 1)
            )
    if improving := [option for option in within if option.score > before + LEAST_GAIN]:
        return max(improving, key=lambda option: option.score)
    return min(beyond, key=lambda option: (option.rank, -option.score), default=None)
