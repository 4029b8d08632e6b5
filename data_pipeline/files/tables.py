"""Reading tables as people save them, and writing them. Every cell is text."""

import csv
import itertools
import logging
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from ..errors import InputError
from . import delimited, workbooks
from .scanning import is_hidden

MAX_BYTES = 2 * 2**30
SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 20
_HEAD = LINES_ABOVE_HEADER + 1
_DELIMITED = (".csv", ".tsv")
_NOT_READ = (".xls", ".xlsb", ".ods", ".numbers")

Row = tuple[int, dict[str, str]]  # The line number, and the cells by lower-case column name.

log = logging.getLogger("jaxnor")


def find(folder: Path, name: str) -> Path | None:
    """The folder's `name.csv` or `name.tsv` or, failing those, `name.xlsx`, in any letter case."""
    named = sorted(path for path in folder.iterdir() if path.stem.lower() == name)
    for suffixes in (_DELIMITED, workbooks.SUFFIXES):
        found = [path for path in named if path.suffix.lower() in suffixes]
        if len(found) > 1:
            raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
        if found:
            return found[0]
    if name == "items":  # Without it, the folder would be taken for plain pictures.
        for path in named:
            _check_format(path)
    return None


def unused(folder: Path, names: Sequence[str]) -> list[str]:
    """The files that look like tables, and that `find` gives for none of the names."""
    if not folder.is_dir():
        return []
    used, suffixes = (
        {find(folder, n) for n in names},
        {*_DELIMITED, *workbooks.SUFFIXES, *_NOT_READ},
    )
    return sorted(
        path.name
        for path in folder.iterdir()
        if path.stem.lower() in names or suffixes & {suffix.lower() for suffix in path.suffixes}
        if path not in used and not is_hidden(path.name) and not path.is_dir()
    )


def headers(path: Path) -> Iterator[list[str]]:
    """The column names, in lower case, of every line that `read` could take for the header."""
    return ([cell.lower() for cell in cells] for *_, cells in _head(path, SEPARATORS))


def read(
    path: Path,
    required: Sequence[str],
    *,
    may_be_empty: Sequence[str] = (),
    may_repeat: Collection[str] = (),
) -> Iterator[Row]:
    """The rows under the first line that names the required columns. Blank rows are skipped.

    The cells of columns that share a name in `may_repeat` are joined with commas.
    """
    start, separator, names = _header(path, required, may_repeat)
    repeated = {name for name in may_repeat if name and names.count(name) > 1}
    filled = [name for name in required if name not in may_be_empty]
    named = max(at for at, name in enumerate(names, 1) if name)
    unnamed = 0  # The first line that has text past the last named column.
    widths: dict[int, int] = {}  # The first line with each number of cells.
    for line, cells in _records(path, separator, start):
        widths.setdefault(len(cells), line)
        if any(cells[named:]):
            if separator and len(cells) > len(names):
                raise InputError(
                    f"{path}, line {line}: {len(cells)} cells under {len(names)} columns; "
                    f"put quotes around a cell that contains {separator!r}"
                )
            unnamed = unnamed or line
        padded = itertools.chain(cells, itertools.repeat(""))
        row = {name: cell for name, cell in zip(names, padded, strict=False) if name}
        for name in repeated:
            row[name] = ", ".join(x for n, x in zip(names, cells, strict=False) if n == name and x)
        for name in filled:
            if not row[name]:
                raise InputError(f"{path}, line {line}: the cell under '{name}' is empty")
        yield line, row
    if unnamed:
        log.warning(
            "%s, line %d: a column without a name is not read. If it holds the rest of the cell "
            "under '%s', join the two and put quotes around them.",
            *(path, unnamed, names[named - 1]),
        )
    if separator and len(widths) > 1 and max(widths) > len(names):  # Its last cells are blank.
        log.warning(
            "%s, line %d: more cells than other lines; put quotes around a cell that contains %r.",
            *(path, widths[max(widths)], separator),
        )


def read_numbered(path: Path, width: int) -> Iterator[Row]:
    """The rows of a table without a header, at least `width` wide. Columns are "1", "2", ..."""
    # A tab or a bar is seldom text, so they go first; commas and spaces often are.
    heads: dict[str, list[int]] = {}
    for _, separator, cells in _head(path, "\t|;, "):
        if any(cells):
            heads.setdefault(separator, []).append(len(cells))
    fits = [separator for separator, widths in heads.items() if min(widths) >= width]
    if not fits:
        raise InputError(f"{path}: its first lines do not all have {width} columns")
    for line, cells in _records(path, fits[0], 0):
        if len(cells) < width:
            raise InputError(f"{path}, line {line}: fewer than {width} columns")
        yield line, {str(number): cell for number, cell in enumerate(cells, 1)}


def write(path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Writes a comma-separated UTF-8 table."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(itertools.chain([columns], rows))


def inert(cell: str) -> str:
    """Keeps a spreadsheet from running a cell as a formula, by a leading apostrophe."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _check_format(path: Path) -> None:
    if path.suffix.lower() in _NOT_READ:
        raise InputError(f"{path} is in a format that is not read; save it as 'CSV UTF-8' or .xlsx")


def _head(path: Path, separators: str) -> Iterator[tuple[int, str, list[str]]]:
    """The first lines' numbers, and their cells by each separator. A workbook's separator is ""."""
    _check_format(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GiB a table")
    if path.suffix.lower() in workbooks.SUFFIXES:
        for number, row in itertools.islice(workbooks.records(path, MAX_BYTES), _HEAD):
            yield number, "", row
        return
    for number, line in enumerate(itertools.islice(delimited.lines(path), _HEAD), 1):
        for separator in separators:
            yield number, separator, delimited.cells(line, separator)


def _header(
    path: Path, required: Sequence[str], may_repeat: Collection[str]
) -> tuple[int, str, list[str]]:
    nearest: list[str] = []
    for number, separator, cells in _head(path, SEPARATORS):
        names = [cell.lower() for cell in cells]
        if set(required) <= set(names):
            if twice := [n for n in names if n and names.count(n) > 1 and n not in may_repeat]:
                raise InputError(f"{path}, line {number}: two columns are named '{twice[0]}'")
            return number, separator, names
        nearest = max(nearest, names, key=lambda n: (len(set(n) & set(required)), len(n)))
    missing = ", ".join(name for name in required if name not in nearest)
    seen = f"the columns seem to be {', '.join(nearest)[:200]}" if nearest else "it is empty"
    raise InputError(f"{path} has no column named {missing}; {seen}")


def _records(path: Path, separator: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    records = (
        delimited.records(path, separator, skip)
        if separator
        else itertools.islice(workbooks.records(path, MAX_BYTES), skip, None)
    )
    return ((line, cells) for line, cells in records if any(cells))
