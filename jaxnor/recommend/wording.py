"""Tilting an answer towards a few words, such as "for a summer wedding"."""

from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.errors import InputError
from jaxnor.pretrained.item_features import ItemFeatures
from jaxnor.pretrained.text import unit
from jaxnor.storage.index import Index

CONSIDERED = 1000  # The most items that the words choose among: those that match best.
TILT = 4.0  # The words count this many times as much as the match, in standard deviations.
MOST_CHARACTERS = 1000


class Wish(NamedTuple):
    """The words, as a vector among the backbone's summaries of pictures."""

    vector: np.ndarray
    features: ItemFeatures

    @classmethod
    def of(cls, text: str | None, features: ItemFeatures) -> "Wish | None":
        """None for no words."""
        if not (text and text.strip()):
            return None
        if len(text) > MOST_CHARACTERS:
            raise InputError(f"the text is longer than the limit of {MOST_CHARACTERS:,} characters")
        if features.text is None:
            raise InputError(
                "this run cannot read words: that needs `--config outfits`, with a backbone that "
                "has a text tower, as SigLIP does"
            )
        return cls(features.text([f"a product photo, {text.strip()}"], keep=False)[0], features)

    def closeness(self, index: Index, numbers: np.ndarray) -> np.ndarray:
        """How well the words describe each item's picture, in standard deviations among them."""
        summaries = self.features.raw(index.items(numbers))["summary"]
        return _standard(unit(summaries) @ self.vector)

    def bonus(self, index: Index, numbers: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """What the words add to these items' scores."""
        return TILT * scores.std() * self.closeness(index, numbers) if len(numbers) else scores

    def order(self, index: Index, numbers: np.ndarray, scores: np.ndarray, k: int) -> np.ndarray:
        """A new order for items that stand best first. A small kind's worse half stays last."""
        good = len(numbers) if len(numbers) >= CONSIDERED else max(len(numbers) // 2, 2 * k)
        tilted = scores + self.bonus(index, numbers, scores)
        return np.lexsort((-tilted, np.arange(len(numbers)) >= good))


def _standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / (values.std() + 1e-9)
