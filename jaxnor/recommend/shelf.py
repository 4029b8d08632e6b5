"""An index, ready to be asked for the items that go with others, under the shop's rules."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.errors import InputError
from jaxnor.model.set_model import Prior
from jaxnor.recommend.pieces import Piece, features_of, stacked
from jaxnor.recommend.retrieval import best
from jaxnor.recommend.rules import Rules, RuleSpec
from jaxnor.recommend.search import RERANKED, Ranked, Search
from jaxnor.recommend.wording import CONSIDERED, Wish
from jaxnor.scoring.scorer import Scorer
from jaxnor.storage.index import Index

SPARE = 4  # This many times the items wanted are fetched, as the rules may drop some.
RESCORED = 48  # The fewest retrieved items that a set model scores in full.


class Query(NamedTuple):
    """A request for `k` items of a kind. `mask` says which of the index may be among them.

    Without a `prior`, a result's score is that of the outfit with it. With one, the score is the
    query's dot product: the item's own fit, plus what the prior adds.
    """

    given: Sequence[Piece]
    kind: str
    k: int
    comments: bool = False
    mask: np.ndarray | None = None
    wish: Wish | None = None
    prior: Prior | None = None


class Shelf:
    """`kinds` is the model's list. Each kind has one search structure, made on first use."""

    def __init__(
        self, scorer: Scorer, kinds: Sequence[str], index: Index, rerank: int, rules: RuleSpec
    ) -> None:
        self.scorer, self.kinds, self.index, self.rules = scorer, kinds, index, Rules(rules, index)
        self.search = functools.cache(lambda kind: Search(scorer, index, kind, rerank))

    def allowed(self, query: Query) -> np.ndarray | None:
        """Which of its kind's items pass the query's filters and the rules."""
        mask = self.rules.allowed((piece.attributes for piece in query.given), query.mask)
        return None if mask is None else mask[self.search(query.kind).numbers]

    def best(self, queries: Sequence[Query]) -> list[Ranked]:
        """Answers queries together, with one retrieval for each kind."""
        found: dict[int, Ranked] = {}
        counts = {n: self._first_count(query) for n, query in enumerate(queries)}
        while counts:
            kind = queries[next(iter(counts))].kind
            if not len(self.search(kind).numbers):
                raise InputError(f"there is no item of the kind {kind} to choose from")
            asking = [n for n in counts if queries[n].kind == kind]
            fetched = self.fetch([queries[n] for n in asking], [counts[n] for n in asking])
            for n, ranked in zip(asking, fetched, strict=True):
                found[n], count = self._picked(queries[n], ranked), counts.pop(n)
                if len(found[n][0]) < queries[n].k and len(ranked[0]) == count:
                    counts[n] = SPARE * count
        return [found[n] for n in range(len(queries))]

    def _first_count(self, query: Query) -> int:
        count = query.k * (SPARE if self.rules.may_drop else 1)
        count += sum(piece.kind == query.kind for piece in query.given)
        return max(count, CONSIDERED) if query.wish else count

    def fetch(self, queries: Sequence[Query], counts: Sequence[int]) -> list[Ranked]:
        """The best allowed items for queries of one kind, before any is dropped as a repeat."""
        search, masks = self.search(queries[0].kind), [self.allowed(query) for query in queries]
        if not self.scorer.model.whole_outfits:
            return search.top(features_of([query.given[0] for query in queries]), counts, masks)
        vectors = np.concatenate([self._vector(query) for query in queries])
        retrieved = search.nearest(vectors, [max(count, RESCORED) for count in counts], masks)
        found = []
        for query, count, (numbers, scores) in zip(queries, counts, retrieved, strict=True):
            if query.prior is None:
                scores = self.scores(query.given, query.kind, numbers)
            order = np.argsort(-scores, stable=True)[:count]
            found.append((numbers[order], scores[order]))
        return found

    def _vector(self, query: Query) -> np.ndarray:
        outfit, kind = np.arange(len(query.given))[None], self.kinds.index(query.kind)
        return self.scorer.queries(features_of(query.given), outfit, kind, query.prior or Prior())

    def scores(self, given: Sequence[Piece], kind: str, numbers: np.ndarray) -> np.ndarray:
        """The score of the given pieces with each of some items of a kind."""
        if not self.scorer.model.whole_outfits:
            search = self.search(kind)
            return search.scores(given[0].features, np.searchsorted(search.numbers, numbers))
        table = stacked([features_of(given), self.index.items(numbers)])
        outfits = np.tile(np.arange(len(given) + 1), (len(numbers), 1))
        outfits[:, -1] += np.arange(len(numbers))
        return self.scorer.rate(table, outfits)

    def alike(self, query: Query) -> Ranked:
        """The items of its own kind that look most like the query's one piece."""
        search, allowed = self.search(query.kind), self.allowed(query)
        if not len(search.numbers):
            raise InputError(f"there is no item of the kind {query.kind} to choose from")
        likeness = search.likeness(query.given[0].features)
        places = np.arange(len(likeness)) if allowed is None else np.flatnonzero(allowed)
        places = places[best(likeness[places], RERANKED)]
        return self._picked(query, (search.numbers[places], likeness[places]))

    def own_numbers(self, pieces: Sequence[Piece]) -> list[int]:
        """Those of the pieces that the index has."""
        return [
            self.index.numbers[piece.id]
            for piece in pieces
            if not piece.is_photo and piece.id in self.index.numbers
        ]

    def considered(self, query: Query) -> Ranked:
        """At least `k` allowed items if there are so many, with repeats of a product left in."""
        count = max(query.k, CONSIDERED) if query.wish else query.k
        return self._ordered(query, self.fetch([query], [count + len(query.given)])[0])

    def _ordered(self, query: Query, ranked: Ranked) -> Ranked:
        """Without the given items, and as the query's words would have them."""
        numbers, scores = ranked
        order = np.flatnonzero(~np.isin(numbers, self.own_numbers(query.given)))
        if query.wish and len(order):
            order = order[query.wish.order(self.index, numbers[order], scores[order], query.k)]
        return numbers[order], scores[order]

    def _picked(self, query: Query, ranked: Ranked) -> Ranked:
        numbers, scores = self._ordered(query, ranked)
        kept = self.rules.admitted([piece.attributes for piece in query.given], numbers, query.k)
        return numbers[kept], scores[kept]
