"""Reading pictures that a run has not seen, into the features that it scores."""

import dataclasses
import logging
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.data_pipeline.stores.file_hashes import hash_files
from jaxnor.model.interface import Items
from jaxnor.pretrained import reading
from jaxnor.pretrained.features import CHUNK
from jaxnor.pretrained.item_features import description, descriptions
from jaxnor.recommend.pieces import Piece, stacked
from jaxnor.recommend.recognition import recognised
from jaxnor.scoring.scorer import Scorer
from jaxnor.storage import segments
from jaxnor.storage.index import Index
from jaxnor.storage.trained import Trained

log = logging.getLogger("jaxnor")


class Photo(NamedTuple):
    """A decoded picture at the run's size."""

    hash: str
    pixels: np.ndarray
    name: str = "photo"  # What answers call it.
    trusted: bool = False  # A kind stated for it is not checked.


@dataclasses.dataclass(frozen=True)
class ItemReader:
    """`own` is the run's items. One with the same id, kind and picture keeps its latent factors."""

    trained: Trained
    scorer: Scorer
    own: Index
    picture_size: int

    def decode(self, content: bytes) -> Photo:
        """Uses no device, so any thread may call it."""
        decoded = self._resize(content)
        return Photo(decoded.hash, decoded.pixels)

    @property
    def _resize(self) -> pictures.Resize:
        backbone = self.trained.backbone
        return backbone.resize if backbone else pictures.Resize(self.picture_size)

    def piece(self, photo: Photo, kind: str | None) -> Piece:
        """A photo as an item. A pair model takes its kind on trust; a set model looks."""
        seen = self.trained.features.of_pixels(photo.pixels[None])
        attributes: dict[str, str] = {}
        if self.trained.model.whole_outfits and not (kind and photo.trusted):
            kind, attributes = recognised(
                self.trained, self.own, photo.pixels, seen, photo.name, kind
            )
        if kind is None:
            raise InputError(f"is {photo.name} a top or a bottom? This run cannot tell; say which")
        features = self._embed(seen, Kinds.of([kind]), [""])
        return Piece(photo.name, kind, features, attributes, is_photo=True)

    def _embed(self, seen: Arrays, kinds: Kinds, titles: Sequence[str]) -> Items:
        """As items in no training outfit."""
        numbers, count = kinds.among(self.trained.kinds), len(kinds)
        inputs = self.trained.features.completed(seen, numbers, titles)
        inputs["popularity"] = np.zeros(count, np.int32)
        return self.scorer.embed(inputs, np.full(count, self.trained.model.spec.items), numbers)

    def of_known_kinds(self, table: ItemTable) -> ItemTable:
        """Without the items of kinds that the run does not know, which a warning counts."""
        known = table.kinds.are(*self.trained.kinds)
        if known.all():
            return table
        others = ", ".join(name for name in table.kinds.names if name not in self.trained.kinds)
        message = f"the run knows no kind {others}; its kinds are {', '.join(self.trained.kinds)}"
        if not known.any():
            raise InputError(message)
        log.warning("%d items are left out: %s.", (~known).sum(), message)
        return table.select(np.flatnonzero(known))

    def reads_alike(self, one: Mapping[str, str], other: Mapping[str, str]) -> bool:
        """Whether the model sees no difference between two sets of attributes."""
        return not self.trained.model.spec.text or description(one) == description(other)

    def segments(self, table: ItemTable, skipped: list[str] | None = None) -> Iterator[pa.Table]:
        """The table's items. Unusable pictures are an error, or are listed in `skipped`."""
        problems = [] if skipped is None else skipped
        own, hashes = self._trained_as(table)
        new = table.select(number for number in range(len(table)) if number not in own)
        self.trained.features.read_titles(new)
        stream = reading.each_file(self.trained.backbone, new.paths, self._resize)
        with tqdm(desc="encoding", total=len(table), unit=" items", delay=3, leave=False) as bar:
            for start in range(0, len(table), segments.ROWS):
                stop = min(start + segments.ROWS, len(table))
                kept: list[int] = []
                files: list[tuple[str, bytes]] = []
                parts = []
                for first in range(start, stop, CHUNK):
                    numbers = range(first, min(first + CHUNK, stop))
                    read = self._next(stream, table, [n for n in numbers if n not in own], problems)
                    usable = [number for number in numbers if number in own or number in read]
                    if usable and not (skipped is None and problems):
                        kept += usable
                        files += [
                            read[n][:2]
                            if n in read
                            else self._file(table.paths[n], own[n], hashes[n])
                            for n in usable
                        ]
                        parts.append(self._features(table, usable, own, read))
                    bar.update(len(numbers))
                if kept:
                    digests, thumbnails = zip(*files, strict=True)
                    yield segments.build(table.select(kept), digests, thumbnails, stacked(parts))
        if skipped is None and problems:
            raise InputError(f"{len(problems):,} picture(s) cannot be used:{listing(problems)}")

    def _trained_as(self, table: ItemTable) -> tuple[dict[int, int], dict[int, str]]:
        """For each item that is one of the run's own, unchanged: its number there, and its hash."""
        own, alike = self.own, {}
        for number, name in enumerate(table.ids):
            at = own.numbers.get(name)
            if at is None or own.kinds[at] != table.kinds[number]:
                continue
            if self.reads_alike(own.attributes_of(at), table.attributes_of(number)):
                alike[number] = at
        numbers = list(alike)
        found, _ = hash_files([table.paths[number] for number in numbers], default_cache())
        hashes = {
            numbers[place]: digest
            for place, digest in found.items()
            if pictures.file_hash(digest) == pictures.file_hash(own.hash(alike[numbers[place]]))
        }
        return {number: alike[number] for number in hashes}, hashes

    def _file(self, path: Path, at: int, digest: str) -> tuple[str, bytes]:
        """An own item's hash and thumbnail. That is made again if it had unconverted colours."""
        if digest == self.own.hash(at):
            return digest, self.own.thumbnail(at)
        return digest, self._resize(pictures.read_again(path, digest)).thumbnail

    def _next(
        self,
        stream: Iterator[reading.Read | str],
        table: ItemTable,
        numbers: Sequence[int],
        problems: list[str],
    ) -> dict[int, reading.Read]:
        """Takes these items' files from the stream. Those that cannot be used join `problems`."""
        read = {}
        for number, file in zip(numbers, stream, strict=False):
            if isinstance(file, str):
                problems.append(f"{table.paths[number]} (id {table.ids[number]}): {file}")
            else:
                read[number] = file
        return read

    def _features(
        self,
        table: ItemTable,
        numbers: Sequence[int],
        own: Mapping[int, int],
        read: Mapping[int, reading.Read],
    ) -> Items:
        features = self.own.items(np.array([own.get(number, 0) for number in numbers]))
        if read:
            files = list(read.values())
            seen = {name: np.stack([x.inputs[name] for x in files]) for name in files[0].inputs}
            if not self.trained.backbone:
                seen = self.trained.features.of_pixels(seen["pixels"])
            new = self._embed(seen, table.kinds.select(list(read)), descriptions(table, read))
            for whole, part in zip(features, new, strict=True):
                np.asarray(whole)[[number in read for number in numbers]] = part
        return features
