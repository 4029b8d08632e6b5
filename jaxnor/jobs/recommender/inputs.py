"""What a model reads of each item of a prepared catalogue, held on the devices or streamed."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.jobs.loading import chunks, gathered, held
from jaxnor.model.backbone import GRID, REGION_WIDTH
from jaxnor.model.interface import Items, OutfitModel
from jaxnor.pretrained.features import FITTED_ON, BackboneFeatures, ReadPixels
from jaxnor.pretrained.item_features import ItemFeatures, descriptions
from jaxnor.runtime.chunks import padded
from jaxnor.scoring.scorer import Scorer
from jaxnor.training.resident import Resident


def kinds_of(model: OutfitModel | type[OutfitModel], dataset: Dataset) -> tuple[str, ...]:
    """The kinds that a model numbers."""
    return tuple(sorted(model.slots)) or dataset.items.kinds.names


def _reader(dataset: Dataset, numbers: np.ndarray) -> tuple[list[str], ReadPixels]:
    hashes = [dataset.hashes[number] for number in numbers]
    return hashes, lambda positions: dataset.store.pixels([hashes[at] for at in positions])


def fit_projection(model: OutfitModel, backbone: BackboneFeatures, dataset: Dataset) -> Arrays:
    """Fits the backbone's projection to a sample of the items that are in a training outfit.

    A model that reads "taste" has more kinds to cover. Where its training outfits hold too few
    items, it samples all pictures, so its untrained score does not shift as the first outfits come.
    """
    fits_taste = not model.reads_regions
    sample = np.argsort(dataset.hashes[: dataset.trained])[: FITTED_ON * (1 + fits_taste)]
    if fits_taste and len(sample) < 2 * FITTED_ON:
        sample = np.argsort(dataset.hashes)[: 4 * FITTED_ON]
    frozen = backbone.plain if backbone.spec.tuned_blocks and not fits_taste else backbone
    parts = (frozen.raw(*_reader(dataset, x)) for x in chunks(sample, "features"))
    backbone.fit(raw := gathered(parts, len(sample)))
    if fits_taste:
        kinds = dataset.items.kinds
        titles = descriptions(dataset.items, sample.tolist())
        ItemFeatures(model, backbone).fit(raw, kinds.numbers[sample], kinds.names, titles)
    return backbone.projection


@dataclasses.dataclass
class ItemInputs:
    """Reads the inputs of a dataset's items by number."""

    model: OutfitModel
    backbone: BackboneFeatures | None
    dataset: Dataset

    def __post_init__(self) -> None:
        self._features = ItemFeatures(self.model, self.backbone)
        self._popularity = self.dataset.popularity
        self.kinds = self.dataset.items.kinds.among(kinds_of(self.model, self.dataset))

    def __call__(self, numbers: np.ndarray) -> Arrays:
        """A row for each number."""
        seen = self._features.of_pictures(*_reader(self.dataset, numbers))
        texts = descriptions(self.dataset.items, numbers.tolist()) if self.model.spec.text else []
        inputs = self._features.completed(seen, self.kinds[numbers], texts)
        return inputs | {"popularity": self._popularity[numbers]}

    def example(self, count: int) -> Arrays:
        """Rows of the shapes that the model itself reads, which is after any tuned blocks."""
        inputs = self(np.zeros(count, int))
        if (tuned := self.model.spec.tuned) and self.model.reads_regions:
            inputs["summary"] = np.zeros((count, tuned.summary_width), np.float32)
            inputs["regions"] = np.zeros((count, GRID**2, REGION_WIDTH), np.float32)
        return inputs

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
