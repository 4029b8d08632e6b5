"""What a model reads of each item of a prepared catalogue, held on the devices or streamed."""

from collections.abc import Iterator

import numpy as np

from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.jobs.loading import chunks, gathered, held
from jaxnor.model.interface import Items, OutfitModel
from jaxnor.pretrained.features import (
    CHUNK,
    FITTED_ON,
    BackboneFeatures,
    ReadPixels,
    picture_inputs,
    pictures_at_once,
)
from jaxnor.runtime.chunks import padded
from jaxnor.scoring.scorer import Scorer
from jaxnor.training.resident import Resident


def _reader(dataset: Dataset, numbers: np.ndarray) -> tuple[list[str], ReadPixels]:
    hashes = [dataset.hashes[number] for number in numbers]
    return hashes, lambda positions: dataset.store.pixels([hashes[at] for at in positions])


def fit_projection(backbone: BackboneFeatures, dataset: Dataset) -> None:
    """Fits the backbone's projection to a sample of the items that have a training pair."""
    sample = np.argsort(dataset.hashes[: dataset.trained])[:FITTED_ON]
    parts = (backbone.raw(*_reader(dataset, x)) for x in chunks(sample, "features", slow=True))
    backbone.fit(gathered(parts, len(sample)))


class ItemInputs:
    """Reads the inputs of a dataset's items by number."""

    def __init__(
        self, model: OutfitModel, backbone: BackboneFeatures | None, dataset: Dataset
    ) -> None:
        self._model, self._backbone, self._dataset = model, backbone, dataset
        self._popularity = dataset.popularity

    def __call__(self, numbers: np.ndarray) -> Arrays:
        """A row for each number."""
        inputs = picture_inputs(self._model, self._backbone, *_reader(self._dataset, numbers))
        return inputs | {"popularity": self._popularity[numbers]}

    def _chunks(self, numbers: np.ndarray, doing: str) -> Iterator[np.ndarray]:
        if not self._backbone:
            return chunks(numbers, doing)
        # Any pass may have to run the backbone, which can take minutes for one chunk.
        return chunks(numbers, doing, max(CHUNK, 4 * pictures_at_once()), slow=True)

    def resident(self, numbers: np.ndarray, budget: int | None) -> Resident:
        """These items' inputs, if they fit in `budget` bytes on each device."""

        def read(rows: np.ndarray) -> Iterator[Arrays]:
            return map(
                self, self._chunks(numbers[rows], "features" if self._backbone else "loading")
            )

        return held(read, len(numbers), self(numbers[:1]), budget, cached=bool(self._backbone))

    def embed(self, scorer: Scorer, numbers: np.ndarray) -> Items:
        """These items as the scorer's weights read them."""

        def part(chunk: np.ndarray) -> Arrays:
            rows = self(chunk), chunk, self._dataset.items.is_top[chunk]
            return scorer.embed(*padded(rows, -(-len(chunk) // 64) * 64))._asdict()

        whole = gathered(map(part, self._chunks(numbers, "encoding")), len(numbers))
        return Items._make(whole.values())
