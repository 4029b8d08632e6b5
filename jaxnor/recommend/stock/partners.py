"""Every item's best partners, for many items at a time."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int
from tqdm import tqdm

from jaxnor.data_pipeline.catalogue.kinds import TOP, shown_order
from jaxnor.model.interface import Items
from jaxnor.recommend.items.pieces import piece_of
from jaxnor.recommend.looks.templates import Templates
from jaxnor.recommend.search.ranker import Query, Ranked
from jaxnor.recommend.search.search import SPARE, Search
from jaxnor.recommend.search.tilting import CONSIDERED, tilted_order
from jaxnor.runtime.chunks import padded
from jaxnor.runtime.hardware import default_tuning
from jaxnor.runtime.products import ANY, NONE, Candidates, Queries

RERANKED_AT_ONCE = 256  # Items, where the model must score each one's candidates in full.
FIRST_COUNT = 16  # Of each kind: usually enough, and the most that a GPU's fast top-k takes.
MOST_LISTED = 2**23  # Candidates that a block of items holds on the host.


class Partners(NamedTuple):
    """Some of an index's items with their lists, best first. `NONE` ends a short one."""

    items: Int[np.ndarray, " item"]
    numbers: Int[np.ndarray, "item k"]
    scores: Float[np.ndarray, "item k"]
    comments: np.ndarray


class PartnerSearch:
    """An item's list has the best of each kind that goes with it, then the second best, and so on.

    Repeats of a product are dropped from the few that come back, and a list that ran short asks for
    more. The query's given items and kind are not read.
    """

    def __init__(self, search: Search, templates: Templates, asked: Query) -> None:
        index = search.index
        self.search = search
        self.asked = asked._replace(k=min(asked.k, len(index)))
        plans = [_partner_kinds(templates, kind, index.kinds.names) for kind in index.kinds.names]
        self._width = max([1, *map(len, plans)])
        # For each kind that is offered, its turn in the lists of each of the index's kinds.
        self._turns = {
            kind: np.array([plan.index(kind) if kind in plan else NONE for plan in plans])
            for kind in sorted(set().union(*plans))
        }
        self._cosines = asked.words and asked.words.cosines(index, np.arange(len(index)))
        self._offered = functools.cache(self._on_devices)
        fewest = CONSIDERED if search.tilts(asked) else 0
        if search.run.model.exact_query:
            self._fetch = self._by_products
            self._count = max(self.asked.k, FIRST_COUNT, fewest)
            block = max(8192, 4 * default_tuning().searched[0] * jax.local_device_count())
        else:
            self._fetch = self._by_reranking
            self._count = max(SPARE * self.asked.k, fewest)
            block = RERANKED_AT_ONCE
        most = MOST_LISTED // max(1, self._count, self.asked.k * self._width)
        self._block = max(1, min(block, most, len(index)))

    def __iter__(self) -> Iterator[Partners]:
        """In the index's order."""
        count = len(self.search.index)
        with tqdm(desc="exporting", total=count, unit=" items") as bar:
            for start in range(0, count, self._block):
                yield self._partners(np.arange(start, min(start + self._block, count)))
                bar.update(min(self._block, count - start))

    def _partners(self, items: np.ndarray) -> Partners:
        shape = len(items), self.asked.k
        blank = np.full(shape, "", object)
        found = Partners(items, np.full(shape, NONE), np.zeros(shape, np.float32), blank)
        rows = np.arange(len(items))
        count = self._count
        while len(rows):
            found.numbers[rows], found.scores[rows], unsure = self._lists(items[rows], count)
            rows = rows[unsure]
            count *= SPARE
        if self.asked.comments and self.search.run.model.writes_comments:
            self._comment(found)
        return found

    def _comment(self, found: Partners) -> None:
        index = self.search.index
        at = np.nonzero(found.numbers != NONE)
        pairs = np.stack([found.items[at[0]], found.numbers[at]])
        starts_with_top = index.kinds.are(TOP)[pairs[0]]
        tops, bottoms = np.where(starts_with_top, pairs, pairs[::-1])
        scores = found.scores[at].tolist()
        written = self.search.run.comments(index.items(tops), index.items(bottoms), scores)
        found.comments[at] = [comment or "" for comment in written]

    def _lists(self, given: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From the first `count` of each kind. Also which lists could change with more."""
        k = self.asked.k
        rules = self.search.rules
        numbers = np.full((len(given), k, self._width), NONE)
        scores = np.zeros(numbers.shape, np.float32)
        known = np.full(len(given), k)  # The ranks that are known of every kind.
        shortlists = []
        genders = np.full((len(given), self._width), ANY)  # Of each kind's first that has one.
        for kind, turn_of_kind in self._turns.items():
            turns = turn_of_kind[self.search.index.kinds.numbers[given]]
            if not len(at := np.flatnonzero(turns != NONE)):
                continue
            listed, fits = self._fetch(kind, given[at], count)
            has_more = listed[:, -1] != NONE
            if self.search.tilts(self.asked):
                cosines = None if self._cosines is None else self._cosines[listed]
                order = tilted_order(cosines, fits, k, self.search.weights(listed))
                listed, fits = (np.take_along_axis(x, order, axis=1) for x in (listed, fits))
            self._pin(kind, given[at], listed, fits)
            shortlists.append((at, turns, listed, fits, has_more))
            theirs = rules.genders[listed] * rules.may_join(rules.held_by(given[at]), listed)
            genders[at, turns[at]] = _first_gender(theirs)
        # A list for anyone takes one gender, which every kind's part of it must then keep to.
        gender = _first_gender(np.column_stack([rules.genders[given], genders]))
        for at, turns, listed, fits, has_more in shortlists:
            kept = rules.admitted(rules.held_by(given[at])._replace(gender=gender[at]), listed, k)
            numbers[at, :, turns[at]] = _taken(listed, kept, NONE)
            scores[at, :, turns[at]] = _taken(fits, kept, 0)
            filled = (kept != NONE).sum(axis=1)
            sure = np.where(has_more, filled, k)
            known[at] = np.minimum(known[at], sure)
        in_turn, their_scores = (x.reshape(len(given), -1) for x in (numbers, scores))
        kept = rules.admitted(rules.held_by(given), in_turn, k)
        needed = np.where(kept[:, -1] == NONE, k, kept[:, -1] // self._width + 1)
        return _taken(in_turn, kept, NONE), _taken(their_scores, kept, 0), known < needed

    def _pin(self, kind: str, given: np.ndarray, listed: np.ndarray, fits: np.ndarray) -> None:
        """Moves each given item's pinned pieces to the front of its row."""
        search = self.search
        for row, number in enumerate(given.tolist() if search.rules.owners.book.of("pin") else ()):
            if search.rules.owners.pinned_to([number]):
                query = self.asked._replace(given=[piece_of(search.index, number)], kind=kind)
                numbers, scores = search.pinned_first(query, (listed[row], fits[row]))
                firsts = np.sort(np.unique(numbers, return_index=True)[1])[: listed.shape[1]]
                listed[row, : len(firsts)] = numbers[firsts]
                fits[row, : len(firsts)] = scores[firsts]

    def _by_reranking(self, kind: str, given: np.ndarray, count: int) -> Ranked:
        """Each given item's best of one kind, and the pairs' scores; then `NONE` and -inf."""
        numbers = np.full((len(given), count), NONE)
        scores = np.full(numbers.shape, -np.inf, np.float32)
        pieces = [piece_of(self.search.index, number) for number in given]
        queries = [self.asked._replace(given=[piece], kind=kind) for piece in pieces]
        for row, (listed, fits) in enumerate(self.search.fetch(queries, [count] * len(given))):
            numbers[row, : len(listed)] = listed
            scores[row, : len(listed)] = fits
        return numbers, scores

    def _by_products(self, kind: str, given: np.ndarray, count: int) -> Ranked:
        """The same by blocked products on the devices, with gender as a mask there."""
        search = self.search
        offered, candidates = self._offered(kind)
        own = search.index.vectors(given, None)
        table = Items.of(padded(own, self._block))
        vectors = search.ranker(kind).queries(table, np.arange(len(given))[:, None])
        place = np.searchsorted(offered[:-1], given)
        is_offered = offered[place] == given
        itself = np.where(is_offered, place, NONE).reshape(-1, 1)
        fits, places = candidates.top(Queries(vectors, search.rules.genders[given], itself), count)
        return offered[places], search.run.model.score_of_fit(fits, own)

    def _on_devices(self, kind: str) -> tuple[np.ndarray, Candidates]:
        """A kind's items that are in stock and pass the filters. `NONE` follows their numbers."""
        numbers = self.search.ranker(kind).numbers
        if (allowed := self.search.allowed(self.asked._replace(kind=kind))) is not None:
            numbers = numbers[allowed]
        candidates = Candidates(self._vectors(numbers), self.search.rules.genders[numbers])
        return np.append(numbers, NONE), candidates

    def _vectors(self, numbers: np.ndarray) -> np.ndarray:
        return self.search.index.vectors(numbers, self.search.run.model.retrieval_width())


def _partner_kinds(templates: Templates, kind: str, available: tuple[str, ...]) -> list[str]:
    """Those that an item's list has. The kinds that its looks need come first."""
    around = templates.around([kind], available)
    needed = {x for template in around for x in template.needed if x in available}
    optional = {x for template in around for x in template.optional}
    return sorted(needed | optional, key=lambda x: (x not in needed, shown_order(x)))


def _first_gender(genders: np.ndarray) -> np.ndarray:
    return np.take_along_axis(genders, (genders != ANY).argmax(axis=1)[:, None], axis=1)[:, 0]


def _taken(rows: np.ndarray, places: np.ndarray, otherwise: float) -> np.ndarray:
    return np.where(places == NONE, otherwise, np.take_along_axis(rows, places, axis=1))
