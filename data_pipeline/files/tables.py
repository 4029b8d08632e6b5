"""Reading tables as people save them, and writing them. Every cell is text."""

import contextlib
import csv
import datetime
import functools
import io
import itertools
import logging
import re
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError
from . import packing
from .encodings import encoding_of
from .packing import Part
from .scanning import is_hidden

MAX_BYTES = 2 * 2**30
MAX_CELL = 1_000_000  # Characters.
SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 20
_DELIMITED = (".csv", ".tsv")
_WORKBOOKS = (".xlsx", ".xlsm")
_NOT_READ = (".xls", ".xlsb", ".ods", ".numbers")
_FORMULA = re.compile(r"[=+@\t\r]|-(?![0-9]+(?:\.[0-9]+)?(?:e[+-]?[0-9]+)?\Z)")
_GUARDED = re.compile(r"'+[=+@\t\r-]")

Row = tuple[int, dict[str, str]]  # The line number, and the cells by lower-case column name.

log = logging.getLogger("jaxnor")
csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
warnings.filterwarnings("ignore", module="openpyxl")  # Of styles and features that it drops.


def find(folder: Path, name: str) -> Path | None:
    """The folder's `name.csv` or `name.tsv` or, failing those, `name.xlsx`, in any letter case."""
    named = sorted(path for path in folder.iterdir() if path.stem.lower() == name)
    for suffixes in (_DELIMITED, _WORKBOOKS):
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
    used = {find(folder, name) for name in names}
    suffixes = {*_DELIMITED, *_WORKBOOKS, *_NOT_READ}
    return sorted(
        path.name
        for path in folder.iterdir()
        if path.stem.lower() in names or suffixes & {suffix.lower() for suffix in path.suffixes}
        if path not in used and not is_hidden(path.name) and not path.is_dir()
    )


def headers(path: Path | Part) -> Iterator[list[str]]:
    """The column names, in lower case, of every line that `read` could take for the header."""
    return ([cell.lower() for cell in cells] for *_, cells in _head(_only(path), SEPARATORS))


def described(names: Sequence[str]) -> str:
    """For a message: what a table has in place of the columns that were looked for."""
    return f"the columns seem to be {', '.join(names)[:200]}" if names else "it is empty"


def read(
    path: Path | Part,
    required: Sequence[str],
    *,
    may_be_empty: Sequence[str] = (),
    may_repeat: Collection[str] = (),
) -> Iterator[Row]:
    """The rows under the first line that names the required columns. Blank rows are skipped.

    The cells of columns that share a name in `may_repeat` are joined with commas.
    """
    path = _only(path)
    start, separator, names = _header(path, required, may_repeat)
    repeated = {name for name in may_repeat if name and names.count(name) > 1}
    filled = [name for name in required if name not in may_be_empty]
    named = max(at for at, name in enumerate(names, 1) if name)
    unnamed = 0  # The first line that has text past the last named column.
    widths: dict[int, int] = {}  # The first line with each number of cells.
    advice = f"put quotes around a cell that contains {separator!r}"
    for line, cells in _records(path, separator, start):
        widths.setdefault(len(cells), line)
        if any(cells[named:]):
            if separator and len(cells) > len(names):
                counts = f"{len(cells)} cells under {len(names)} columns"
                raise InputError(f"{path}, line {line}: {counts}; {advice}")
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
            f"{path}, line {unnamed}: a column without a name is not read. If it holds the rest of "
            f"the cell under '{names[named - 1]}', join the two and put quotes around them."
        )
    if separator and len(widths) > 1 and max(widths) > len(names):  # Its last cells are blank.
        log.warning(f"{path}, line {widths[max(widths)]}: more cells than other lines; {advice}.")


def read_numbered(source: Path, width: int) -> Iterator[Row]:
    """The rows of a table without a header, at least `width` wide. Columns are "1", "2", ..."""
    path = _only(source)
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


def lines(path: Path | Part) -> Iterator[str]:
    """A text file's lines, with their ends."""
    part = _only(path)
    try:
        with part.open() as file:
            yield from io.TextIOWrapper(file, encoding_of(part), newline="")
    except UnicodeError as error:
        raise InputError(f"{part} is not text, or is cut short; save it as 'CSV UTF-8'") from error


def write(
    path: Path, columns: Sequence[str], rows: Iterable[Sequence[object]], *, guard: bool = True
) -> None:
    """Writes a comma-separated UTF-8 table. With `guard`, its text is made `inert`."""
    every: Iterable[Sequence[object]] = itertools.chain([columns], rows)
    if guard:
        every = ([inert(x) if isinstance(x, str) else x for x in row] for row in every)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(every)


def inert(cell: str) -> str:
    """Keeps a spreadsheet from running a cell as a formula, by an apostrophe that `read` drops."""
    return f"'{cell}" if _FORMULA.match(cell) or _GUARDED.match(cell) else cell


def _plain(cells: list[str]) -> list[str]:
    return [cell[1:] if _GUARDED.match(cell) else cell for cell in cells]


def parts(path: Path) -> tuple[Part, ...]:
    """The file itself, or the tables that it packs. One past the size limit is refused."""
    if not path.is_file():
        raise InputError(f"{path} is not a file")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GiB a table")
    _check_format(path)
    return packing.parts(path)


def is_workbook(part: Part) -> bool:
    """Whether it is Excel's own format, and not text."""
    return part.suffix in _WORKBOOKS


def _only(path: Path | Part) -> Part:
    first, *others = (path,) if isinstance(path, Part) else parts(path)
    if others:
        raise InputError(f"{path} holds several tables; unpack it, and name one")
    return first


def _check_format(path: Path) -> None:
    if path.suffix.lower() in _NOT_READ:
        raise InputError(f"{path} is in a format that is not read; save it as 'CSV UTF-8' or .xlsx")


def _head(path: Part, separators: str) -> Iterator[tuple[int, str, list[str]]]:
    """The first lines' numbers, and their cells by each separator. A workbook's separator is ""."""
    if is_workbook(path):
        for number, row in itertools.islice(_sheet(path), LINES_ABOVE_HEADER + 1):
            yield number, "", row
    else:
        for number, line in enumerate(itertools.islice(lines(path), LINES_ABOVE_HEADER + 1), 1):
            for separator in separators:
                yield number, separator, _cells(line, separator)


def _header(
    path: Part, required: Sequence[str], may_repeat: Collection[str]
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
    raise InputError(f"{path} has no column named {missing}; {described(nearest)}")


def _records(path: Part, separator: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each record that is not blank, after `skip` lines."""
    records = _delimited(path, separator, skip) if separator else _sheet(path)
    return ((line, cells) for line, cells in records if line > skip and any(cells))


def _cells(line: str, separator: str) -> list[str]:
    """One line's cells, if this were its separator."""
    try:
        found = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return _plain([cell.strip() for cell in found])


def _delimited(path: Part, separator: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    source, copy = itertools.tee(itertools.islice(lines(path), skip, None))
    # The strict mode refuses a space after a closing quote, so quotes are checked here instead.
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    line = skip + 1
    try:
        for record in reader:
            following = skip + reader.line_num + 1
            text = "".join(itertools.islice(copy, following - line))
            if '"' in text and not _well_quoted(separator).fullmatch(text):
                if separator != "\t" or following > line + 1:
                    raise InputError(f"{path}, line {line}: check its quotation marks")
                record = [_unquoted(cell, path, line) for cell in text.split("\t")]
            cells = [cell.strip() for cell in record]
            yield line, _plain(cells) if "'" in text else cells
            line = following
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a cell is longer than the limit of {MAX_CELL:,} characters, "
            "or a quotation mark is never closed"
        ) from error


@functools.cache
def _well_quoted(separator: str) -> re.Pattern[str]:
    """A record in which every cell that opens with a quote ends with the one that closes it."""
    between = re.escape(separator)
    padding = "" if separator == " " else " *+"
    cell = rf' *+(?:"(?:[^"]++|"")*+"{padding}|(?!")[^{between}\r\n]*+)'
    return re.compile(rf"{cell}(?:{between}{cell})*+[\r\n]*")


def _unquoted(cell: str, path: Part, line: int) -> str:
    """A cell between tabs, where most programs write quotation marks as the text that they are."""
    if _well_quoted("\t").fullmatch(cell):
        return "".join(_cells(cell, "\t"))
    if cell.count('"') == 1:
        raise InputError(f"{path}, line {line}: check its quotation marks")
    return cell


def _sheet(path: Part) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each row of the first sheet that is not hidden."""
    import openpyxl

    try:
        with path.open() as file:
            content = io.BytesIO(file.read())
        with zipfile.ZipFile(content) as archive:
            packing.check_unpacked(path, sum(part.file_size for part in archive.infolist()))
        book = openpyxl.load_workbook(content, read_only=True, data_only=True)
        with contextlib.closing(book):
            sheet = next(sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            sheet.reset_dimensions()  # Many programs record them wrongly.
            for number, row in enumerate(sheet.iter_rows(), 1):
                yield number, _plain([_text(cell) for cell in row])
    except InputError:
        raise
    except Exception as error:  # From the zip file, the XML parser or the library itself.
        raise InputError(
            f"{path} cannot be read as an Excel workbook ({error}); save it as 'CSV UTF-8'"
        ) from error


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if type(value) in (int, float):
        digits = str(value) if isinstance(value, int) else f"{value:.15g}"
        is_padded = set(cell.number_format) == {"0"}  # The format 000 shows 7 as 007.
        return digits.zfill(len(cell.number_format)) if is_padded else digits
    return "" if value is None else str(value).strip()
