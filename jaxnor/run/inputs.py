"""What a model reads of each item of a prepared catalogue, held on the devices or streamed."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from tqdm import tqdm

from jaxnor.data_pipeline.dataset import Dataset
from jaxnor.data_pipeline.feature_cache import Arrays
from jaxnor.model.interface import Items, OutfitModel
from jaxnor.pretrained.features import FITTED_ON, BackboneFeatures, ReadPixels, pictures_at_once
from jaxnor.recommend.scorer import Scorer, padded
from jaxnor.training import hosts, resident
from jaxnor.training.hardware import memory_for_inputs
from jaxnor.training.resident import Resident

CHUNK = 256  # Items read at a time. Also the most that a killed feature computation loses.


def picture_inputs(
    model: OutfitModel,
    backbone: BackboneFeatures | None,
    hashes: Sequence[str],
    read: ReadPixels,
    *,
    keep: bool = True,
) -> Arrays:
    """The inputs that come from pictures, for a model of any kind."""
    if backbone:
        return backbone(hashes, read, keep=keep)
    if model.reads == "pictures" and model.spec.pictures:
        return {"pictures": read(range(len(hashes)))}
    return {}


def chunks(
    numbers: np.ndarray, doing: str, size: int = CHUNK, *, slow: bool = False
) -> Iterator[np.ndarray]:
    """Some numbers at a time, with a progress bar if that takes long; at once if it is `slow`."""
    delay = 0 if slow else 3
    with tqdm(desc=doing, total=len(numbers), unit=" items", delay=delay, leave=False) as bar:
        for start in range(0, len(numbers), size):
            yield numbers[start : start + size]
            bar.update(min(size, len(numbers) - start))


def gathered(parts: Iterator[Arrays], rows: int) -> Arrays:
    """The first rows of the parts joined, without holding them twice."""
    whole: Arrays = {}
    start = 0
    for part in parts:
        for name, x in part.items():
            if name not in whole:
                whole[name] = np.empty((rows, *x.shape[1:]), x.dtype)
            whole[name][start : start + len(x)] = x[: rows - start]
        start += max(map(len, part.values()))
    return whole


def held(
    read: Callable[[np.ndarray], Iterator[Arrays]],
    count: int,
    example: Arrays,
    budget: int | None,
    *,
    cached: bool,
) -> Resident:
    """Puts `count` rows like `example` on the devices, or none if they do not fit.

    Rows that are `cached` are read in either case, so that the input threads never compute them.
    """
    budget = memory_for_inputs() if budget is None else budget
    spread = resident.spread_for(count, sum(x.nbytes for x in example.values()), budget)
    with hosts.together():  # A host with a cold cache can take hours longer than the others.
        if spread:
            return resident.load(lambda rows: gathered(read(rows), len(rows)), count, spread)
        for _ in read(np.arange(count)) if cached else ():
            pass
        return Resident()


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
