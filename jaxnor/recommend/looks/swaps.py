"""The smallest swap: the best replacement among the items most like the one replaced."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.errors import InputError
from jaxnor.recommend.answers import Swap
from jaxnor.recommend.items.pieces import Piece, arranged, piece_of
from jaxnor.recommend.search.ranker import LEAST_GAIN, RERANKED, Query
from jaxnor.recommend.search.retrieval import best
from jaxnor.recommend.search.search import Search


class _Option(NamedTuple):
    slot: int  # Of the piece to replace.
    number: int
    score: float
    rank: int  # From 1, for the most alike.


def smallest_swap(
    search: Search,
    pieces: Sequence[Piece],
    keep: Collection[str],
    change: float,
    mask: np.ndarray | None,
) -> Swap | None:
    """The best improvement within reach or, if none is, the nearest one beyond it.

    Of n candidates, the n ** change most alike are within reach: one at 0, all at 1. The pieces
    with an id in `keep` stay. None means that nothing improves the outfit.
    """
    if not 0 <= change <= 1:
        raise InputError(f"the change must be from 0 to 1, not {change}")
    run = search.run
    outfit = arranged(run.model, pieces)
    before = run.score(outfit)
    mask = search.rules.allowed(search.rules.held(outfit).gender, mask)
    mask = np.ones(len(search.index), bool) if mask is None else mask.copy()
    numbers = search.index.numbers
    mask[[numbers[x.id] for x in outfit if x.id in numbers and not x.is_photo]] = False
    within = []
    beyond = []
    for slot, piece in enumerate(outfit):
        ranker = search.ranker(piece.kind)
        allowed = mask[ranker.numbers]
        if piece.id in keep or not (count := int(allowed.sum())):
            continue
        rest = outfit[:slot] + outfit[slot + 1 :]
        likeness = np.where(allowed, ranker.likeness(piece.features), -np.inf)
        reach = np.zeros(len(mask), bool)
        reach[ranker.numbers[best(likeness, round(count**change))]] = True
        for number, score in zip(*search.best([Query(rest, piece.kind, 1, reach)])[0], strict=True):
            rank = 1 + (likeness > likeness[np.searchsorted(ranker.numbers, number)]).sum()
            within.append(_Option(slot, int(number), float(score), int(rank)))
        nearest = ranker.numbers[best(likeness, min(RERANKED, count))]
        scores = ranker.scores(rest, nearest)
        may_join = search.rules.may_join(search.rules.held(rest), nearest)
        for at in np.flatnonzero((scores > before + LEAST_GAIN) & may_join)[:1]:
            beyond.append(_Option(slot, int(nearest[at]), float(scores[at]), int(at) + 1))
    if improving := [option for option in within if option.score > before + LEAST_GAIN]:
        chosen = max(improving, key=lambda option: option.score)
    elif beyond:
        chosen = min(beyond, key=lambda option: (option.rank, -option.score))
    else:
        return None
    old = outfit[chosen.slot]
    outfit[chosen.slot] = piece_of(search.index, chosen.number)
    return Swap(
        replace=old.kind,
        id=outfit[chosen.slot].id,
        score_before=before,
        score_after=chosen.score,
        likeness_rank=chosen.rank,
        comment=run.comment(outfit, chosen.score),
        replaced=old.id,
        probability_before=run.rating(before).probability,
        probability_after=run.rating(chosen.score).probability,
    )
