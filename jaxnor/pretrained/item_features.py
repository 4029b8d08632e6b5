"""All that a model reads of an item: its picture's features and, if it reads no regions, more."""

import dataclasses
import functools
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np

from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.model.interface import Items, OutfitModel
from jaxnor.model.set_model import TASTE_WIDTH
from jaxnor.pretrained import taste
from jaxnor.pretrained.features import BackboneFeatures, ReadPixels
from jaxnor.pretrained.tagging import KINDS, Tagger
from jaxnor.pretrained.text import TextFeatures

DESCRIBED = ("title", "gender", "colour", "color", "pattern", "material", "type", "category")
_TEXT_MEAN = "text.mean"  # In the backbone's projection.
_SEEN = ("summary", "colours")


def description(attributes: Mapping[str, str]) -> str:
    """The text that a model with `model.text` reads of an item."""
    return _joined(attributes.get(name, "") for name in DESCRIBED)


def descriptions(items: ItemTable, numbers: Iterable[int]) -> list[str]:
    """The same for some of a table's items."""
    columns = [items.attributes[name] for name in DESCRIBED if name in items.attributes]
    return [_joined(cells[number] for cells in columns) for number in numbers]


def _joined(cells: Iterable[str]) -> str:
    """SigLIP's tokenizer deletes a bar, and would read "black|white" as one word."""
    return ", ".join(filter(None, cells)).replace("|", " ")


@dataclasses.dataclass(frozen=True)
class ItemFeatures:
    """Inputs are made in two steps, as a photo's kind may have to be told from the first."""

    model: OutfitModel
    backbone: BackboneFeatures | None

    @functools.cached_property
    def text(self) -> TextFeatures | None:
        """The backbone's text tower, if it has one and the model keeps what it compares with."""
        keeps_summary = not self.model.reads_regions
        return TextFeatures.of(self.backbone) if self.backbone and keeps_summary else None

    @functools.cached_property
    def _tagger(self) -> Tagger | None:
        return Tagger(self.text) if self.text else None

    def tagger_of(self, kinds: Collection[str]) -> Tagger | None:
        """What names a picture's kind, type, colour and pattern, if it knows these kinds."""
        return self._tagger if set(kinds) <= set(KINDS) else None

    def of_pixels(self, pixels: np.ndarray) -> Arrays:
        """The first step."""
        if self.backbone:
            return self.backbone.projected(self.backbone.of_pixels(pixels))
        return {"pictures": pixels} if self._reads_pixels else {}

    def of_pictures(self, hashes: Sequence[str], read: ReadPixels) -> Arrays:
        """The same through the cache. Only the pixels that are needed are read."""
        if self.backbone:
            return self.backbone.projected(self.backbone.raw(hashes, read))
        return {"pictures": read(range(len(hashes)))} if self._reads_pixels else {}

    @property
    def _reads_pixels(self) -> bool:
        return self.model.reads == "pictures" and self.model.spec.pictures

    def completed(self, inputs: Arrays, kinds: np.ndarray, titles: Sequence[str]) -> Arrays:
        """The second step. `kinds` is by the model's numbers."""
        if self.model.reads_regions or not self.backbone:
            return inputs
        fitted = self.backbone.projection
        vectors = taste.vectors(fitted, self.raw(inputs), kinds)
        more = {"taste": np.pad(vectors, ((0, 0), (0, TASTE_WIDTH - vectors.shape[1])))}
        if self.model.spec.text:
            mean = fitted[_TEXT_MEAN]
            has_text = np.array([bool(text) for text in titles])
            more["text"] = np.zeros((len(kinds), len(mean)), np.float32)
            texts = self._titles().titles(list(filter(None, titles)))
            more["text"][has_text] = (texts - mean) * len(mean) ** 0.5
        return inputs | {name: x.astype(np.float16) for name, x in more.items()}

    def fit(
        self, sample: Arrays, kinds: np.ndarray, names: Sequence[str], titles: Sequence[str]
    ) -> None:
        """Adds what the second step needs to the backbone's projection. `sample` is raw.

        `names` are those of the kinds' numbers.
        """
        assert self.backbone
        self.backbone.projection |= taste.fit(sample, kinds, names, self.text)
        if self.model.spec.text:
            if not any(titles):
                raise InputError(f"model.text needs one of the attributes {', '.join(DESCRIBED)}")
            texts = self._titles().titles(list(filter(None, titles)))
            self.backbone.projection[_TEXT_MEAN] = texts.mean(axis=0)

    def read_titles(self, items: ItemTable, *, together: bool = False) -> None:
        """If the model reads text, computes all of it in one pass, for the second step to find."""
        if self.model.spec.text:
            texts = list(filter(None, descriptions(items, range(len(items)))))
            self._titles().read_titles(texts, together=together)

    def _titles(self) -> TextFeatures:
        if self.text is None:
            raise InputError("model.text needs a backbone with a text tower, such as SigLIP")
        return self.text

    def raw(self, features: Arrays | Items) -> Arrays:
        """A set model's inputs, or its stored items, as the backbone gave them."""
        assert self.backbone
        fitted = self.backbone.projection
        if isinstance(features, Items):
            parts = np.hsplit(np.asarray(features.regions)[:, 0], [len(fitted["summary.bias"])])
            features = dict(zip(_SEEN, parts, strict=True))
        raw = {name: features[name].astype(np.float32) for name in _SEEN}
        for name, x in raw.items():
            x -= fitted[f"{name}.bias"]
            x /= np.diag(fitted[f"{name}.kernel"]).copy()  # Its entries lie far apart.
        return raw
