"""Tilting an answer towards a few words, such as "for a summer wedding"."""

from typing import Any, NamedTuple

import numpy as np

from jaxnor.data_pipeline.errors import InputError
from jaxnor.pretrained.item_features import ItemFeatures
from jaxnor.pretrained.text import unit
from jaxnor.storage.index import Index

CONSIDERED = 1000  # The most items that the words choose among: those that match best.
TILT = 4.0  # The words count this many times as much as the match, in standard deviations.
TILT_OF_LOOKS = 2.0  # Less, as a shortlist has been chosen by the words already.
MOST_CHARACTERS = 1000
AT_ONCE = 8192


class TextQuery(NamedTuple):
    """The words, as a vector among the backbone's summaries of pictures."""

    text: str
    vector: np.ndarray
    features: ItemFeatures

    @classmethod
    def of(cls, text: str | None, features: ItemFeatures) -> "TextQuery | None":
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
        [vector] = features.text([f"a product photo, {text.strip()}"], keep=False)
        return cls(text, vector, features)

    def cosines(self, index: Index, numbers: np.ndarray) -> np.ndarray:
        """Between the words and each item's picture."""
        parts = np.split(numbers, range(AT_ONCE, len(numbers), AT_ONCE))
        summaries = (self.features.raw(index.items(part))["summary"] for part in parts)
        return np.concatenate([unit(part) @ self.vector for part in summaries])

    def bonus(self, index: Index, numbers: np.ndarray) -> np.ndarray:
        """What the words add to these items, in standard deviations of their fit."""
        return TILT_OF_LOOKS * _standard(self.cosines(index, numbers))


def tilted_order(cosines: np.ndarray, scores: np.ndarray, k: int) -> np.ndarray:
    """A new order for each row of items, which stand best first and may end in scores of -inf.

    A small kind's worse half stays last.
    """
    listed = np.isfinite(scores)
    counts = listed.sum(axis=1, keepdims=True)
    good = np.where(counts >= CONSIDERED, counts, np.maximum(counts // 2, 2 * k))
    listed[:, 0] = True  # So that an empty row has a spread.
    spread = np.nan_to_num(scores, neginf=0).std(axis=1, keepdims=True, where=listed)
    tilted = scores + TILT * spread * _standard(cosines, listed)
    return np.lexsort((-tilted, np.arange(scores.shape[1]) >= good))


def _standard(values: np.ndarray, where: Any = True) -> np.ndarray:
    mean = values.mean(axis=-1, keepdims=True, where=where)
    return (values - mean) / (values.std(axis=-1, keepdims=True, where=where) + 1e-9)
