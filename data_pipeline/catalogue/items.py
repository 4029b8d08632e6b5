"""A catalogue's `items.csv`, or a plain folder of pictures."""

import collections
import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Int

from ..errors import InputError, UnknownItemError, listing
from ..files import scanning, tables
from ..files.spelling import Numbers, composed, folded, on_disk
from . import embeddings
from .kinds import PAIR, Kinds, kind_named, with_article

MOST_KINDS = 64
NO_PICTURE = "(no picture)"  # Stands for the file of an item that has only an embedding.


@dataclasses.dataclass(frozen=True)
class ItemTable:
    """Items by number. `attributes` has every other column, `group` included."""

    ids: list[str]
    kinds: Kinds
    paths: list[Path]
    attributes: dict[str, list[str]]
    embeddings: Sequence[Path | None] = ()  # The file that may have each item's, if any has one.

    def __len__(self) -> int:
        return len(self.ids)

    @functools.cached_property
    def numbers(self) -> Numbers:
        """Each id's number."""
        return Numbers(self.ids)

    @functools.cached_property
    def named(self) -> Mapping[str, int]:
        """See `with_skus`."""
        skus, products = (self.attributes.get(name, ()) for name in ("skus", "product"))
        return with_skus(self.numbers, skus, products, [False] * len(products))

    @functools.cached_property
    def groups(self) -> Int[np.ndarray, " item"]:
        """Each item's group as a number. Without the column, all are in one.

        They are in the order of their own spellings. Stored runs' candidates were drawn by it.
        """
        names = self.attributes.get("group", [""] * len(self))
        groups = dict.fromkeys(map(folded, sorted(set(names), key=str.casefold)))
        numbers = {group: number for number, group in enumerate(groups)}
        return np.array([numbers[folded(name)] for name in names], np.int32)

    @property
    def pools(self) -> Int[np.ndarray, " item"]:
        """A number that items share if they have one kind and group, and so can be negatives."""
        return self.kinds.numbers * (self.groups.max(initial=0) + 1) + self.groups

    def attributes_of(self, number: int) -> dict[str, str]:
        """An item's attributes that are not empty."""
        return {name: cells[number] for name, cells in self.attributes.items() if cells[number]}

    def select(self, numbers: Iterable[int]) -> "ItemTable":
        """These items, in this order."""
        at = list(numbers)
        return ItemTable(
            [self.ids[n] for n in at],
            self.kinds.select(at),
            [self.paths[n] for n in at],
            {name: [values[n] for n in at] for name, values in self.attributes.items()},
            [self.embeddings[n] for n in at] if self.embeddings else (),
        )


def values_in(cell: str) -> list[str]:
    """The values of an attribute's cell, which has a bar between any two."""
    return [value for value in map(str.strip, cell.split("|")) if value]


def with_skus(
    numbers: Numbers, skus: Iterable[str], products: Iterable[str], sold_out: Iterable[bool]
) -> Mapping[str, int]:
    """Items' numbers by id, or by any of their `skus`, or by their product.

    A product stands for the colourway with the first id, among those on sale if any is.
    """
    colourways = zip(products, sold_out, numbers, strict=False)
    ranked = sorted((each for each in colourways if each[0]), reverse=True)
    named = {product: numbers[name] for product, _, name in ranked}
    named |= {sku: number for number, cell in enumerate(skus) for sku in values_in(cell)}
    return collections.ChainMap(numbers, named) if named else numbers  # type: ignore[arg-type]


def number_of(numbers: Mapping[str, int], kinds: Kinds, name: str, kind: str | None = None) -> int:
    """The number of an item that must exist and, if a kind is given, be of it."""
    number = numbers.get(name)
    if number is None:
        raise UnknownItemError(f"no item has the id {name!r}")
    if kind and kinds[number] != kind:
        raise InputError(f"{name!r} is {with_article(kinds[number])}, not {with_article(kind)}")
    return number


def read_items(folder: Path) -> ItemTable:
    """Reads `items.csv`. Items are sorted by id, so the order of its rows has no effect."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    path = tables.find(folder, "items")
    if path is None:
        raise InputError(f"{folder} is not a catalogue: it has no items.csv")
    rows: dict[str, tuple[int, dict[str, str]]] = {}
    problems = []
    own = embeddings.find(folder)
    for line, row in tables.read(path, ("id", "kind") if own else ("id", "kind", "image")):
        row |= {
            "kind": kind_named(row["kind"]),
            "image": _tidy_path(row.get("image") or NO_PICTURE),
        }
        first_line, first = rows.setdefault(composed(row["id"]), (line, row))
        if row == first:
            continue
        first |= {name: composed(cell) for name, cell in first.items() if cell != row[name]}
        if differing := [name for name in row if composed(row[name]) != composed(first[name])]:
            clash = f"is on line {first_line} with another {differing[0]}"
            problems.append(f"line {line}: the id {row['id']!r} {clash}")
    if len(kinds := {row["kind"] for _, row in rows.values()}) > MOST_KINDS:
        problems.append(f"it has {len(kinds):,} kinds, and the limit is {MOST_KINDS}")
    if problems or not rows:
        raise InputError(f"{path}:{listing(problems or ['it lists no items'])}")
    ordered = sorted((row for _, row in rows.values()), key=lambda row: row["id"])
    columns = {name: [row[name] for row in ordered] for name in sorted(ordered[0])}
    paths = [on_disk(folder / image) for image in columns.pop("image")]
    kinds_of_items = Kinds.of(columns.pop("kind"))
    return ItemTable(
        columns.pop("id"), kinds_of_items, paths, columns, [own] * len(paths) if own else ()
    )


def _tidy_path(cell: str) -> str:
    """One spelling of a path. Most have it already, and `Path` is slow for a million."""
    is_tidy = not ("\\" in cell or "//" in cell or "/./" in f"/{cell}/" or cell.endswith("/"))
    return cell if is_tidy else Path(cell.replace("\\", "/")).as_posix()


def read_folder(folder: Path, kind: str | None, known: Sequence[str] = PAIR) -> ItemTable:
    """A catalogue's items or, failing an `items.csv`, the pictures under the folder.

    A picture's id is its path without the suffix. Its kind is the name of a folder above it, if
    that is one of the `known` kinds, or else `kind`.
    """
    if not folder.is_dir() or tables.find(folder, "items"):
        return read_items(folder)
    files = [path.relative_to(folder) for path in scanning.pictures_in(folder)]
    if not files:
        raise InputError(f"{folder} has neither an items.csv nor any pictures")
    kinds = [
        next((name for name in map(kind_named, file.parts[:-1]) if name in known), kind or "")
        for file in files
    ]
    if "" in kinds:
        raise InputError(
            f"what kind of item is {folder / files[kinds.index('')]}? Sort the pictures into "
            f"folders named {', '.join(known)}, or give the kind"
        )
    ids = [file.with_suffix("").as_posix() for file in files]
    if len(set(map(composed, ids))) < len(ids):
        ids = [file.as_posix() for file in files]
    return ItemTable(ids, Kinds.of(kinds), [folder / file for file in files], {})
