"""Items whose features come from a catalogue's embeddings, in place of their pictures.

A file that `jaxnor embed` wrote names its backbone, which then still reads photos and words. Any
other stands for a backbone that has no weights.
"""

import dataclasses
import functools
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxnor.data_pipeline.catalogue import embeddings
from jaxnor.data_pipeline.catalogue.embeddings import MAIN, Embeddings
from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.data_pipeline.stores.file_hashes import hash_files
from jaxnor.data_pipeline.stores.picture_files import PictureFiles, PixelBatch
from jaxnor.model import colours
from jaxnor.model.backbone import BackboneSpec
from jaxnor.pretrained import reading
from jaxnor.pretrained.features import GIVEN, BackboneFeatures
from jaxnor.pretrained.recipe import Recipe

BINS = colours.LEVELS**3
SIDE = 224  # At which pictures are decoded, for their thumbnails alone.


def made_by(backbone: BackboneFeatures) -> dict[str, Any] | None:
    """What a file of its features records of it."""
    if backbone.is_given:
        return None
    spec = dataclasses.asdict(backbone.spec)
    made = {"features": dataclasses.asdict(backbone.recipe), "summary_only": backbone.summary_only}
    return {"name": backbone.name, "sha256": backbone.digest, "spec": spec} | made


def backbone_of(
    found: Embeddings, dtype: str, cache_dir: Path, *, summary_only: bool
) -> BackboneFeatures:
    """The one that a run on these embeddings has."""
    made = found.made_by or {}
    shapes = {name: x.shape[1] for name, x in found.arrays.items()}
    if made.get("summary_only") == summary_only and "colours" in shapes:
        spec = BackboneSpec(**made["spec"] | {"dtype": dtype})
        if spec.summary_width == shapes[MAIN] and (summary_only or "regions" in shapes):
            recipe = Recipe.recorded(made)
            return BackboneFeatures(
                made["name"], spec, made["sha256"], {}, cache_dir, recipe, summary_only
            )
    spec = BackboneSpec(GIVEN, shapes[MAIN], 0, 0, 0, 0, SIDE, dtype)
    digest = hashlib.sha256(ascii((made.get("sha256"), shapes)).encode()).hexdigest()
    return BackboneFeatures("", spec, digest, {}, cache_dir, Recipe(reduced=True), summary_only)


def _rows(backbone: BackboneFeatures | None, table: ItemTable) -> dict[int, tuple[Embeddings, int]]:
    """By number, the file and the row of each item that has features like this backbone's."""

    @functools.cache
    def suiting(path: Path | None) -> Embeddings | None:
        if not (path and backbone and path.is_file()) or backbone.spec.tuned_blocks:
            return None
        found = embeddings.read(path)
        how = backbone.spec.dtype, backbone.cache_dir
        its = backbone_of(found, *how, summary_only=backbone.summary_only)
        alike = [(x.digest, x.recipe, x.spec.picture_size) for x in (its, backbone)]
        return found if alike[0] == alike[1] else None

    return {
        number: (found, found.numbers[table.ids[number]])
        for number, path in enumerate(table.embeddings)
        if (found := suiting(path)) and table.ids[number] in found.numbers
    }


def applies(backbone: BackboneFeatures | None, table: ItemTable) -> bool:
    """Whether the table's items are to be read as `EmbeddedItems`."""
    return bool(backbone and (backbone.is_given or _rows(backbone, table)))


def hashes(
    backbone: BackboneFeatures | None, table: ItemTable, cache_dir: Path
) -> tuple[dict[int, str], dict[int, str]]:
    """As `hash_files` of its pictures, with an embedding's key wherever one takes their place."""
    rows = _rows(backbone, table)
    rest = [number for number in range(len(table)) if number not in rows]
    found, problems = hash_files([table.paths[number] for number in rest], cache_dir)
    keys = {number: its.key(row) for number, (its, row) in rows.items()}
    return keys | {rest[n]: x for n, x in found.items()}, {rest[n]: x for n, x in problems.items()}


def _features(backbone: BackboneFeatures, found: Embeddings, rows: Sequence[int]) -> Arrays:
    """As the backbone would give them. Without regions, the whole embedding is the one region."""
    arrays = {name: x[list(rows)] for name, x in found.arrays.items()}
    features = {"summary": arrays[MAIN]}
    if not backbone.summary_only:
        regions = arrays[MAIN] if backbone.is_given else arrays["regions"]
        features["regions"] = regions.reshape(len(rows), -1, backbone.spec.width)
    if not backbone.is_given:
        features = {name: x.astype(np.float16) for name, x in features.items()}
    histograms = arrays.get("colours", np.zeros((len(rows), BINS), np.float32))
    return features | {"colours": histograms.astype("float16" if backbone.summary_only else "f")}


class EmbeddedItems(PictureFiles):
    """Reads a table, after which `backbone.cache` has the features of every item in `hashes`.

    An item with an embedding shows its picture if it has one. One without needs its picture.
    """

    def __init__(self, backbone: BackboneFeatures, table: ItemTable) -> None:
        super().__init__(table.paths, backbone.resize, backbone.cache_dir)
        rows = _rows(backbone, table)
        rest = [number for number in range(len(table)) if number not in rows]
        self.problems = dict.fromkeys(rest, "it has no embedding like those that the run reads")
        if rest and not backbone.is_given:
            files = reading.read(backbone, [table.paths[number] for number in rest])
            self.hashes = {rest[at]: x for at, x in files.hashes.items()}
            self.problems = {rest[at]: x for at, x in files.problems.items()}
        self.hashes |= {number: its.key(row) for number, (its, row) in rows.items()}
        pictured = [number for number in self.hashes if table.paths[number].is_file()]
        paths = [table.paths[number] for number in pictured]
        self._shown = PictureFiles.checked(paths, backbone.resize, backbone.cache_dir)
        self._pictures = {self.hashes[pictured[at]]: x for at, x in self._shown.hashes.items()}
        for found in {id(its): its for its, _ in rows.values()}.values():
            new = {self.hashes[n]: row for n, (its, row) in rows.items() if its is found}
            if keys := backbone.cache.missing(new):
                backbone.cache.hold(keys, _features(backbone, found, [new[x] for x in keys]))

    def thumbnails(self, hashes: Sequence[str]) -> list[bytes]:
        """A blank one for an item with no picture."""
        known = {x: self._pictures[x] for x in hashes if x in self._pictures}
        files = self._shown.thumbnails(list(known.values())) if known else []
        found = dict(zip(known, files, strict=True))
        return [found.get(x, pictures.BLANK) for x in hashes]

    def pixels(self, hashes: Sequence[str]) -> PixelBatch:
        """Of items that have pictures."""
        if not set(hashes) <= self._pictures.keys():
            raise InputError("this method reads pictures, and some items have only an embedding")
        return self._shown.pixels([self._pictures[x] for x in hashes])
