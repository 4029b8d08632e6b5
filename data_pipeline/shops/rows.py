"""The rows of an export, whose columns go by other names in other versions and tools."""

import functools
import html
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from ..errors import InputError
from ..files import tables
from ..files.spelling import composed
from . import numbers

Signature = Sequence[str]  # The columns that a table must have. "a|b" is either.

# With the words in which spreadsheets of other languages save TRUE and FALSE.
YES = frozenset("true yes y enabled wahr vrai verdadero vero waar verdadeiro".split())
NO = frozenset("false no n disabled falsch faux falso onwaar".split())


@functools.lru_cache(4096)
def key(name: str) -> str:
    """One spelling of a column's name: "Image Link" and "g:image_link" are "image_link"."""
    plain = unicodedata.normalize("NFKC", name).lower().removeprefix("g:")
    return re.sub(r"[\W_]+", "_", plain).strip("_")


@functools.lru_cache(4096)
def unescaped(text: str) -> str:
    """Text that a platform stores as HTML, as its pages show it."""
    return " ".join(re.sub(r"&#?\w{1,30};", lambda entity: html.unescape(entity[0]), text).split())


def parts(cell: str, separator: str) -> list[str]:
    """The values of a cell that lists several. The separator is a regular expression."""
    return [part.strip() for part in re.split(separator, cell) if part.strip()]


class Row(dict[str, str]):
    """The cells that are not blank, by `key`. `where` names the file and the line."""

    def __init__(self, cells: Iterable[tuple[str, str]], where: str) -> None:
        super().__init__((key(name), composed(cell)) for name, cell in cells if cell)
        self.where = where

    def cell(self, *names: str) -> str:
        """The first of these cells that is not blank."""
        for name in names:
            if name in self:
                return self[name]
        return ""

    def needed(self, *names: str) -> str:
        """The same, where one must be filled."""
        if not (cell := self.cell(*names)):
            raise InputError(f"{self.where}: the cell under '{names[0]}' is empty")
        return cell

    def word(self, *names: str) -> str:
        """A cell that holds one of a platform's fixed words, spelled as `key` spells it."""
        return key(self.cell(*names))

    def is_live(self, name: str, live: str, others: str) -> bool:
        """Whether a status is blank or the live one. It must not be unknown."""
        if (word := self.word(name)) not in ("", live, *others.split()):
            known = ", ".join([live, *others.split()])
            raise InputError(f"{self.where}: {word[:50]!r} under '{name}' is not one of {known}")
        return word in ("", live)

    def flag(self, *names: str) -> bool | None:
        """Yes or no. A number says yes only if it is 1, since 2 and -1 mean off and draft."""
        if not (word := self.cell(*names)):
            return None
        if key(word) in YES | NO:
            return key(word) in YES
        if not (found := numbers.readings(word)):
            raise InputError(f"{self.where}: {word[:50]!r} under '{names[0]}' is not yes or no")
        return 1 in found.values()

    def quantity(self, *names: str) -> int | None:
        """A count, so "1.200" is 1200. None for a blank or a word."""
        cell = self.cell(*names)
        if not any(map(str.isdigit, cell)):
            return None
        if not (found := numbers.readings(cell)):
            raise InputError(f"{self.where}: {cell[:50]!r} under '{names[0]}' is not a quantity")
        return int(max(found.values(), key=abs))


def header(path: Path, signature: Signature) -> list[str]:
    """The table's column names, or none if it has not the signature's."""
    for names in tables.headers(path):
        keys = set(map(key, names))
        if all(keys & set(either.split("|")) for either in signature):
            return names
    return []


def described(path: Path) -> str:
    """What a table has in place of the columns that were looked for."""
    return tables.described(max(tables.headers(path), key=len, default=[]))


def read(path: Path, signature: Signature, may_repeat: Collection[str] = ()) -> Iterator[Row]:
    """The rows under the first line that has the signature's columns."""
    if not (names := header(path, signature)):
        wanted = ", ".join(either.split("|")[0] for either in signature)
        raise InputError(f"{path} needs the columns {wanted}; {described(path)}")
    named = [name for name in names if name]
    repeats = [name for name in named if key(name) in may_repeat]
    for line, cells in tables.read(path, named, may_be_empty=named, may_repeat=repeats):
        if any(name != cell.lower() for name, cell in cells.items()):  # Exports joined end to end.
            yield Row(cells.items(), f"{path}, line {line}")


def merged(rows: Sequence[Row], name: str = "", agreeing: Sequence[str] = ()) -> Row:
    """One row, with each column's first cell. The rows may not differ under `agreeing`."""
    whole = Row((), rows[0].where)
    for row in rows:
        for column, cell in row.items():
            if whole.setdefault(column, cell) != cell and column in agreeing:
                clash = f"is on an earlier row with another {column}"
                raise InputError(f"{row.where}: {name!r} {clash}")
    return whole
