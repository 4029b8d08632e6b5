"""Baselines for whole outfits. Each scores an outfit by the mean over its pairs of items."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.prepare.questions import NONE, Outfits
from jaxnor.pretrained.text import unit

MOST_TYPES = 512  # Rarer ones count as one.
_ROWS_AT_ONCE = 1024


class Pairwise(NamedTuple):
    """A `Judge` under which item j scores `asking[i] @ answering[j]` beside item i."""

    asking: Float[np.ndarray, "item width"]
    answering: Float[np.ndarray, "item width"]

    def rate(self, outfits: Outfits) -> Float[np.ndarray, " outfit"]:
        """The mean over both orders of each pair."""
        scores = [np.zeros(0)]
        for start in range(0, len(outfits), _ROWS_AT_ONCE):
            some = outfits[start : start + _ROWS_AT_ONCE]
            present = some != NONE
            pairs = present[:, :, None] & present[:, None] & ~np.eye(some.shape[1], dtype=bool)
            products = self.asking[some] @ self.answering[some].swapaxes(1, 2)
            scores.append(
                (products * pairs).sum(axis=(1, 2), dtype=float) / pairs.sum(axis=(1, 2)).clip(1)
            )
        return np.concatenate(scores)

    @property
    def vectors(self) -> Float[np.ndarray, "item width"]:
        """Each item's, as a candidate."""
        return self.answering

    def queries(
        self, outfits: Outfits, like: Int[np.ndarray, " outfit"]
    ) -> Float[np.ndarray, "outfit width"]:
        """The sum over the outfit's items, whatever kind is wanted."""
        return sum(self.asking[slot] * (slot != NONE)[:, None] for slot in outfits.T)  # type: ignore[return-value]


def random(items: int, seed: int) -> Pairwise:
    """Random vectors."""
    vectors = np.random.default_rng(seed).standard_normal((items, 32))
    return Pairwise(vectors, vectors)


def popular(popularity: np.ndarray) -> Pairwise:
    """An item's number of training outfits."""
    return Pairwise(np.ones((len(popularity), 1)), popularity[:, None].astype(float))


def near(vectors: Float[np.ndarray, "item width"]) -> Pairwise:
    """Minus the squared distance, as of colour histograms or of backdrops."""
    squares, ones = np.square(vectors).sum(axis=1), np.ones(len(vectors), vectors.dtype)
    return Pairwise(np.c_[2 * vectors, -squares, -ones], np.c_[vectors, ones, squares])


def alike(vectors: Float[np.ndarray, "item width"], kinds: Kinds) -> Pairwise:
    """The cosine of a backbone's features, less their kind's mean."""
    members = (np.arange(len(kinds.names))[:, None] == kinds.numbers).astype(np.float32)
    means = members @ vectors / members.sum(axis=1, keepdims=True)
    vectors = unit(vectors - means[kinds.numbers])
    return Pairwise(vectors, vectors)


def by_type(types: list[str], kinds: Kinds, train: Outfits) -> Pairwise:
    """How much more often two types share a training outfit than chance has it, as a logarithm."""
    labels = [f"{kind}/{its}" for kind, its in zip(kinds.words(), types, strict=True)]
    _, numbers, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    numbers = np.minimum(np.argsort(np.argsort(-sizes, stable=True)), MOST_TYPES)[numbers]
    count = numbers.max() + 1
    worn = np.zeros((len(train), count), np.float32)
    rows, slots = np.nonzero(train != NONE)
    worn[rows, numbers[train[rows, slots]]] = 1
    together = worn.T @ worn
    np.fill_diagonal(together, 0)
    expected = np.outer(together.sum(axis=0), together.sum(axis=0)) / max(together.sum(), 1)
    lift = np.log((together + 1) / (expected + 1))
    return Pairwise(lift[numbers], np.eye(count, dtype=np.float32)[numbers])
