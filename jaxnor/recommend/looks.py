"""Whole looks around some given items: a beam over the missing kinds, ranked by the set model.

Each kind is searched once, for a shortlist that suits the given items. A look then grows a kind at
a time, taking the best of that shortlist for all that it holds so far. Looks that grow side by side
avoid each other's items, and so do those that are returned.
"""

import collections
import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.catalogue.outfits import MOST_ITEMS
from jaxnor.data_pipeline.prepare.questions import packed
from jaxnor.model.interface import Items
from jaxnor.model.set_model import Prior
from jaxnor.recommend.combinations import Combinations
from jaxnor.recommend.pieces import Piece, features_of, stacked
from jaxnor.recommend.rules import Company
from jaxnor.recommend.shelf import Query, Shelf
from jaxnor.recommend.wording import Wish

SHORTLIST = 128  # Items of each kind.
BEAM = 8  # The fewest looks that grow side by side, for each combination of kinds.
_REPEAT = 1e4  # Taken off an item's fit each time that another look has its product.


class Found(NamedTuple):
    """The numbers of the items that a look adds, and its score."""

    added: list[int]
    score: float


class _Shortlist(NamedTuple):
    numbers: np.ndarray
    first_row: int  # In the table of features.
    marks: list[tuple[str, str]]
    bonus: np.ndarray


@dataclasses.dataclass
class _Growing:
    rows: list[int]
    company: Company
    is_whole: bool = True


def find(
    shelf: Shelf,
    combinations: Combinations,
    given: Sequence[Piece],
    k: int,
    mask: np.ndarray | None,
    wish: Wish | None,
) -> list[Found]:
    """Up to `k` different looks, the best first. If nothing can be added, the one look given."""
    queries = {
        kind: Query(given, kind, SHORTLIST, mask=mask, wish=wish)
        for kind in shelf.index.kinds.names
    }
    available = [kind for kind, query in queries.items() if _has_any(shelf, query)]
    plans = combinations.plans([piece.kind for piece in given], available)
    plans = [plan[: MOST_ITEMS - len(given)] for plan in plans]
    parts, lists, numbers = [features_of(given)], {}, [-1] * len(given)
    for kind in sorted({kind for plan in plans for kind in plan}):
        lists[kind] = _shortlist(shelf, queries[kind], max(SHORTLIST, 2 * k), len(numbers))
        parts.append(shelf.index.items(lists[kind].numbers))
        numbers += lists[kind].numbers.tolist()
    table, start = stacked(parts), shelf.rules.company([piece.attributes for piece in given])
    looks = []
    for plan in plans:
        growing = [_Growing(list(range(len(given))), start) for _ in range(max(BEAM, k))]
        for kind in plan:
            _extend(shelf, table, growing, kind, lists[kind])
        looks += growing
    grown = [look for look in looks if len(look.rows) > len(given)]
    whole = [look for look in grown if look.is_whole] or grown
    rows = list(dict.fromkeys(tuple(sorted(look.rows)) for look in whole))
    rows = rows or [tuple(range(len(given)))] * (len(given) > 1)
    scores = shelf.scorer.rate(table, packed(rows)).tolist()
    added = [[numbers[row] for row in each[len(given) :]] for each in rows]
    return _different(shelf, list(map(Found, added, scores)), k)


def _has_any(shelf: Shelf, query: Query) -> bool:
    allowed = shelf.allowed(query)
    return allowed is None or bool(allowed.any())


def _shortlist(shelf: Shelf, query: Query, count: int, first_row: int) -> _Shortlist:
    numbers, scores = shelf.considered(query._replace(k=count, prior=Prior()))
    numbers, scores = numbers[:count], scores[:count]
    # The words have chosen the order; the bonus keeps them counting as the look grows.
    bonus = query.wish.bonus(shelf.index, numbers, scores) if query.wish else np.zeros(len(numbers))
    return _Shortlist(numbers, first_row, shelf.rules.marks(numbers), bonus)


def _extend(
    shelf: Shelf, table: Items, looks: Sequence[_Growing], kind: str, listed: _Shortlist
) -> None:
    """Gives each look an item of a kind, unless the rules leave it none."""
    outfits = packed(look.rows for look in looks)
    queries = shelf.scorer.queries(table, outfits, shelf.kinds.index(kind), Prior())
    fits = queries @ shelf.search(kind).vectors(listed.numbers).T + listed.bonus
    products, taken = np.array(_products(shelf, listed.numbers)), np.zeros(len(listed.numbers))
    for look, fit in zip(looks, fits, strict=True):
        for at in np.argsort(_REPEAT * taken - fit, stable=True).tolist():
            if listed.first_row + at not in look.rows and look.company.admits(*listed.marks[at]):
                look.rows.append(listed.first_row + at)
                look.company = look.company.joined(*listed.marks[at])
                taken += products == products[at]
                break
        else:
            look.is_whole = False


def _products(shelf: Shelf, numbers: Sequence[int] | np.ndarray) -> list[str]:
    """What makes two items a repeat: their product, or else their being the same item."""
    marks = shelf.rules.marks(np.asarray(numbers, int))
    return [f"product {x}" if x else str(n) for n, (x, _) in zip(numbers, marks, strict=True)]


def _different(shelf: Shelf, looks: list[Found], k: int) -> list[Found]:
    """Again and again, the best of the looks that repeat the least of those already chosen.

    The combinations of kinds take turns, or the one that scores highest would fill the list.
    """
    waiting = {at: set(_products(shelf, look.added)) for at, look in enumerate(looks)}
    kinds = [tuple(sorted(shelf.index.kinds[n] for n in look.added)) for look in looks]
    chosen, used, shown = list[Found](), set[str](), collections.Counter[tuple[str, ...]]()

    def order(at: int) -> tuple[float, int, float]:
        repeats = len(used & waiting[at]) / max(len(waiting[at]), 1)
        return repeats, shown[kinds[at]], -looks[at].score

    while waiting and len(chosen) < k:
        chosen.append(looks[best := min(waiting, key=order)])
        used |= waiting.pop(best)
        shown[kinds[best]] += 1
    return sorted(chosen, key=lambda look: -look.score)
