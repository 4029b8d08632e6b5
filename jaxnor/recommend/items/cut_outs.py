"""Reading a garment that was cut out of a photo, so that it compares fairly with a shop's items."""

import functools

import numpy as np

from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.pretrained import studio
from jaxnor.pretrained.item_features import ItemFeatures
from jaxnor.recommend.items.recognition import sure_labels
from jaxnor.storage.index import Index

SAMPLE = 512  # The most of the run's items that show how a kind usually looks.


class CutOutReader:
    """It needs a backbone that reads words. Without one, a cut-out is taken as it is."""

    def __init__(self, features: ItemFeatures, items: Index) -> None:
        self._features = features
        self._items = items

    @functools.cached_property
    def _axes(self) -> np.ndarray:
        assert self._features.text
        return studio.clothing_axes(self._features.text)

    def __call__(self, seen: Arrays, kind: str) -> tuple[Arrays, dict[str, str]]:
        """Its inputs as a studio's picture would give them, and those of its tags that are sure."""
        features = self._features
        if not (features.backbone and (tagger := features.tagger_of([kind]))):
            return seen, {}
        raw = features.raw(seen)
        [tags] = tagger(raw, [kind], refuses=False)
        numbers = np.flatnonzero(self._items.kinds.are(kind))
        numbers = numbers if len(numbers) else np.arange(len(self._items))
        usual = features.raw(self._items.items(numbers[:: -(-len(numbers) // SAMPLE)]))["summary"]
        raw["summary"] = studio.as_in_studio(raw["summary"], usual, self._axes)
        return seen | features.backbone.projected(raw), sure_labels(tags)
