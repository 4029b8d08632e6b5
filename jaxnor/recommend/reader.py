"""Reading pictures that a run has not seen, into the features that it scores."""

import concurrent.futures
import dataclasses
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.model.interface import Items
from jaxnor.pretrained.features import CHUNK
from jaxnor.pretrained.item_features import description
from jaxnor.recommend.pieces import Piece
from jaxnor.recommend.recognition import recognised
from jaxnor.scoring.scorer import Scorer
from jaxnor.storage import segments
from jaxnor.storage.index import Index
from jaxnor.storage.trained import Trained

MOST_CACHED = 20_000  # A larger set's raw backbone features, 75 kB each, stay out of the cache.

log = logging.getLogger("jaxnor")


class Photo(NamedTuple):
    """A decoded picture at the run's size."""

    hash: str
    pixels: np.ndarray
    thumbnail: bytes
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
        picture = pictures.decode(content)
        pixels = pictures.to_pixels(picture, self.picture_size)
        return Photo(pictures.content_hash(content), pixels, pictures.thumbnail(picture))

    def piece(self, photo: Photo, kind: str | None) -> Piece:
        """A photo as an item. A pair model takes its kind on trust; a set model looks."""
        seen, attributes = self._of_pictures([photo], keep=False), dict[str, str]()
        if self.trained.model.whole_outfits and not (kind and photo.trusted):
            kind, attributes = recognised(self.trained, self.own, seen, photo.name, kind)
        if kind is None:
            raise InputError(f"is {photo.name} a top or a bottom? This run cannot tell; say which")
        features = self._embed(seen, Kinds.of([kind]), [""])
        return Piece(photo.name, kind, features, attributes, is_photo=True)

    def _of_pictures(self, photos: Sequence[Photo], *, keep: bool) -> Arrays:
        return self.trained.features.of_pictures(
            [photo.hash for photo in photos],
            lambda positions: np.stack([photos[at].pixels for at in positions]),
            keep=keep,
        )

    def _embed(self, seen: Arrays, kinds: Kinds, descriptions: Sequence[str]) -> Items:
        """As items in no training outfit."""
        numbers, count = kinds.among(self.trained.kinds), len(kinds)
        inputs = self.trained.features.completed(seen, numbers, descriptions)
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
        with tqdm(desc="reading", total=len(table), unit=" items", delay=3) as bar:
            for start in range(0, len(table), segments.ROWS):
                kept: list[int] = []
                photos, parts = [], []
                stop = min(start + segments.ROWS, len(table))
                for first in range(start, stop, CHUNK):
                    numbers = range(first, min(first + CHUNK, stop))
                    decoded = self._decode_all(table, numbers, problems)
                    if decoded and not (skipped is None and problems):
                        parts.append(self._features(table, decoded))
                        kept += decoded
                        photos += [(photo.hash, photo.thumbnail) for photo in decoded.values()]
                    bar.update(len(numbers))
                if kept:
                    features = Items(*map(np.concatenate, zip(*parts, strict=True)))  # type: ignore[arg-type]
                    hashes, thumbnails = zip(*photos, strict=True)
                    yield segments.build(table.select(kept), hashes, thumbnails, features)
        if skipped is None and problems:
            raise InputError(f"{len(problems):,} picture(s) cannot be used:{listing(problems)}")

    def _decode_all(
        self, table: ItemTable, numbers: range, problems: list[str]
    ) -> dict[int, Photo]:
        def attempt(number: int) -> Photo | str:
            try:
                return self.decode(pictures.read_bytes(table.paths[number]))
            except InputError as error:
                return f"{table.paths[number]} (id {table.ids[number]}): {error}"

        with concurrent.futures.ThreadPoolExecutor() as pool:
            attempts = dict(zip(numbers, pool.map(attempt, numbers), strict=True))
        problems += [result for result in attempts.values() if isinstance(result, str)]
        return {number: result for number, result in attempts.items() if isinstance(result, Photo)}

    def _features(self, table: ItemTable, photos: dict[int, Photo]) -> Items:
        def trained_as(number: int) -> int:
            at = self.own.numbers.get(table.ids[number], -1)
            same = at >= 0 and self.own.kinds[at] == table.kinds[number]
            same = same and self.reads_alike(
                self.own.attributes_of(at), table.attributes_of(number)
            )
            file = pictures.file_hash(photos[number].hash)
            return at if same and pictures.file_hash(self.own.hash(at)) == file else -1

        numbers = np.array(list(photos))
        own = np.array([trained_as(number) for number in photos])
        features = self.own.items(np.maximum(own, 0))
        if (new := own < 0).any():
            fresh = [photos[number] for number in numbers[new]]
            seen = self._of_pictures(fresh, keep=len(table) <= MOST_CACHED)
            texts = [description(table.attributes_of(number)) for number in numbers[new]]
            read = self._embed(seen, table.kinds.select(numbers[new]), texts)
            for whole, part in zip(features, read, strict=True):
                np.asarray(whole)[new] = part
        return features
