"""Finding a query's best partners in an index: exactly, or by retrieval and then re-ranking."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import jax
import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import TOP
from jaxnor.model.interface import Items, take
from jaxnor.pretrained.text import unit
from jaxnor.recommend.retrieval import ExactRetrieval, Masks, QuantisedRetrieval, best
from jaxnor.scoring.scorer import CANDIDATE_CHUNK, Scorer
from jaxnor.storage.index import Index

RERANKED = 1000
EXACT_UP_TO = 5  # A kind with at most this many times `rerank` items is scored exactly.
PREPARED_BYTES = 3 * 2**30  # The most that a kind's prepared candidates keep on the device.
QUANTISED_FROM = 100_000  # Candidates. With fewer, an exact scan is a small part of a query.

Ranked = tuple[np.ndarray, np.ndarray]  # Item numbers and scores, best first.


class Search:
    """Search among an index's items of one kind. Masks are over `numbers`."""

    def __init__(self, scorer: Scorer, index: Index, kind: str, rerank: int = RERANKED) -> None:
        self._scorer, self._index, self._is_top, self._rerank = scorer, index, kind == TOP, rerank
        self._width = scorer.model.retrieval_width()
        self.numbers = np.flatnonzero(index.kinds.are(kind))
        self._kept: list[Any] = []

    @property
    def two_stage(self) -> bool:
        """Whether a query re-ranks what it retrieves, rather than scoring every candidate."""
        return bool(self._width and self._rerank) and len(self.numbers) > EXACT_UP_TO * self._rerank

    @functools.cached_property
    def _retrieval(self) -> ExactRetrieval:
        """Of retrieval vectors or, for a model without them, unit vectors of how items look."""
        if not self._width:
            looks = np.concatenate(
                [look_of(self._index.items(part)) for part in _cut(self.numbers)]
            )
            return ExactRetrieval(unit(looks - self._mean_look))
        # Codes take seconds to make, which only a server earns back.
        quantised = self._scorer.fixed_shapes and self._scorer.tuning.quantised and self.two_stage
        kind = (
            QuantisedRetrieval
            if quantised and len(self.numbers) >= QUANTISED_FROM
            else ExactRetrieval
        )
        return kind(self._index.vectors(self.numbers, self._width))

    @functools.cached_property
    def _mean_look(self) -> np.ndarray:
        return look_of(self._index.items(self.numbers[:CANDIDATE_CHUNK])).mean(axis=0)

    def likeness(self, item: Items) -> np.ndarray:
        """How like one item of this kind each candidate is, on no fixed scale."""
        own = (
            item.vector[:, : self._width] if self._width else unit(look_of(item) - self._mean_look)
        )
        return np.ascontiguousarray(next(self._retrieval.products(np.asarray(own))))

    def scores(self, query: Items, places: np.ndarray) -> np.ndarray:
        """One query's exact scores with the candidates at some places in `numbers`."""
        parts = map(self._index.items, _cut(self.numbers[places]))
        scores = [self._scorer.once_against(query, part, not self._is_top) for part in parts]
        return np.concatenate(scores) if scores else np.zeros(0, np.float32)

    def _everything(self) -> Iterator[Any]:
        """All candidates prepared; as many as fit stay so for the next query."""
        yield from self._kept
        for part in _cut(self.numbers)[len(self._kept) :]:
            chunk = self._scorer.prepare(self._index.items(part), self._is_top)
            if (len(self._kept) + 1) * sum(
                x.nbytes for x in jax.tree.leaves(chunk)
            ) <= PREPARED_BYTES:
                self._kept.append(chunk)
            yield chunk

    def nearest(self, queries: np.ndarray, counts: Sequence[int], masks: Masks) -> list[Ranked]:
        """For each query vector, the allowed candidates with the highest dot products."""
        found = []
        for query, places in zip(
            queries, self._retrieval.nearest(queries, counts, masks), strict=True
        ):
            products = np.einsum("cw,w->c", self.vectors(self.numbers[places]), query)
            order = best(products, len(places))
            found.append((self.numbers[places[order]], products[order]))
        return found

    def vectors(self, numbers: np.ndarray) -> np.ndarray:
        """The retrieval vectors of some of its items."""
        return self._retrieval.vectors[np.searchsorted(self.numbers, numbers)]

    def top(self, queries: Items, counts: Sequence[int], masks: Masks) -> list[Ranked]:
        """For each query item, its best partners among those that its mask allows."""
        if self.two_stage:
            vectors = np.asarray(queries.vector[:, : self._width])
            wanted = [max(count, self._rerank) for count in counts]
            listed = [np.sort(x) for x in self._retrieval.nearest(vectors, wanted, masks)]
        else:
            listed = [
                np.arange(len(self.numbers)) if m is None else np.flatnonzero(m) for m in masks
            ]
        found = []
        for row, (count, places) in enumerate(zip(counts, listed, strict=True)):
            query = take(queries, slice(row, row + 1))
            if self.two_stage or not len(places):
                scores = self.scores(query, places)
            else:
                scores = self._scorer.against(query, self._everything(), not self._is_top)[places]
            order = best(scores, count)
            found.append((self.numbers[places[order]], scores[order]))
        return found


def _cut(numbers: np.ndarray) -> list[np.ndarray]:
    return [numbers[at : at + CANDIDATE_CHUNK] for at in range(0, len(numbers), CANDIDATE_CHUNK)]


def look_of(items: Items) -> np.ndarray:
    """Eq. 3's global features, or the vector of a model that has no regions."""
    regions = np.asarray(items.regions)
    return regions.mean(axis=1, dtype=np.float32) if regions.size else np.asarray(items.vector)
