"""The items from which a request's looks are made: the given ones, and the best of each kind."""

import zlib
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from jaxnor.model.interface import Prior, stacked
from jaxnor.recommend.items.pieces import features_of
from jaxnor.recommend.search import filters
from jaxnor.recommend.search.ranker import Query
from jaxnor.recommend.search.search import Search
from jaxnor.recommend.stylist import matching

SHORTLIST = 256  # Items of each kind.
FEWEST = 16  # If fewer of them suit the given items, the search goes deeper,
DEEPEST = 4096  # as far as this.
CHEAPEST = 8  # Under a budget these join a shortlist, so that any look within it can be found.
SAMPLE = 64  # Items of a kind, which show how well an ordinary one fits.
WHIM = 0.7  # In standard deviations of a fit. It spreads a catalogue's looks over its items.
CLOSE_UP = 3.0  # Taken off an item whose picture shows only a detail, which spoils a collage.
BOOST = 0.75  # What a boost of 1 adds.
PERSONAL = 3.0  # The most that a history adds or takes off.
TURNS = 3  # Optional pieces take turns, or the one straw bag would be in every summer look.


class Shortlist(NamedTuple):
    """Items of one kind that pass the rules and the filters, and clash with nothing given."""

    kind: str
    lenient: bool  # See `matching.may_join`.
    numbers: np.ndarray
    traits: np.ndarray
    prices: np.ndarray  # Zero without a budget.
    bonus: np.ndarray  # For the request's words, and for a picture of the whole item.
    boost: np.ndarray  # The owner's. It is negative for what is buried.
    personal: np.ndarray  # For the history.
    whim: np.ndarray  # Drawn by the given items' ids,
    turn: np.ndarray  # as is this, which of the `TURNS` it has.
    sample: np.ndarray


def searching(asked: Query) -> Query:
    """As a look's pieces are sought: by their fit and any history, and not by popularity."""
    history = asked.history and asked.history._replace(reads_given=False)
    return asked._replace(prior=Prior(), history=history)


def listed(search: Search, asked: Query, numbers: np.ndarray) -> Shortlist:
    """Some items of the query's kind."""
    every = search.ranker(asked.kind).numbers
    names = "\n".join([asked.kind, *sorted(piece.id for piece in asked.given)])
    rng = np.random.default_rng(zlib.crc32(names.encode(errors="replace")))
    traits = search.traits(numbers)
    bonus = -CLOSE_UP * traits["close_up"]
    if asked.words and len(numbers):
        bonus += asked.words.bonus(search.index, numbers)
    weights = search.weights(numbers)
    logits = asked.history.logits(numbers) if asked.history else np.zeros(len(numbers))
    return Shortlist(
        kind=asked.kind,
        lenient=False,
        numbers=numbers,
        traits=traits,
        prices=np.zeros(len(numbers)),
        bonus=bonus,
        boost=np.zeros(len(numbers)) if weights is None else BOOST * weights,
        personal=PERSONAL * np.tanh(logits),
        whim=WHIM * rng.standard_normal(len(numbers)),
        turn=rng.integers(TURNS, size=len(numbers)),
        sample=every[:: max(1, len(every) // SAMPLE)][:SAMPLE],
    )


class Shortlists:
    """Each kind is searched once. `features` has the given items, and then each shortlist."""

    def __init__(
        self,
        search: Search,
        asked: Query,
        kinds: Iterable[str],
        budget: float | None,
        lenient: Collection[str],
    ) -> None:
        self._search = search
        self._lenient = lenient
        self._asked = searching(asked)
        self._prices = np.zeros(len(search.index))
        self.given = search.run.traits.of_pieces(asked.given)
        self.to_spend = np.inf
        if budget is not None:
            self._prices = filters.prices(search.index)
            self.to_spend = budget - sum(filters.price_of(x.attributes) for x in asked.given)
            affordable = self._prices <= self.to_spend
            mask = affordable if asked.mask is None else affordable & asked.mask
            self._asked = self._asked._replace(mask=mask)
        self.of = {kind: self._shortlist(kind) for kind in kinds}
        lengths = [len(asked.given), *(len(x.numbers) for x in self.of.values())]
        self.first_rows = dict(zip(self.of, np.cumsum(lengths).tolist(), strict=False))
        rows = (search.index.items(x.numbers) for x in self.of.values())
        self.features = stacked([features_of(asked.given), *rows])
        self.traits = np.concatenate([self.given, *(x.traits for x in self.of.values())])

    def _shortlist(self, kind: str) -> Shortlist:
        search = self._search
        every = search.ranker(kind).numbers
        numbers = self._suitable(self._asked._replace(kind=kind)) if len(every) else every
        found = listed(search, self._asked._replace(kind=kind), numbers)
        return found._replace(lenient=kind in self._lenient, prices=self._prices[numbers])

    def _suitable(self, query: Query) -> np.ndarray:
        search = self._search
        count = SHORTLIST
        while True:
            found, _ = search.shortlist(query._replace(k=count))
            numbers = self._suiting(query.kind, found)[:SHORTLIST]
            if len(numbers) >= FEWEST or len(found) < count or count >= DEEPEST:
                break
            count *= 4
        if np.isfinite(self.to_spend):
            allowed = search.ranker(query.kind).numbers[search.allowed(query)]
            by_price = allowed[np.argsort(self._prices[allowed], stable=True)[:SHORTLIST]]
            numbers = np.union1d(numbers, self._suiting(query.kind, by_price)[:CHEAPEST])
        return numbers

    def _suiting(self, kind: str, numbers: np.ndarray) -> np.ndarray:
        traits = self._search.traits(numbers)
        lenient = kind in self._lenient
        suits = matching.may_join(self.given[:, None], traits, lenient).all(axis=0)
        return numbers[suits & matching.may_be_offered(self.given, traits, lenient)]
