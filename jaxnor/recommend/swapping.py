"""The smallest swap: the best replacement among the items most like the one replaced."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.recommend.pieces import Piece
from jaxnor.recommend.retrieval import best
from jaxnor.recommend.search import RERANKED
from jaxnor.recommend.shelf import Query, Shelf

LEAST_GAIN = 1e-3  # A smaller gain is rounding, as when a photo meets its own catalogue entry.


class Option(NamedTuple):
    """`slot` is the place of the piece to replace; `rank` counts from 1, for the most alike."""

    slot: int
    number: int
    score: float
    rank: int


def smallest_swap(
    shelf: Shelf,
    outfit: Sequence[Piece],
    slots: Sequence[int],
    before: float,
    change: float,
    mask: np.ndarray | None,
) -> Option | None:
    """The best improvement within reach or, if none is, the nearest one beyond it.

    Of n candidates, the n ** change most alike are within reach: one at 0, all at 1. Only the
    pieces in `slots` may go. None means that nothing improves the outfit.
    """
    mask = shelf.rules.allowed((piece.attributes for piece in outfit), mask)
    mask = np.ones(len(shelf.index), bool) if mask is None else mask.copy()
    mask[shelf.own_numbers(outfit)] = False
    within, beyond = [], []
    for slot in slots:
        kind, rest = outfit[slot].kind, [*outfit[:slot], *outfit[slot + 1 :]]
        search = shelf.search(kind)
        if not (count := int((allowed := mask[search.numbers]).sum())):
            continue
        likeness = np.where(allowed, search.likeness(outfit[slot].features), -np.inf)
        reach = np.zeros(len(mask), bool)
        reach[search.numbers[best(likeness, round(count**change))]] = True
        for number, score in zip(*shelf.best([Query(rest, kind, 1, mask=reach)])[0], strict=True):
            rank = 1 + (likeness > likeness[np.searchsorted(search.numbers, number)]).sum()
            within.append(Option(slot, int(number), float(score), int(rank)))
        nearest = search.numbers[best(likeness, min(RERANKED, count))]
        scores, company = (
            shelf.scores(rest, kind, nearest),
            shelf.rules.company([x.attributes for x in rest]),
        )
        admitted = [company.admits(*mark) for mark in shelf.rules.marks(nearest)]
        for at in np.flatnonzero((scores > before + LEAST_GAIN) & admitted)[:1]:
            beyond.append(Option(slot, int(nearest[at]), float(scores[at]), int(at) + 1))
    if improving := [option for option in within if option.score > before + LEAST_GAIN]:
        return max(improving, key=lambda option: option.score)
    return min(beyond, key=lambda option: (option.rank, -option.score), default=None)
