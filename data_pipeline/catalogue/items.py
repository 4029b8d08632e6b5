"""A catalogue's `items.csv`, or a plain folder of pictures."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Int

from ..errors import InputError, UnknownItemError, listing
from ..files import scanning, tables
from ..files.spelling import Numbers, composed, folded, on_disk

KINDS = {"top": True, "tops": True, "bottom": False, "bottoms": False}


def kind_name(is_top: bool | np.bool_) -> str:
    """ "top" or "bottom"."""
    return "top" if is_top else "bottom"


@dataclasses.dataclass(frozen=True)
class ItemTable:
    """Items by number. `attributes` has every other column, `group` included."""

    ids: list[str]
    is_top: Bool[np.ndarray, " item"]
    paths: list[Path]
    attributes: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.ids)

    @functools.cached_property
    def numbers(self) -> Numbers:
        """Each id's number."""
        return Numbers(self.ids)

    @functools.cached_property
    def groups(self) -> Int[np.ndarray, " item"]:
        """Each item's group as a number. Without the column, all are in one."""
        names = self.attributes.get("group", [""] * len(self))
        # Groups are numbered in the order of their own spellings, which a resumed run relies on.
        spellings = sorted(set(names), key=str.casefold)
        numbers: dict[str, int] = {}
        number = {name: numbers.setdefault(folded(name), len(numbers)) for name in spellings}
        return np.array([number[name] for name in names], int)

    def select(self, numbers: Iterable[int]) -> "ItemTable":
        """These items, in this order."""
        at = list(numbers)
        return ItemTable(
            [self.ids[n] for n in at],
            self.is_top[at],
            [self.paths[n] for n in at],
            {name: [values[n] for n in at] for name, values in self.attributes.items()},
        )


def number_of(numbers: Mapping[str, int], is_top: np.ndarray, name: str, top: bool) -> int:
    """The number of an item that must exist and be of the given kind."""
    number = numbers.get(name)
    if number is None:
        raise UnknownItemError(f"no item has the id {name!r}")
    if is_top[number] != top:
        raise InputError(f"{name!r} is a {kind_name(not top)}, not a {kind_name(top)}")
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
    for line, row in tables.read(path, ("id", "kind", "image")):
        if row["kind"].lower() not in KINDS:
            problems.append(f"line {line}: the kind {row['kind']!r} is neither top nor bottom")
            continue
        row |= {"kind": kind_name(KINDS[row["kind"].lower()])}
        row |= {"image": Path(row["image"].replace("\\", "/")).as_posix()}
        key = composed(row["id"])
        first_line, first = rows.setdefault(key, (line, row))
        if row == first:
            continue
        first |= {name: composed(cell) for name, cell in first.items() if cell != row[name]}
        if differing := [name for name in row if composed(row[name]) != composed(first[name])]:
            problems.append(
                f"line {line}: the id {row['id']!r} is on line {first_line} "
                f"with another {differing[0]}"
            )
    if problems or not rows:
        raise InputError(f"{path}:{listing(problems or ['it lists no items'])}")
    ordered = sorted((row for _, row in rows.values()), key=lambda row: row["id"])
    return ItemTable(
        [row["id"] for row in ordered],
        np.array([row["kind"] == "top" for row in ordered]),
        [on_disk(folder / row["image"]) for row in ordered],
        {
            name: [row[name] for row in ordered]
            for name in sorted(ordered[0].keys() - {"id", "kind", "image"})
        },
    )


def read_folder(folder: Path, is_top: bool | None) -> ItemTable:
    """A catalogue's items or, failing an `items.csv`, the pictures under the folder.

    A picture's id is its path without the suffix. Its kind is the name of a folder above it
    (`tops/`, `bottoms/`), or else `is_top`.
    """
    if not folder.is_dir() or tables.find(folder, "items"):
        return read_items(folder)
    files = [path.relative_to(folder) for path in scanning.pictures_in(folder)]
    if not files:
        raise InputError(f"{folder} has neither an items.csv nor any pictures")
    kinds = [_kind_of(file.parts[:-1], is_top) for file in files]
    if None in kinds:
        raise InputError(
            f"is {folder / files[kinds.index(None)]} a top or a bottom? "
            "Sort the pictures into tops/ and bottoms/, or give the kind"
        )
    ids = [file.with_suffix("").as_posix() for file in files]
    if len(set(map(composed, ids))) < len(ids):
        ids = [file.as_posix() for file in files]
    return ItemTable(ids, np.array(kinds), [folder / file for file in files], {})


def _kind_of(folders: Sequence[str], default: bool | None) -> bool | None:
    return next((KINDS[name.lower()] for name in folders if name.lower() in KINDS), default)
