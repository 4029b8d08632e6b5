"""The rows of an export, whose columns go by other names in other versions and tools."""

import functools
import html
import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from ..errors import InputError
from ..files import tables
from ..files.packing import Part
from ..files.spelling import bare, composed
from . import numbers, words

Signature = Sequence[str]  # The columns that a table must have. "a|b" is either.

_UNITS = frozenset("eur usd gbp chf kg g cm mm pcs units stk stuck".split())
_TOTAL = re.compile(r"(grand_|sub_?)?totals?|sum|summe|gesamt(summe)?|totale|totaal|summa|razem")
# A list of pictures is parted after a file's name, or before an address. An address may itself
# hold commas and spaces, or another address.
_ENDING = r"(?i:\.(?:jpe?g|png|webp|gif|avif|heic|bmp|tiff?))(?:\?[^\s,;|]*)?"
_NEXT_PICTURE = re.compile(
    rf"({_ENDING})(?:\s*[,;|]\s*|\s+(?=\S+$|\S+{_ENDING}))"
    r"|(?<!\\)[\s,;|]+(?=(?i:https?:)?//)|\s*[|\n]\s*"
)
_QUOTED_ADDRESS = re.compile(r"""(?i)(?:["']| \()(https?://[^"')]+)""")

log = logging.getLogger("jaxnor")


@functools.lru_cache(4096)
def key(name: str) -> str:
    """One spelling of a column's name: "Image Link" and "g:image_link" are "image_link"."""
    plain = unicodedata.normalize("NFKC", name).lower().removeprefix("g:").replace("#", " number ")
    return re.sub(r"[\W_]+", "_", plain).strip("_")


@functools.lru_cache(4096)
def unescaped(text: str) -> str:
    """Text that a platform stores as HTML, as its pages show it."""
    shown = re.sub(r"&#?\w{1,30};", lambda entity: html.unescape(entity[0]), text)
    return " ".join(re.sub(r"[\x00-\x1f]", " ", shown).split())


def parts(cell: str, separator: str) -> list[str]:
    """The values of a cell that lists several. The separator is a regular expression."""
    return [part.strip() for part in re.split(separator, cell) if part.strip()]


def pictures_in(cell: str) -> list[str]:
    """The pictures that a cell lists, between commas, semicolons, bars or spaces."""
    if quoted := _QUOTED_ADDRESS.findall(cell):  # In a JSON list, a formula, or after its name.
        return quoted
    parted = _NEXT_PICTURE.sub(
        lambda found: f"{found[1] or ''}\n", cell[:20_000].replace("&amp;", "&")
    )
    return [name.replace("\\,", ",") for name in parts(parted, "\n")]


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
        if meaning := words.meaning_of(word, "yes", "live", "no", "hidden"):
            return meaning in ("yes", "live")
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


def is_total(row: Row) -> bool:
    """Whether it sums the rows above, as a spreadsheet's last may."""
    return bool(_TOTAL.fullmatch(key(next(iter(row.values()), "")))) and "image" not in row


def header(path: Path, signature: Signature, renamed: Mapping[str, str] | None = None) -> list[str]:
    """The table's column names, or none if it has not the signature's once they are `renamed`."""
    found = (_header(part, signature, renamed or {}) for part in tables.parts(path))
    return next(filter(None, found), [])


def _header(part: Part, signature: Signature, renamed: Mapping[str, str]) -> list[str]:
    return next((names for names in tables.headers(part) if fits(names, signature, renamed)), [])


def fits(names: Iterable[str], signature: Signature, renamed: Mapping[str, str]) -> bool:
    """Whether these columns are all that a signature asks for."""
    keys = {key(renamed.get(name, name)) for name in names}
    return all(keys & set(either.split("|")) for either in signature)


def headers(path: Path) -> list[list[str]]:
    """Every line that could be the header."""
    return [names for part in tables.parts(path) for names in tables.headers(part)]


def described(path: Path) -> str:
    """What a table has in place of the columns that were looked for."""
    return tables.described(max(headers(path), key=len, default=[]))


def cells(
    path: Path,
    signature: Signature,
    may_repeat: Collection[str] = (),
    renamed: Mapping[str, str] | None = None,
) -> Iterator[tuple[str, dict[str, str]]]:
    """Where each row under the signature's columns is, and its cells, in every part of a file."""
    renamed = renamed or {}
    if not header(path, signature, renamed):
        wanted = ", ".join(either.split("|")[0] for either in signature)
        raise InputError(f"{path} needs the columns {wanted}; {described(path)}")
    for part in tables.parts(path):
        if not (named := [name for name in _header(part, signature, renamed) if name]):
            log.warning("%s has other columns, and is not read.", part)
            continue
        repeats = [name for name in named if key(name) in may_repeat]
        for line, row in tables.read(part, named, may_be_empty=named, may_repeat=repeats):
            is_header = all(name == cell.lower() for name, cell in row.items())  # Of a joined file.
            if not (is_header or all(map(_is_unit, row.values()))):
                its = {renamed.get(name, name): x for name, x in row.items()} if renamed else row
                yield f"{part}, line {line}", its


def _is_unit(cell: str) -> bool:
    """A row of such cells, or of dashes, may stand under the header."""
    return not bare(cell) or bare(cell) in _UNITS


def read(
    path: Path,
    signature: Signature,
    may_repeat: Collection[str] = (),
    renamed: Mapping[str, str] | None = None,
) -> Iterator[Row]:
    """The same as `Row`s."""
    return (Row(its.items(), where) for where, its in cells(path, signature, may_repeat, renamed))


def merged(rows: Sequence[Row], name: str = "", agreeing: Sequence[str] = ()) -> Row:
    """One row, with each column's first cell. The rows may not differ under `agreeing`."""
    whole = Row((), rows[0].where)
    for row in rows:
        for column, cell in row.items():
            if whole.setdefault(column, cell) != cell and column in agreeing:
                clash = f"is on an earlier row with another {column}"
                raise InputError(f"{row.where}: {name!r} {clash}")
    return whole
