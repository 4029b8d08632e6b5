"""Giving every item of a ledger the features of its picture and its text, by the run's model."""

import dataclasses
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.data_pipeline.files.pictures import BLANK
from jaxnor.pretrained import embedded
from jaxnor.pretrained.item_features import description
from jaxnor.recommend.items.reader import ItemReader
from jaxnor.storage.index import Index
from jaxnor.storage.ledger import Entry, Ledger, item_table


class Refresh:
    """What `held` lacks of a ledger's items.

    An item keeps the picture that it has in `held` or in an `earlier` index, unless it is among
    those just `given`. If that picture's file is gone, its thumbnail stands in.
    """

    def __init__(
        self,
        reader: ItemReader,
        ledger: Ledger,
        held: Index,
        earlier: Sequence[Index],
        given: set[str],
    ) -> None:
        self._reader = reader
        self._given = given
        self._indexes = [held, *earlier]
        self._hashes: dict[str, str] = {}
        for index in reversed(self._indexes):
            self._hashes |= zip(index.ids, index.hashes(), strict=True)
        known = [x for x in ledger.values() if x.listed and x.kind in reader.trained.kinds]
        wanted = [x for x in known if not x.removed or x.id in self._hashes]
        self.problems: list[str] = []
        self.unwanted = set(held.ids) - {entry.id for entry in wanted}
        self._outdated = self._outdated_in(held, wanted)
        again = [x for x in wanted if x.id in given and x.id in self._hashes]
        found, unreadable = self._hashed(again)
        self.problems += [_problem(entry, why) for entry, why in unreadable]
        self.replaced = {name for name, digest in found.items() if digest != self._hashes[name]}
        self.stale = [x for x in wanted if x.id in self._outdated or x.id in self.replaced]

    def _outdated_in(self, held: Index, entries: Sequence[Entry]) -> set[str]:
        """The ids that it lacks, or has as another kind or with another text."""
        reads_text = self._reader.trained.model.spec.text
        texts = list(map(description, held.attribute_rows())) if reads_text else [""] * len(held)
        has = dict(zip(held.ids, zip(held.kinds.words(), texts, strict=True), strict=True))
        return {
            entry.id
            for entry in entries
            if has.get(entry.id)
            != (entry.kind, description(entry.attributes) if reads_text else "")
        }

    def segments(self) -> Iterator[pa.Table]:
        """The stale items' features. `problems` gains the pictures that cannot be used."""
        kept = [x for x in self.stale if x.id in self._hashes and x.id not in self.replaced]
        hashes = {entry.id: self._hashes[entry.id] for entry in kept}
        gone = {name for name, _ in hashes.items() - self._hashed(kept)[0].items()}
        waiting = {entry.id: entry for entry in self.stale}
        filed = [entry for entry in self.stale if entry.id not in gone]
        for segment in self._reader.segments(item_table(filed), self.problems):
            yield segment
            for name in segment["id"].to_pylist():
                del waiting[name]
        own = self._reader.items
        for name in (waiting.keys() - self._hashes.keys() - self._given) & own.numbers.keys():
            self._hashes[name] = own.hash(own.numbers[name])  # Its segment was damaged.
        rest = [x for x in waiting.values() if x.id in self._outdated and x.id in self._hashes]
        thumbnails = {entry.id: self._thumbnail(entry) for entry in rest}
        with tempfile.TemporaryDirectory() as folder:
            small = []
            for number, entry in enumerate(rest):
                path = Path(folder, f"{number}.jpg")
                if thumbnails[entry.id] != BLANK:  # Which says nothing of its item.
                    path.write_bytes(thumbnails[entry.id])
                small.append(dataclasses.replace(entry, picture=str(path)))
            were = {entry.id: self._hashes[entry.id] for entry in rest}
            if small:
                yield from self._reader.segments(item_table(small), self.problems, were)

    def _thumbnail(self, entry: Entry) -> bytes:
        index = next(x for x in (*self._indexes, self._reader.items) if entry.id in x.numbers)
        return index.thumbnail(index.numbers[entry.id])

    def _hashed(self, entries: Sequence[Entry]) -> tuple[dict[str, str], list[tuple[Entry, str]]]:
        """Each picture's hash by its item's id, and the reason for each that cannot be opened."""
        if not entries:
            return {}, []
        table = item_table(entries, with_attributes=False)
        hashes, problems = embedded.hashes(self._reader.trained.backbone, table, default_cache())
        found = {entries[at].id: digest for at, digest in hashes.items()}
        return found, [(entries[at], why) for at, why in problems.items()]


def _problem(entry: Entry, why: str) -> str:
    return f"{entry.picture} (id {entry.id}): {why}"
