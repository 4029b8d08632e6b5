"""Reading and validating a catalogue's tables. The format is in docs/catalogue.md."""

import dataclasses
import logging
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from ..errors import InputError, listing
from ..files import tables
from ..files.spelling import Numbers
from .items import KINDS, ItemTable, number_of, read_items

TABLES = ("items", "pairs", "comments", "candidates")
MISSING = "missing-pictures.csv"  # An import's list of what it left out.
SPLITS = ("train", "valid", "test")
_SPLIT_NAMES = {name: name for name in SPLITS} | {
    "training": "train",
    "val": "valid",
    "validation": "valid",
    "dev": "valid",
    "testing": "test",
}
_LABELS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}

Pair = tuple[int, int]  # The numbers of a top and a bottom.
Query = tuple[str, int]  # A split, and the number of the query item.

log = logging.getLogger("jaxnor")


@dataclasses.dataclass(frozen=True)
class Catalogue:
    """A pair's split is None where `pairs.csv` has no such column, or a blank one."""

    items: ItemTable
    pairs: dict[Pair, str | None]
    comments: dict[Pair, list[str]]
    candidates: dict[Query, dict[int, bool]]


def read_catalogue(folder: Path, without: Collection[str] = ()) -> Catalogue:
    """Reads every table, leaving out the items in `without` and the rows that name them."""
    if not without and (unused := [x for x in tables.unused(folder, TABLES) if x != MISSING]):
        log.warning(
            "These tables in %s are not used. A catalogue's are named %s:%s",
            folder,
            ", ".join(f"{name}.csv" for name in TABLES),
            listing(unused),
        )
    items, left_out = read_items(folder), Numbers(list(without))
    items = items.select(n for n, name in enumerate(items.ids) if name not in without)
    catalogue, splits = Catalogue(items, {}, {}, {}), SplitColumn()

    def number(name: str, is_top: bool) -> int:
        return number_of(items.numbers, items.is_top, name, is_top)

    def add_pair(row: dict[str, str]) -> None:
        pair = number(row["top"], True), number(row["bottom"], False)
        split = splits.named(row.get("split", ""))
        if split and (earlier := catalogue.pairs.get(pair)):
            split = max(split, earlier, key=SPLITS.index)  # Never train on a held-out pair.
        catalogue.pairs[pair] = split

    def add_comment(row: dict[str, str]) -> None:
        pair = number(row["top"], True), number(row["bottom"], False)
        if pair not in catalogue.pairs:
            raise InputError(f"{row['top']!r} with {row['bottom']!r} is not in pairs.csv")
        if row["comment"]:
            catalogue.comments.setdefault(pair, []).append(row["comment"])

    def add_candidate(row: dict[str, str]) -> None:
        split, is_top = split_named(row["split"]), KINDS.get(row["query_kind"].lower())
        label = _LABELS.get(row["label"].lower())
        if split == "train" or is_top is None or label is None:
            given = ", ".join(repr(row[name]) for name in ("split", "query_kind", "label"))
            raise InputError(
                f"needs a split of valid or test, a kind of top or bottom, and 0 or 1, not {given}"
            )
        labels = catalogue.candidates.setdefault((split, number(row["query"], is_top)), {})
        if labels.setdefault(number(row["candidate"], not is_top), label) != label:
            raise InputError(f"{row['candidate']!r} has both labels for {row['query']!r}")

    def each_row(name: str, columns: Sequence[str], add: Callable[[dict[str, str]], None]) -> None:
        path, problems = tables.find(folder, name), []
        id_columns = [c for c in columns if c in ("top", "bottom", "query", "candidate")]
        for line, row in tables.read(path, columns, may_be_empty=["comment"]) if path else ():
            try:
                if not (without and any(row[column] in left_out for column in id_columns)):
                    add(row)
            except InputError as error:
                problems.append(f"line {line}: {error}")
        if problems:
            raise InputError(f"{path}:{listing(problems)}")

    each_row("pairs", ("top", "bottom"), add_pair)
    if not catalogue.pairs:
        raise InputError(f"{folder} needs a pairs.csv with at least one usable pair")
    each_row("comments", ("top", "bottom", "comment"), add_comment)
    each_row("candidates", ("split", "query_kind", "query", "candidate", "label"), add_candidate)
    return catalogue


class SplitColumn:
    """Reads the cells of a `split` column, which must be all filled or all blank."""

    def __init__(self) -> None:
        self._filled: bool | None = None

    def named(self, cell: str) -> str | None:
        """The next row's split."""
        if self._filled is None:
            self._filled = bool(cell)
        if self._filled != bool(cell):
            raise InputError("the split is blank on some rows only; fill in all of them, or none")
        return split_named(cell) if cell else None


def split_named(name: str) -> str:
    """ "train", "valid" or "test", from any of their usual names."""
    if name.lower() not in _SPLIT_NAMES:
        raise InputError(f"the split {name!r} is not train, valid or test")
    return _SPLIT_NAMES[name.lower()]
