"""Rankers that learn nothing. One that scores well has found a shortcut in the data."""

from collections.abc import Iterator

import numpy as np

from jaxnor.data_pipeline.prepare import colours
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.evaluation.holdout import ScoreLists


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
    return np.stack([colours.histogram(x) for x in _pictures(dataset)])


def backdrops(dataset: Dataset) -> np.ndarray:
    """The colour of each picture's corners."""
    return np.stack([colours.backdrop(x) for x in _pictures(dataset)])


def _pictures(dataset: Dataset) -> Iterator[np.ndarray]:
    for start in range(0, len(dataset.hashes), 256):
        yield from dataset.store.pixels(dataset.hashes[start : start + 256])


def _by_distance(vectors: np.ndarray) -> ScoreLists:
    return lambda lists, _: (
        -np.square(vectors[lists.query_of_each()] - vectors[lists.candidates]).sum(1)
    )
