"""Judges that learn next to nothing. One that scores well has found a shortcut in the data."""

from collections.abc import Callable, Mapping, Sequence

import jax
import numpy as np
from jaxtyping import Float

from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.prepare.attributes import visible
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.prepare.questions import NONE, Outfits
from jaxnor.evaluation.outfits import Judge
from jaxnor.pretrained.text import unit
from jaxnor.runtime.chunks import in_chunks

MOST_TYPES = 512  # Rarer ones count as one.
_OUTFITS_AT_ONCE = 1024
_PICTURES_AT_ONCE = 256

Vectors = Float[np.ndarray, "item width"]


def pairwise(asking: Vectors, answering: Vectors) -> Judge:
    """Item j scores `asking[i] @ answering[j]` beside item i, and an outfit the mean of those."""

    def mean(outfits: Outfits) -> np.ndarray:
        present = outfits != NONE
        pairs = present[:, :, None] & present[:, None] & ~np.eye(outfits.shape[1], dtype=bool)
        products = asking[outfits] @ answering[outfits].swapaxes(1, 2)
        return (products * pairs).sum(axis=(1, 2), dtype=float) / pairs.sum(axis=(1, 2)).clip(1)

    def score(outfits: Outfits) -> np.ndarray:
        parts = np.array_split(outfits, 1 + len(outfits) // _OUTFITS_AT_ONCE)
        return np.concatenate(list(map(mean, parts)))

    def queries(outfits: Outfits, _: np.ndarray) -> np.ndarray:
        return np.asarray(sum(asking[slot] * (slot != NONE)[:, None] for slot in outfits.T))

    return Judge(score, answering, queries)


def random(items: int, seed: int) -> Judge:
    """Random vectors."""
    vectors = np.random.default_rng(seed).standard_normal((items, 32))
    return pairwise(vectors, vectors)


def popular(popularity: np.ndarray) -> Judge:
    """POP: an item's number of training outfits."""
    return pairwise(np.ones((len(popularity), 1)), popularity[:, None].astype(float))


def unseen(popularity: np.ndarray) -> Judge:
    """Prefers what training never saw. That pays where a split holds out items with their pairs."""
    return popular(popularity == 0)


def near(vectors: Vectors) -> Judge:
    """Minus the squared distance, as of colour histograms or of backdrops."""
    squares = np.square(vectors).sum(axis=1)
    ones = np.ones_like(squares)
    return pairwise(np.c_[2 * vectors, -squares, -ones], np.c_[vectors, ones, squares])


def near_in_pictures(describe: Callable[[jax.Array], jax.Array], dataset: Dataset) -> Judge:
    """`near`, by a function of each item's pixels."""
    compiled = jax.jit(jax.vmap(describe))

    def described(hashes: np.ndarray) -> jax.Array:
        return compiled(dataset.store.pixels(hashes.tolist()))

    return near(in_chunks(described, _PICTURES_AT_ONCE, np.array(dataset.hashes)))


def alike(vectors: Vectors, kinds: Kinds) -> Judge:
    """The cosine of a backbone's features, less their kind's mean."""
    members = (np.arange(len(kinds.names))[:, None] == kinds.numbers).astype(np.float32)
    means = members @ vectors / members.sum(axis=1, keepdims=True)
    vectors = unit(vectors - means[kinds.numbers])
    return pairwise(vectors, vectors)


def by_type(attributes: Mapping[str, Sequence[str]], kinds: Kinds, train: Outfits) -> Judge:
    """How much more often two types share a training outfit than chance has it, as a logarithm."""
    types = visible(attributes).get("type", [""] * len(kinds))
    labels = [f"{kind}/{its}" for kind, its in zip(kinds.words(), types, strict=True)]
    _, numbers, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    numbers = np.minimum(np.argsort(np.argsort(-sizes, stable=True)), MOST_TYPES)[numbers]
    worn = np.zeros((len(train), numbers.max() + 1), np.float32)
    rows, slots = np.nonzero(train != NONE)
    worn[rows, numbers[train[rows, slots]]] = 1
    together = worn.T @ worn
    np.fill_diagonal(together, 0)
    expected = np.outer(together.sum(axis=0), together.sum(axis=0)) / max(together.sum(), 1)
    lift = np.log((together + 1) / (expected + 1))
    return pairwise(lift[numbers], np.eye(len(lift), dtype=np.float32)[numbers])
