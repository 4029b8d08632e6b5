"""From items as a user names them, to pieces or to numbers."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from jaxnor.data_pipeline.catalogue.items import ItemTable, number_of, read_folder
from jaxnor.data_pipeline.catalogue.kinds import Kinds, kind_named, known_kind
from jaxnor.data_pipeline.errors import InputError, UnknownItemError, listing
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.files.folders import local_path
from jaxnor.data_pipeline.files.spelling import on_disk
from jaxnor.data_pipeline.prepare.questions import NONE, Outfits, packed
from jaxnor.model.interface import Items, stacked
from jaxnor.recommend.items.pieces import Piece, check_count, features_of, order_for, piece_of
from jaxnor.recommend.items.reader import ItemReader, Photo
from jaxnor.storage import segments
from jaxnor.storage.index import Index

# An id, the path of a picture, or a picture file's content. A string is tried as an id first.
Item = str | Path | bytes | Photo
# One or several. A picture's kind may be stated: ("shoes", picture), or "shoes=picture.jpg".
Given = Item | Sequence[Item | tuple[str | None, Item]]
Rows = Sequence[Sequence[str]]  # Outfits, as ids.

OUTFITS_AT_ONCE = 1024


class UnusableRowsError(InputError):
    """`problems` has the reason for each pair or outfit that cannot be used, by its position."""

    def __init__(self, what: str, problems: dict[int, InputError]) -> None:
        lines = [f"{what} {at + 1}: {why}" for at, why in problems.items()]
        super().__init__(listing(lines).strip())
        self.problems = problems


@dataclasses.dataclass(frozen=True)
class Lookup:
    """Ids and SKUs are sought in each index in turn. Without `opens_files`, no text is a path."""

    reader: ItemReader
    indexes: Sequence[Index]
    opens_files: bool = True

    def has(self, name: str) -> bool:
        """Whether an id, a SKU or a product is known."""
        return any(name in index.named for index in self.indexes)

    def piece(
        self, given: Item, kind: str | None = None, name: str = "photo", *, trusted: bool = False
    ) -> Piece:
        """One item, which must be of any `kind` given. A photo's is checked unless `trusted`."""
        kinds = self.reader.kinds
        kind = kind and known_kind(kind, kinds)
        if isinstance(given, bytes):
            given = self.reader.decode(given)
        if isinstance(given, Photo):
            return self.reader.piece(given, kind, name, trusted=trusted)
        if (isinstance(given, str) and self.has(given)) or not self.opens_files:
            index = self.indexes[_holder(self.indexes, str(given))]
            return piece_of(index, number_of(index.named, index.kinds, str(given), kind))
        if os.path.isfile(on_disk(Path(given))):  # noqa: PTH113 (`Path` raises on long names)
            try:
                photo = self.reader.decode(pictures.read_bytes(Path(given)))
            except InputError as error:
                raise InputError(f"{given}: {error}") from error
            return self.piece(photo, kind, str(given), trusted=trusted)
        stated, equals, rest = str(given).partition("=")
        if equals and not kind and kind_named(stated) in kinds:
            return self.piece(rest, stated, trusted=trusted)
        raise UnknownItemError(f"{str(given)!r} is neither an item's id nor a picture file")

    def pieces(self, items: Given, keep: Given = ()) -> tuple[list[Piece], list[Piece]]:
        """All the different pieces, and those of them to keep, whose photos are numbered first."""
        entries = dict.fromkeys([*listed(keep), *listed(items)])
        check_count(len(entries))
        found = {}
        for number, entry in enumerate(entries, 1):
            kind, given = entry if isinstance(entry, tuple) else (None, entry)
            found[entry] = self.piece(given, kind, f"photo {number}")
        every = (found[entry] for entry in [*listed(items), *listed(keep)])
        distinct = {(piece.id, piece.kind, piece.is_photo): piece for piece in every}
        return list(distinct.values()), [found[entry] for entry in listed(keep)]

    def known_pieces(self, items: Given, most: int) -> tuple[list[Piece], list[str]]:
        """The different pieces, and the names that are neither an item's nor a picture's."""
        entries = list(dict.fromkeys(listed(items)))
        if len(entries) > most:
            raise InputError(f"give at most {most} pieces, not {len(entries):,}")
        found = {}
        unknown = []
        for number, entry in enumerate(entries, 1):
            kind, given = entry if isinstance(entry, tuple) else (None, entry)
            try:
                piece = self.piece(given, kind, f"photo {number}")
                found[piece.id, piece.is_photo] = piece
            except UnknownItemError:
                if not isinstance(given, str):
                    raise
                unknown.append(given)
        return list(found.values()), unknown

    def with_catalogue(self, data: str | Path | None, items: Given) -> "Lookup":
        """One that seeks these items in a catalogue first, if there is one."""
        if data is None:
            return self
        table = read_folder(local_path(data), None, self.reader.trained.kinds)
        used = {table.named[x] for x in listed(items) if isinstance(x, str) and x in table.named}
        for number in used:
            known_kind(table.kinds[number], self.reader.trained.kinds)
        return self.with_index(self.reader.index(table.select(sorted(used))))

    def with_index(self, index: Index) -> "Lookup":
        """One that seeks in this index first."""
        return dataclasses.replace(self, indexes=[index, *self.indexes])

    def numbered(
        self, rows: Rows, data: str | Path | None, kinds: Sequence[str] = (), keep: Given = ()
    ) -> tuple["Lookup", Outfits]:
        """Outfits as the model takes them, by the numbers of a lookup's indexes laid end to end.

        With `data`, that catalogue has all the ids. `kinds` are those that each row must have, and
        the items in `keep` join every row.
        """
        lookup = self
        if data is not None:
            table = read_folder(local_path(data), None, self.reader.trained.kinds)
            used = np.unique(self._numbered([table], rows, kinds))  # Before any picture is read.
            index = self.reader.index(table.select(used[used != NONE]))
            lookup = dataclasses.replace(self, indexes=[index])
        if listed(keep):
            kept = self.pieces(keep)[0]
            names = [f"\0{piece.id}" if piece.is_photo else piece.id for piece in kept]
            table = ItemTable(names, Kinds.of(x.kind for x in kept), [Path()] * len(kept), {})
            segment = segments.build(table, names, [b""] * len(kept), features_of(kept))
            lookup = dataclasses.replace(lookup, indexes=[*lookup.indexes, Index([segment])])
            rows = [[*row, *names] for row in rows]
        return lookup, self._numbered(lookup.indexes, rows, kinds)

    def _numbered(
        self, tables: Sequence[Index | ItemTable], rows: Rows, kinds: Sequence[str]
    ) -> Outfits:
        trained = self.reader.trained
        starts = np.cumsum([0, *map(len, tables)]).tolist()

        def numbers_of(row: Sequence[str]) -> list[int]:
            found = {}
            for name, kind in zip(row, kinds or [""] * len(row), strict=True):
                table = tables[at := _holder(tables, name)]
                number = number_of(table.named, table.kinds, name, kind or None)
                known = self.reader.kinds if name.startswith("\0") else trained.kinds  # A photo.
                found[starts[at] + number] = known_kind(table.kinds[number], known)
            return [list(found)[at] for at in order_for(trained.model, list(found.values()))]

        outfits = []
        problems = {}
        for position, row in enumerate(rows):
            try:
                outfits.append(numbers_of(row))
            except InputError as error:
                problems[position] = error
        if problems:
            first = next(iter(problems.values()))
            raise UnusableRowsError("pair" if kinds else "outfit", problems) from first
        return packed(outfits)

    def chunks(self, outfits: Outfits) -> Iterator[tuple[Items, Outfits]]:
        """Some `numbered` outfits at a time, as rows of their own items' features."""
        starts = np.cumsum([0, *map(len, self.indexes)])
        for start in tqdm(range(0, len(outfits), OUTFITS_AT_ONCE), "scoring", delay=3):
            some = outfits[start : start + OUTFITS_AT_ONCE]
            used = np.unique(some[some != NONE])
            by_index = np.split(used, used.searchsorted(starts[1:-1]))
            parts = zip(self.indexes, by_index, starts, strict=False)
            features = stacked([index.items(x - first) for index, x, first in parts if len(x)])
            yield features, np.where(some == NONE, NONE, used.searchsorted(some))


def listed(items: Given) -> Sequence[Item | tuple[str | None, Item]]:
    """One item is a list of one."""
    return [items] if isinstance(items, Item) else items


def _holder(tables: Sequence[Index | ItemTable], name: str) -> int:
    return next((at for at, table in enumerate(tables) if name in table.named), 0)
