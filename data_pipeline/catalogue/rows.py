"""Going through the rows of a catalogue's tables, and reporting all that are wrong together."""

import dataclasses
from collections.abc import Callable, Container, Sequence
from pathlib import Path

from ..errors import InputError, listing
from ..files import tables

SPLITS = ("train", "valid", "test")
_OTHER_NAMES = {"training": "train", "testing": "test"}
_OTHER_NAMES |= dict.fromkeys(("val", "validation", "dev"), "valid")
_ID_COLUMNS = ("top", "bottom", "query", "candidate", "item", "missing", "wrong")

Cells = dict[str, str]


@dataclasses.dataclass(frozen=True)
class CatalogueTables:
    """The tables in a folder, without the rows that name an item in `left_out`."""

    folder: Path
    left_out: Container[str]

    def each(self, name: str, columns: Sequence[str], add: Callable[[Cells], None]) -> None:
        """Passes `add` every row of a table, if it exists. `add` raises for a wrong one."""
        path = tables.find(self.folder, name)
        problems = []
        id_columns = [column for column in columns if column in _ID_COLUMNS and self.left_out]
        for line, row in tables.read(path, columns, may_be_empty=["comment"]) if path else ():
            try:
                if not any(row[column] in self.left_out for column in id_columns):
                    add(row)
            except InputError as error:
                problems.append(f"line {line}: {error}")
        if problems:
            raise InputError(f"{path}:{listing(problems)}")


class SplitColumn:
    """Reads the cells of a `split` column, which must be all filled or all blank."""

    _filled: bool | None = None

    def named(self, cell: str) -> str | None:
        """The next row's split."""
        if self._filled is None:
            self._filled = bool(cell)
        if self._filled != bool(cell):
            raise InputError("the split is blank on some rows only; fill in all of them, or none")
        return split_named(cell) if cell else None


def split_named(name: str) -> str:
    """One of `SPLITS`, from any of its usual names."""
    if (split := _OTHER_NAMES.get(name.lower(), name.lower())) not in SPLITS:
        raise InputError(f"the split {name!r} is not train, valid or test")
    return split
