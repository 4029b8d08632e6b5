"""What a model reads of each item of a prepared catalogue, held on the devices or streamed."""

from collections.abc import Iterator

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import PAIR
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.jobs.loading import chunks, gathered, held
from jaxnor.model.interface import Items, OutfitModel
from jaxnor.pretrained import reading
from jaxnor.pretrained.features import FITTED_ON, BackboneFeatures, ReadPixels
from jaxnor.pretrained.item_features import ItemFeatures, descriptions
from jaxnor.runtime.chunks import padded
from jaxnor.scoring.scorer import Scorer
from jaxnor.training.resident import Resident


def kinds_of(model: OutfitModel | type[OutfitModel], dataset: Dataset) -> tuple[str, ...]:
    """The kinds that a model numbers."""
    return dataset.items.kinds.names if model.whole_outfits else PAIR


def _reader(dataset: Dataset, numbers: np.ndarray) -> tuple[list[str], ReadPixels]:
    hashes = [dataset.hashes[number] for number in numbers]
    return hashes, lambda positions: dataset.store.pixels([hashes[at] for at in positions])


def fit_projection(model: OutfitModel, backbone: BackboneFeatures, dataset: Dataset) -> None:
    """Fits the backbone's projection to a sample of the items that are in a training outfit.

    A set model has more kinds to cover. Where its training outfits hold too few items, it samples
    the whole catalogue's pictures, so its untrained score does not shift as the first outfits come.
    """
    sample = np.argsort(dataset.hashes[: dataset.trained])[: FITTED_ON * (1 + model.whole_outfits)]
    if model.whole_outfits and len(sample) < 2 * FITTED_ON:
        sample = np.argsort(dataset.hashes)[: 4 * FITTED_ON]
    frozen = backbone.plain if backbone.spec.tuned_blocks else backbone
    parts = (frozen.raw(*_reader(dataset, x)) for x in chunks(sample, "features"))
    backbone.fit(raw := gathered(parts, len(sample)))
    if model.whole_outfits:
        kinds = dataset.items.kinds.numbers[sample]
        ItemFeatures(model, backbone).fit(raw, kinds, descriptions(dataset.items, sample.tolist()))


def summaries(backbone: BackboneFeatures, dataset: Dataset) -> np.ndarray:
    """The backbone's own vector for every item."""
    reading.read(backbone, dataset.items.paths)
    return backbone.cache.get(dataset.hashes)["summary"]


class ItemInputs:
    """Reads the inputs of a dataset's items by number."""

    def __init__(
        self, model: OutfitModel, backbone: BackboneFeatures | None, dataset: Dataset
    ) -> None:
        self._backbone, self._dataset = backbone, dataset
        self._features, self._popularity = ItemFeatures(model, backbone), dataset.popularity
        self.kinds = dataset.items.kinds.among(kinds_of(model, dataset))

    def __call__(self, numbers: np.ndarray) -> Arrays:
        """A row for each number."""
        seen = self._features.of_pictures(*_reader(self._dataset, numbers))
        reads_text = self._features.model.spec.text
        texts = descriptions(self._dataset.items, numbers.tolist()) if reads_text else []
        inputs = self._features.completed(seen, self.kinds[numbers], texts)
        return inputs | {"popularity": self._popularity[numbers]}

    def resident(self, numbers: np.ndarray, budget: int | None) -> Resident:
        """These items' inputs, if they fit in `budget` bytes on each device."""

        def read(rows: np.ndarray) -> Iterator[Arrays]:
            return map(self, chunks(numbers[rows], "loading"))

        return held(read, len(numbers), self(numbers[:1]), budget)

    def embed(self, scorer: Scorer, numbers: np.ndarray) -> Items:
        """These items as the scorer's weights read them."""

        def part(chunk: np.ndarray) -> Arrays:
            rows = self(chunk), chunk, self.kinds[chunk]
            return scorer.embed(*padded(rows, -(-len(chunk) // 64) * 64))._asdict()

        whole = gathered(map(part, chunks(numbers, "encoding")), len(numbers))
        return Items._make(whole.values())
