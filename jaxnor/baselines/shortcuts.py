"""Rankers that learn nothing. One that scores well has found a shortcut in the data."""

from collections.abc import Callable

import jax
import numpy as np

from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.evaluation.holdout import ScoreLists
from jaxnor.model import colours
from jaxnor.runtime.chunks import padded

AT_ONCE = 256


def random(seed: int) -> ScoreLists:
    """Uniform scores."""
    return lambda lists, of_tops: np.random.default_rng([seed, of_tops]).random(
        len(lists.candidates)
    )


def popular(popularity: np.ndarray) -> ScoreLists:
    """POP: the candidate's number of training pairs."""
    return lambda lists, _: popularity[lists.candidates].astype(float)


def colour_histogram(dataset: Dataset) -> ScoreLists:
    """The cosine of the two garments' colour histograms."""
    return _by_distance(histograms(dataset))


def backdrop(dataset: Dataset) -> ScoreLists:
    """How alike the two pictures' corners are. It sees no garment."""
    return _by_distance(backdrops(dataset))


def histograms(dataset: Dataset) -> np.ndarray:
    """Each item's colours."""
    return _of_each(colours.histogram, dataset)


def backdrops(dataset: Dataset) -> np.ndarray:
    """The colour of each picture's corners."""
    return _of_each(colours.backdrop, dataset)


def _of_each(function: Callable[[jax.Array], jax.Array], dataset: Dataset) -> np.ndarray:
    compiled, hashes = jax.jit(jax.vmap(function)), dataset.hashes
    parts = [
        np.asarray(compiled(padded(dataset.store.pixels(hashes[start : start + AT_ONCE]), AT_ONCE)))
        for start in range(0, len(hashes), AT_ONCE)
    ]
    return np.concatenate(parts)[: len(hashes)]


def _by_distance(vectors: np.ndarray) -> ScoreLists:
    return lambda lists, _: (
        -np.square(vectors[lists.query_of_each()] - vectors[lists.candidates]).sum(1)
    )
