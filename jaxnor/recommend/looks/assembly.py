"""Whole looks around some given items: a beam over the missing kinds, ranked by the model.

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
from jaxnor.model.interface import Items, Prior, stacked
from jaxnor.recommend.items.pieces import features_of, order_for
from jaxnor.recommend.looks.templates import Templates
from jaxnor.recommend.search.ranker import Query
from jaxnor.recommend.search.rules import Held
from jaxnor.recommend.search.search import Search

SHORTLIST = 128  # Items of each kind.
BEAM = 8  # The fewest looks that grow side by side, for each template.
_REPEAT = 1e4  # Taken off an item's fit each time that another look has its product.


class Assembled(NamedTuple):
    """The numbers of the items that a look adds, and its score."""

    added: list[int]
    score: float


class _Shortlist(NamedTuple):
    kind: str
    numbers: np.ndarray
    first_row: int  # In the table of features.
    fits: np.ndarray  # With the given items alone.
    bonus: np.ndarray | float


@dataclasses.dataclass
class _Growing:
    rows: list[int]
    held: Held
    is_whole: bool = True


def assemble(search: Search, templates: Templates, asked: Query) -> list[Assembled]:
    """Up to `k` different looks, the best first. If nothing can be added, the one look given.

    The query's kind is not read.
    """
    given = asked.given
    kinds = [piece.kind for piece in given]
    if len(given) > 1:
        order_for(search.run.model, kinds)
    available = [x for x in search.index.kinds.names if _has_any(search, asked._replace(kind=x))]
    plans = [plan[: MOST_ITEMS - len(given)] for plan in templates.plans(kinds, available)]
    numbers = [-1] * len(given)  # By row of the table, as are the kinds.
    lists = {}
    for kind in sorted({kind for plan in plans for kind in plan}):
        lists[kind] = _shortlist(search, asked._replace(kind=kind), len(numbers))
        numbers += lists[kind].numbers.tolist()
        kinds += [kind] * len(lists[kind].numbers)
    table = stacked([features_of(given), *(search.index.items(x.numbers) for x in lists.values())])
    held = search.rules.held(given)
    looks = []
    for plan in plans:
        growing = [_Growing(list(range(len(given))), held) for _ in range(max(BEAM, asked.k))]
        for turn, kind in enumerate(plan):
            _extend(search, table, growing, lists[kind], is_first=not turn)
        looks += growing
    grown = [look for look in looks if len(look.rows) > len(given)]
    whole = [look for look in grown if look.is_whole] or grown
    outfits = list(dict.fromkeys(tuple(sorted(look.rows)) for look in whole))
    if not outfits and len(given) > 1:
        outfits = [tuple(range(len(given)))]
    arrange = search.run.model.arranged
    in_order = ([rows[at] for at in arrange([kinds[row] for row in rows])] for rows in outfits)
    scores = search.run.scorer.score(table, packed(in_order)).tolist()
    added = [[numbers[row] for row in rows[len(given) :]] for rows in outfits]
    return _different(search, list(map(Assembled, added, scores)), asked.k)


def _has_any(search: Search, query: Query) -> bool:
    allowed = search.allowed(query)
    return allowed is None or bool(allowed.any())


def _shortlist(search: Search, query: Query, first_row: int) -> _Shortlist:
    numbers, fits = search.shortlist(query._replace(k=max(SHORTLIST, 2 * query.k), prior=Prior()))
    # The words have chosen the order; the bonus keeps them counting as the look grows.
    bonus = query.words.bonus(search.index, numbers, fits) if query.words and len(fits) else 0.0
    return _Shortlist(query.kind, numbers, first_row, fits, bonus)


def _extend(
    search: Search, table: Items, looks: Sequence[_Growing], listed: _Shortlist, *, is_first: bool
) -> None:
    """Gives each look an item of the shortlist, unless the rules leave it none."""
    if is_first:
        fits = np.tile(listed.fits, (len(looks), 1))
    else:
        ranker = search.ranker(listed.kind)
        queries = ranker.queries(table, packed(look.rows for look in looks))
        fits = queries @ ranker.vectors(listed.numbers).T
    products = search.rules.products[listed.numbers]
    taken = np.zeros(len(products))
    for look, fit in zip(looks, fits + listed.bonus, strict=True):
        if not len(allowed := np.flatnonzero(search.rules.may_join(look.held, listed.numbers))):
            look.is_whole = False
            continue
        at = int(allowed[(fit - _REPEAT * taken)[allowed].argmax()])
        look.rows.append(listed.first_row + at)
        look.held = search.rules.joined(look.held, listed.numbers[at])
        taken += products == products[at]


def _different(search: Search, looks: list[Assembled], k: int) -> list[Assembled]:
    """Again and again, the best of the looks that repeat the least of those already chosen.

    The templates take turns, or the one that scores highest would fill the list.
    """
    waiting = {at: set(search.rules.products[x.added].tolist()) for at, x in enumerate(looks)}
    kinds = [tuple(sorted(search.index.kinds[n] for n in look.added)) for look in looks]
    chosen: list[Assembled] = []
    used: set[int] = set()
    shown = collections.Counter[tuple[str, ...]]()

    def order(at: int) -> tuple[float, int, float]:
        repeats = len(used & waiting[at]) / max(len(waiting[at]), 1)
        return repeats, shown[kinds[at]], -looks[at].score

    while waiting and len(chosen) < k:
        best = min(waiting, key=order)
        chosen.append(looks[best])
        used |= waiting.pop(best)
        shown[kinds[best]] += 1
    return sorted(chosen, key=lambda look: -look.score)
