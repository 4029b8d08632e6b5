"""Finding a query's best partners in an index: exactly, or by retrieval and then re-ranking."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jaxnor.model.interface import Items, take
from jaxnor.recommend.index import Index
from jaxnor.recommend.scorer import CANDIDATE_CHUNK, Scorer, in_chunks, padded

RERANKED = 1000
EXACT_UP_TO = 5  # A kind with at most this many times `rerank` items is scored exactly.
PREPARED_BYTES = 3 * 2**30  # The most that a kind's prepared candidates keep on the device.
QUERIES_AT_ONCE = 8  # Retrieval is bound by reading the vectors, so several queries cost one.

Found = tuple[np.ndarray, np.ndarray]  # Item numbers and scores, best first.


@jax.jit
def _products(vectors: jax.Array, queries: jax.Array) -> jax.Array:
    return (vectors @ queries.T).T


def best(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the highest values, highest first; among equals, the earliest."""
    if len(values) > count:
        kept = np.flatnonzero(values >= np.partition(values, -count)[-count])
        return kept[np.argsort(-values[kept], stable=True)[:count]]
    return np.argsort(-values, stable=True)


class Search:
    """Search among an index's tops, or among its bottoms. Masks are over `numbers`."""

    def __init__(self, scorer: Scorer, index: Index, is_top: bool, rerank: int = RERANKED) -> None:
        self._scorer, self._index, self._is_top, self._rerank = scorer, index, is_top, rerank
        self._width = scorer.model.retrieval_width()
        self.numbers = np.flatnonzero(index.is_top == is_top)
        self._kept: list[Any] = []

    def _retrieves(self, candidates: int) -> bool:
        return bool(self._width and self._rerank) and candidates > EXACT_UP_TO * self._rerank

    @functools.cached_property
    def _vectors(self) -> jax.Array:
        """Retrieval vectors or, for a model without them, unit vectors of how items look."""
        if self._width:
            return jax.device_put(self._index.vectors(self.numbers, self._width))
        looks = np.concatenate([_look(self._index.items(part)) for part in _cut(self.numbers)])
        return jax.device_put(_unit(looks - self._mean_look))

    @functools.cached_property
    def _mean_look(self) -> np.ndarray:
        return _look(self._index.items(self.numbers[:CANDIDATE_CHUNK])).mean(axis=0)

    def _products(self, queries: np.ndarray) -> np.ndarray:
        return in_chunks(functools.partial(_products, self._vectors), QUERIES_AT_ONCE, queries)

    def likeness(self, item: Items) -> np.ndarray:
        """How like one item of this kind each candidate is, on no fixed scale."""
        own = item.vector[:, : self._width] if self._width else _unit(_look(item) - self._mean_look)
        return self._products(np.asarray(own))[0]

    def scores(self, query: Items, places: np.ndarray) -> np.ndarray:
        """One query's exact scores with the candidates at some places in `numbers`."""
        chunks = (self._prepare(part) for part in _cut(self.numbers[places]))
        return self._scorer.against(query, chunks, not self._is_top)[: len(places)]

    def _prepare(self, numbers: np.ndarray) -> Any:
        return self._scorer.prepare(
            self._index.items(padded(numbers, CANDIDATE_CHUNK)), self._is_top
        )

    def _everything(self) -> Iterator[Any]:
        """All candidates prepared; as many as fit stay so for the next query."""
        yield from self._kept
        for part in _cut(self.numbers)[len(self._kept) :]:
            chunk = self._prepare(part)
            if (len(self._kept) + 1) * sum(
                x.nbytes for x in jax.tree.leaves(chunk)
            ) <= PREPARED_BYTES:
                self._kept.append(chunk)
            yield chunk

    def top(
        self, queries: Items, counts: Sequence[int], masks: Sequence[np.ndarray | None]
    ) -> list[Found]:
        """For each query, its best candidates among those that its mask allows."""
        large = self._retrieves(len(self.numbers))
        products = self._products(np.asarray(queries.vector[:, : self._width])) if large else None
        found = []
        for row, (count, mask) in enumerate(zip(counts, masks, strict=True)):
            query = take(queries, slice(row, row + 1))
            places = np.arange(len(self.numbers)) if mask is None else np.flatnonzero(mask)
            if not len(places):
                scores = np.zeros(0, np.float32)
            elif products is not None:
                near = products[row] if mask is None else products[row][places]
                places = np.sort(places[best(near, max(count, self._rerank))])
                scores = self.scores(query, places)
            else:
                scores = self._scorer.against(query, self._everything(), not self._is_top)[places]
            order = best(scores, count)
            found.append((self.numbers[places[order]], scores[order]))
        return found


def _cut(numbers: np.ndarray) -> list[np.ndarray]:
    return [numbers[at : at + CANDIDATE_CHUNK] for at in range(0, len(numbers), CANDIDATE_CHUNK)]


def _look(items: Items) -> np.ndarray:
    """Eq. 3's global features, or the vector of a model that has no regions."""
    regions = np.asarray(items.regions)
    return regions.mean(axis=1, dtype=np.float32) if regions.size else np.asarray(items.vector)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)
