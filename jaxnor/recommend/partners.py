"""Every item's best partners, for many items at a time."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxnor.data_pipeline.catalogue.kinds import other_side, shown_order
from jaxnor.model.interface import Items
from jaxnor.model.set_model import Prior, SetModel
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.pieces import piece_of
from jaxnor.recommend.shelf import SPARE, Query
from jaxnor.recommend.wording import CONSIDERED, tilted_order
from jaxnor.runtime.chunks import padded
from jaxnor.runtime.hardware import default_tuning
from jaxnor.runtime.products import NONE, Candidates, Queries

PAIRS_AT_ONCE = 256  # Items of a pair model, which scores each one's candidates in full.
FIRST_COUNT = 16  # Of each kind: usually enough, and the most that a GPU's fast top-k takes.
MOST_LISTED = 2**23  # Candidates that a block of items holds on the host.


class Partners(NamedTuple):
    """Some of an index's items with their lists, best first. `NONE` ends a short one."""

    items: Int[np.ndarray, " item"]
    numbers: Int[np.ndarray, "item k"]
    scores: Float[np.ndarray, "item k"]
    comments: np.ndarray | None = None


def of_every_item(engine: Engine, asked: Query) -> Iterator[Partners]:
    """In the index's order. `asked` has all but the given item and the kind."""
    count = len(engine.index)
    asked = asked._replace(k=min(asked.k, count))
    if engine.whole_outfits:
        search = _SetSearch(engine, asked)
        size, find = search.block, search.partners
    else:
        size, find = PAIRS_AT_ONCE, functools.partial(_of_pairs, engine, asked)
    for start in range(0, count, size):
        yield find(np.arange(start, min(start + size, count)))


def partner_kinds(engine: Engine, kind: str) -> list[str]:
    """Those that a set model's list has for an item. The kinds that every plan has come first."""
    plans = engine.combinations.plans([kind], engine.index.kinds.names)
    return sorted(
        set().union(*plans), key=lambda x: (-sum(x in plan for plan in plans), shown_order(x))
    )


def _of_pairs(engine: Engine, asked: Query, items: np.ndarray) -> Partners:
    pieces = [piece_of(engine.index, number) for number in items]
    queries = [asked._replace(given=[x], kind=other_side(x.kind)) for x in pieces]
    shape = len(items), asked.k
    numbers, scores = np.full(shape, NONE), np.zeros(shape, np.float32)
    comments = np.full(shape, "", object)
    for row, found in enumerate(engine.recommend(queries)):
        numbers[row, : len(found)] = [engine.index.numbers[each.id] for each in found]
        scores[row, : len(found)] = [each.score for each in found]
        comments[row, : len(found)] = [each.comment or "" for each in found]
    return Partners(items, numbers, scores, comments)


class _SetSearch:
    """An item's list has the best of each kind that goes with it, then the second best, and so on.

    Filters and stock choose the candidates, and gender is a mask on the device. Repeats of a
    product are dropped from the few that come back, and a list that ran short asks for more.
    """

    def __init__(self, engine: Engine, asked: Query) -> None:
        index = engine.index
        self._engine, self._asked, self._rules = engine, asked, engine.shelf.rules
        plans = [partner_kinds(engine, kind) for kind in index.kinds.names]
        self._width = max([1, *map(len, plans)])
        # For each kind that is offered, its turn in the lists of each of the index's kinds.
        self._turns = {
            kind: np.array([plan.index(kind) if kind in plan else NONE for plan in plans])
            for kind in sorted(set().union(*plans))
        }
        allowed = self._rules.allowed([], asked.mask)
        allowed = np.ones(len(index), bool) if allowed is None else allowed
        self._offered = {x: np.flatnonzero(index.kinds.are(x) & allowed) for x in self._turns}
        self._candidates = {
            kind: Candidates(self._vectors(numbers), self._rules.genders[numbers])
            for kind, numbers in self._offered.items()
            if len(numbers)
        }
        self._count = max(asked.k, CONSIDERED if asked.wish else FIRST_COUNT)
        self._cosines = asked.wish and asked.wish.cosines(index, np.arange(len(index)))
        wanted = max(8192, 4 * default_tuning().searched[0] * jax.local_device_count())
        most = MOST_LISTED // max(self._count, asked.k * self._width)
        self.block = max(1, min(wanted, most, len(index)))

    def _vectors(self, numbers: np.ndarray) -> np.ndarray:
        return self._engine.index.vectors(numbers, self._engine.scorer.model.retrieval_width())

    def partners(self, items: np.ndarray) -> Partners:
        """Of up to `block` items."""
        shape = len(items), self._asked.k
        found = Partners(items, np.full(shape, NONE), np.zeros(shape, np.float32))
        table = Items.of(jax.device_put(padded(self._vectors(items), self.block)))
        rows, count = np.arange(len(items)), self._count
        while len(rows):
            found.numbers[rows], found.scores[rows], unsure = self._lists(items, table, rows, count)
            rows, count = rows[unsure], SPARE * count
        return found

    def _lists(
        self, items: np.ndarray, table: Items, rows: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From the first `count` of each kind. Also which lists could change with more."""
        k, given = self._asked.k, items[rows]
        numbers = np.full((len(rows), k, self._width), NONE)
        scores = np.zeros(numbers.shape, np.float32)
        known = np.full(len(rows), k)  # The ranks that are known of every kind.
        for kind in self._candidates:
            turns = self._turns[kind][self._engine.index.kinds.numbers[given]]
            if not len(at := np.flatnonzero(turns != NONE)):
                continue
            listed, fits = self._best(kind, given[at], table, rows[at], count)
            kept = self._rules.admitted_in_rows(given[at], listed, k)
            numbers[at, :, turns[at]] = _taken(listed, kept, NONE)
            scores[at, :, turns[at]] = _taken(fits, kept, 0)
            has_more = listed[:, -1] != NONE
            known[at] = np.minimum(known[at], np.where(has_more, (kept != NONE).sum(axis=1), k))
        in_turn, their_scores = (x.reshape(len(rows), -1) for x in (numbers, scores))
        kept = self._rules.admitted_in_rows(given, in_turn, k)
        needed = np.where(kept[:, -1] == NONE, k, kept[:, -1] // self._width + 1)
        return _taken(in_turn, kept, NONE), _taken(their_scores, kept, 0), known < needed

    def _best(
        self, kind: str, given: np.ndarray, table: Items, rows: np.ndarray, count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """The numbers of each given item's best of one kind, and the pairs' scores."""
        engine, offered = self._engine, self._offered[kind]
        vectors = engine.scorer.queries(table, rows[:, None], engine.kinds.index(kind), Prior())
        place = np.searchsorted(offered, given).clip(max=len(offered) - 1)
        itself = np.where(offered[place] == given, place, NONE)
        queries = Queries(vectors, self._rules.genders[given], itself[:, None])
        fits, places = self._candidates[kind].top(queries, count)
        assert isinstance(engine.scorer.model, SetModel)
        numbers = np.where(places == NONE, NONE, offered[places])
        scores = engine.scorer.model.score_of_fit(fits)
        if self._cosines is None:
            return numbers, scores
        order = tilted_order(self._cosines[numbers], scores, self._asked.k)
        return np.take_along_axis(numbers, order, 1), np.take_along_axis(scores, order, 1)


def _taken(rows: np.ndarray, places: np.ndarray, otherwise: float) -> np.ndarray:
    return np.where(places == NONE, otherwise, np.take_along_axis(rows, places, axis=1))
