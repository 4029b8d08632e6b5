"""A few words that describe what is wanted, such as "for a summer wedding"."""

from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.errors import InputError
from jaxnor.pretrained.item_features import ItemFeatures
from jaxnor.pretrained.text import unit
from jaxnor.recommend.search.tilting import standard
from jaxnor.storage.index import Index

TILT_OF_LOOKS = 2.0  # Less than of a list, as a shortlist has been chosen by the words already.
MOST_CHARACTERS = 1000
AT_ONCE = 8192
# In SigLIP's cosines. Nonsense is about equally like every picture, and "pizza" is unlike all. So
# words describe something only if their best picture reaches `LEAST` and `STANDS_OUT` of the rest.
LEAST = 0.04
STANDS_OUT = 0.045
CLOSER = (
    0.01  # They then describe the pictures that they fit this much better than "clothing" does.
)
SAMPLE = 512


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

    def describes(self, index: Index, numbers: np.ndarray) -> np.ndarray:
        """Which of these items' pictures show what the words say."""
        if not len(numbers):
            return np.zeros(0, bool)
        cosines = self.cosines(index, numbers)
        usual = np.median(self.cosines(index, np.arange(0, len(index), -(-len(index) // SAMPLE))))
        if cosines.max() < max(LEAST, usual + STANDS_OUT):
            return np.zeros(len(numbers), bool)
        assert self.features.text
        [anything] = self.features.text(["a product photo, clothing"])
        return cosines > self._replace(vector=anything).cosines(index, numbers) + CLOSER

    def bonus(self, index: Index, numbers: np.ndarray) -> np.ndarray:
        """What the words add to these items, in standard deviations of their fit."""
        return TILT_OF_LOOKS * standard(self.cosines(index, numbers))
