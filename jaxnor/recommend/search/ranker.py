"""Ranking one kind's items as the next of an outfit: all, or by retrieval and then re-ranking."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxnor.model.interface import Items, Prior, take
from jaxnor.pretrained.text import unit
from jaxnor.recommend.items.pieces import Piece, appearance, features_of
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.search.history import History, IndexKeys
from jaxnor.recommend.search.retrieval import ExactRetrieval, Masks, QuantisedRetrieval, best
from jaxnor.recommend.search.words import TextQuery
from jaxnor.scoring.scorer import CANDIDATE_CHUNK
from jaxnor.storage.index import Index

LEAST_GAIN = 1e-3  # A smaller gain is rounding, as when a photo meets its own catalogue entry.
RERANKED = 1000
RERANKED_IF_EXACT = 48  # In place of `rerank`, for a model with an exact query.
EXACT_UP_TO = 5  # A kind with at most this many times `rerank` items is scored exactly.
PREPARED_BYTES = 3 * 2**30  # The most that a kind's prepared candidates keep on the device.
QUANTISED_FROM = 100_000  # Candidates. With fewer, an exact scan is a small part of a query.

Ranked = tuple[np.ndarray, np.ndarray]  # Item numbers and scores, best first.


class Query(NamedTuple):
    """A request for `k` items of a kind. `mask` says which of the index may be among them.

    A result's score is that of the outfit with it. With a `prior`, as when `complete` asks, an
    exact query's own product is the score: the item's fit, plus what the prior adds. A `history`
    adds its term to either.
    """

    given: Sequence[Piece]
    kind: str
    k: int
    mask: np.ndarray | None = None
    words: TextQuery | None = None
    prior: Prior | None = None
    comments: bool = False
    history: History | None = None


class Ranker:
    """`numbers` are the index's items of one kind. Masks are over them."""

    def __init__(
        self, run: LoadedRun, index: Index, keys: IndexKeys, kind: str, rerank: int = RERANKED
    ) -> None:
        self._run = run
        self._keys = keys
        self._index = index
        self._kind = kind
        self._width = run.model.retrieval_width()
        self._rerank = RERANKED_IF_EXACT if run.model.exact_query else rerank
        self._prepared: list[Any] = []
        self.numbers = np.flatnonzero(index.kinds.are(kind))
        is_large = len(self.numbers) > EXACT_UP_TO * rerank
        self.two_stage = run.model.exact_query or bool(self._width and rerank and is_large)

    @functools.cached_property
    def _retrieval(self) -> ExactRetrieval:
        """Of retrieval vectors or, for a model without them, unit vectors of how items look."""
        if not self._width:
            parts = [appearance(self._index.items(part)) for part in _cut(self.numbers)]
            return ExactRetrieval(unit(np.concatenate(parts) - self._mean_appearance))
        vectors = self._index.vectors(self.numbers, self._width)
        scorer = self._run.scorer
        # Codes take seconds to make, which only a server earns back.
        quantised = scorer.fixed_shapes and scorer.tuning.quantised and self.two_stage
        if quantised and len(vectors) >= QUANTISED_FROM:
            return QuantisedRetrieval(vectors)
        return ExactRetrieval(vectors)

    @functools.cached_property
    def _personal_retrieval(self) -> ExactRetrieval:
        """Each vector is followed by the item's key, so a history leaves it one dot product."""
        return self._retrieval.widened(self._keys.table[self.numbers])

    @functools.cached_property
    def _mean_appearance(self) -> np.ndarray:
        return appearance(self._index.items(self.numbers[:CANDIDATE_CHUNK])).mean(axis=0)

    def likeness(self, item: Items) -> np.ndarray:
        """How like one item of this kind each candidate is, on no fixed scale."""
        vector = np.asarray(item.vector[:, : self._width])
        if not self._width:
            vector = unit(appearance(item) - self._mean_appearance)
        return np.ascontiguousarray(next(self._retrieval.products(vector)))

    def vectors(self, numbers: np.ndarray) -> np.ndarray:
        """The retrieval vectors of some of its items."""
        return self._retrieval.rows(np.searchsorted(self.numbers, numbers))

    def queries(self, items: Items, outfits: np.ndarray, prior: Prior | None = None) -> np.ndarray:
        """For each outfit, the vector whose product with those ranks them."""
        kind = self._run.kinds.index(self._kind)
        return self._run.scorer.queries(items, outfits, kind, prior or Prior())

    def scores(self, given: Sequence[Piece], numbers: np.ndarray) -> np.ndarray:
        """Of the given pieces with each of some of its items."""
        outfit = features_of(given)
        parts = map(self._index.items, _cut(numbers))
        scores = [self._run.scorer.with_each(outfit, part, self._kind) for part in parts]
        return np.concatenate([np.zeros(0, np.float32), *scores])

    def fits(self, items: Items, outfits: np.ndarray, numbers: np.ndarray) -> np.ndarray:
        """For each outfit of rows of `items`, how well each of a few of its items would follow."""
        distinct, places = np.unique(outfits, axis=0, return_inverse=True)
        if self._run.model.exact_query:
            return (self.queries(items, distinct) @ self.vectors(numbers).T)[places]
        candidates = self._index.items(numbers)
        given = (take(items, rows[rows >= 0]) for rows in distinct)
        return np.stack([self._run.scorer.with_each(x, candidates, self._kind) for x in given])[
            places
        ]

    def with_history(self, query: Query, numbers: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The scores of some of its items, with what any history adds to them."""
        if query.history is None:
            return scores
        term = query.history.query(query.given, self._kind)
        return scores + self._keys.table.take(numbers, axis=0) @ term

    def top(self, queries: Sequence[Query], counts: Sequence[int], masks: Masks) -> list[Ranked]:
        """For each query, the best of the items that its mask allows."""
        if self.two_stage:
            scored = self._reranked(queries, counts, masks)
        else:
            scored = map(self._all_scored, queries, masks)
        found = []
        for count, (numbers, scores) in zip(counts, scored, strict=True):
            order = best(scores, count)
            found.append((numbers[order], scores[order]))
        return found

    def _reranked(
        self, queries: Sequence[Query], counts: Sequence[int], masks: Masks
    ) -> Iterator[Ranked]:
        """Queries with a history scan apart from the others, which then read no key."""
        found: dict[int, Ranked] = {}
        for is_personal in {query.history is not None for query in queries}:
            retrieval = self._personal_retrieval if is_personal else self._retrieval
            asking = [n for n, x in enumerate(queries) if (x.history is not None) == is_personal]
            vectors = np.stack([self._vector(queries[n]) for n in asking])
            wanted = [max(counts[n], self._rerank) for n in asking]
            retrieved = retrieval.nearest(vectors, wanted, [masks[n] for n in asking])
            for n, vector, places in zip(asking, vectors, map(np.sort, retrieved), strict=True):
                query = queries[n]
                numbers = self.numbers[places]
                if query.prior is not None and self._run.model.exact_query:
                    scores = np.einsum("cw,w->c", retrieval.rows(places), vector)
                else:
                    scores = self.with_history(query, numbers, self.scores(query.given, numbers))
                found[n] = numbers, scores
        return (found[n] for n in range(len(queries)))

    def _vector(self, query: Query) -> np.ndarray:
        outfit = np.arange(len(query.given))[None]
        [vector] = self.queries(features_of(query.given), outfit, query.prior)
        if query.history is None:
            return vector
        return np.concat([vector, query.history.query(query.given, self._kind)])

    def _all_scored(self, query: Query, mask: np.ndarray | None) -> Ranked:
        places = np.arange(len(self.numbers)) if mask is None else np.flatnonzero(mask)
        numbers = self.numbers[places]
        if self._run.model.slots:
            given = features_of(query.given)
            scores = self._run.scorer.against(given, self._every(), self._kind)[places]
        else:
            scores = self.scores(query.given, numbers)
        return numbers, self.with_history(query, numbers, scores)

    def _every(self) -> Iterator[Any]:
        """All candidates prepared; as many as fit stay so for the next query."""
        yield from self._prepared
        for part in _cut(self.numbers)[len(self._prepared) :]:
            chunk = self._run.scorer.prepare(self._index.items(part), self._kind)
            size = sum(x.nbytes for x in jax.tree.leaves(chunk))
            if (len(self._prepared) + 1) * size <= PREPARED_BYTES:
                self._prepared.append(chunk)
            yield chunk


def _cut(numbers: np.ndarray) -> list[np.ndarray]:
    return [numbers[at : at + CANDIDATE_CHUNK] for at in range(0, len(numbers), CANDIDATE_CHUNK)]
