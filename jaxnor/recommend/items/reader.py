"""Reading pictures that a run has not seen, into the features that it scores."""

import dataclasses
import functools
import logging
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa
from tqdm import tqdm

from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.catalogue.kinds import USUAL, Kinds, shown_order, with_article
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.data_pipeline.photos.cut_outs import is_cut_out
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.model.interface import Items
from jaxnor.pretrained import embedded, reading
from jaxnor.pretrained.features import CHUNK
from jaxnor.pretrained.item_features import description, descriptions
from jaxnor.recommend.items.cut_outs import CutOutReader
from jaxnor.recommend.items.pieces import Piece
from jaxnor.recommend.items.recognition import UnsuitablePhotoError, recognised
from jaxnor.scoring.scorer import Scorer
from jaxnor.storage import segments
from jaxnor.storage.index import Index
from jaxnor.storage.trained import Trained

REMEMBERED = 64  # Photos whose features are kept, as a page asks about each several times.

log = logging.getLogger("jaxnor")


@dataclasses.dataclass(frozen=True)
class Photo:
    """A decoded picture at the run's size. Those of one file are equal."""

    hash: str
    pixels: np.ndarray = dataclasses.field(compare=False)
    is_cut_out: bool = False  # Of a worn garment. See `pretrained/studio.py`.


class ItemReader:
    """An item with the id, kind and picture of one of the run's `items` keeps what it learned."""

    def __init__(self, trained: Trained, scorer: Scorer, items: Index, picture_size: int) -> None:
        self.trained = trained
        self._scorer = scorer
        self.items = items
        self._resize = (
            trained.backbone.resize if trained.backbone else pictures.Resize(picture_size)
        )
        self._cut_outs = CutOutReader(trained.features, items)
        self._remembered = functools.lru_cache(REMEMBERED)(self._read_photo)
        # Those that a photo may be of: what the shop does not sell is still a piece to build on.
        self.kinds = trained.model.slots or tuple(dict.fromkeys((*trained.kinds, *USUAL)))

    def decode(self, content: bytes) -> Photo:
        """Uses no device, so any thread may call it."""
        decoded = self._resize(content)
        return Photo(decoded.hash, decoded.pixels, is_cut_out(content))

    def piece(self, photo: Photo, kind: str | None, name: str, *, trusted: bool = False) -> Piece:
        """A photo as an item. Its kind is told or checked, if the model keeps what that takes."""
        try:
            return self._remembered(photo, kind, trusted)._replace(id=name)
        except UnsuitablePhotoError as error:
            raise InputError(f"{name} {error}") from None

    def _read_photo(self, photo: Photo, kind: str | None, trusted: bool) -> Piece:
        seen = self.trained.features.of_pixels(photo.pixels[None])
        attributes: dict[str, str] = {}
        if photo.is_cut_out and kind:  # Its kind is the parser's, who saw the whole person.
            seen, attributes = self._cut_outs(seen, kind)
        elif not (self.trained.model.reads_regions or (kind and trusted)):
            kind, attributes = recognised(self.trained, self.items, photo.pixels, seen, kind)
        if kind is None:
            kinds = " or ".join(map(with_article, sorted(self.trained.kinds, key=shown_order)))
            raise UnsuitablePhotoError(f"may be {kinds}. This run cannot tell; say which")
        features = self._embed(seen, Kinds.of([kind]), [""])
        return Piece("", kind, features, attributes, is_photo=True, pixels=photo.pixels)

    def _embed(self, seen: Arrays, kinds: Kinds, titles: Sequence[str]) -> Items:
        """As items in no training outfit."""
        numbers = kinds.among(self.trained.kinds)
        inputs = self.trained.features.completed(seen, numbers, titles)
        inputs["popularity"] = np.zeros(len(kinds), np.int32)
        rows = np.full(len(kinds), self.trained.model.spec.items)
        return self._scorer.embed(inputs, rows, numbers)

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

    def _reads_alike(self, one: Mapping[str, str], other: Mapping[str, str]) -> bool:
        """Whether the model sees no difference between two sets of attributes."""
        return not self.trained.model.spec.text or description(one) == description(other)

    def index(self, table: ItemTable) -> Index:
        """The table's items, in memory."""
        return Index(list(self.segments(table)))

    def segments(
        self,
        table: ItemTable,
        skipped: list[str] | None = None,
        were: Mapping[str, str] | None = None,
    ) -> Iterator[pa.Table]:
        """The table's items. Unusable pictures are an error, or are listed in `skipped`.

        Where its files only stand in for pictures that are gone, `were` has those pictures' hashes.
        """
        problems = [] if skipped is None else skipped
        unchanged = self._unchanged(table, were)
        new = table.select(number for number in range(len(table)) if number not in unchanged)
        self.trained.features.read_titles(new)
        backbone = self.trained.backbone
        stream = reading.each_file(backbone, new.paths, self._resize)
        if backbone and embedded.applies(backbone, new):
            stream = reading.each_cached(backbone, embedded.EmbeddedItems(backbone, new))
        parts = []
        size = min(CHUNK, segments.ROWS)
        starts = range(0, len(table), size)
        for start in tqdm(starts, "encoding", unit=" items", unit_scale=size, delay=3, leave=False):
            numbers = range(start, min(start + size, len(table)))
            files = {}
            for number in (n for n in numbers if n not in unchanged):
                if isinstance(file := next(stream), str):
                    problems.append(f"{table.paths[number]} (id {table.ids[number]}): {file}")
                else:
                    files[number] = file
            usable = [n for n in numbers if n in unchanged or n in files]
            if usable and (skipped is not None or not problems):
                parts.append(self._segment(table, usable, unchanged, files))
            if len(parts) == segments.ROWS // size:
                yield pa.concat_tables(parts).combine_chunks()
                parts = []
        if skipped is None and problems:
            raise InputError(f"{len(problems):,} picture(s) cannot be used:{listing(problems)}")
        if parts:
            yield pa.concat_tables(parts).combine_chunks()

    def _unchanged(self, table: ItemTable, were: Mapping[str, str] | None) -> dict[int, int]:
        """For each item that is one of the run's own, unchanged: its number there."""
        items = self.items
        alike = []
        for number, name in enumerate(table.ids):
            at = items.numbers.get(name)
            if at is None or items.kinds[at] != table.kinds[number]:
                continue
            if self._reads_alike(items.attributes_of(at), table.attributes_of(number)):
                alike.append((number, at))
        if were:
            return {number: at for number, at in alike if were[table.ids[number]] == items.hash(at)}
        same = table.select(number for number, _ in alike)
        hashes, _ = embedded.hashes(self.trained.backbone, same, default_cache())
        return dict(alike[n] for n, digest in hashes.items() if digest == items.hash(alike[n][1]))

    def _segment(
        self,
        table: ItemTable,
        numbers: Sequence[int],
        unchanged: Mapping[int, int],
        files: Mapping[int, reading.Read],
    ) -> pa.Table:
        items = self.items
        features = items.items(np.array([unchanged.get(number, 0) for number in numbers]))
        if read := list(files.values()):
            seen = {name: np.stack([x.inputs[name] for x in read]) for name in read[0].inputs}
            if not self.trained.backbone:
                seen = self.trained.features.of_pixels(seen["pixels"])
            new = self._embed(seen, table.kinds.select(list(files)), descriptions(table, files))
            for whole, part in zip(features, new, strict=True):
                np.asarray(whole)[[number in files for number in numbers]] = part
        hashes = [files[n].hash if n in files else items.hash(unchanged[n]) for n in numbers]
        thumbnails = [
            files[n].thumbnail if n in files else items.thumbnail(unchanged[n]) for n in numbers
        ]
        return segments.build(table.select(numbers), hashes, thumbnails, features)
