"""Reading delimited tables as people save them, and writing them. Every cell is text."""

import csv
import itertools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .errors import InputError

MAX_BYTES = 2 * 2**30
SEPARATORS = ",;\t|"
LINES_ABOVE_HEADER = 20

Row = tuple[int, dict[str, str]]  # The line number, and the cells by lower-case column name.


def find(folder: Path, name: str) -> Path | None:
    """The folder's `name.csv` or `name.tsv`, in any letter case."""
    found = sorted(p for p in folder.iterdir() if p.name.lower() in (f"{name}.csv", f"{name}.tsv"))
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def read(path: Path, required: Sequence[str], *, may_be_empty: Sequence[str] = ()) -> Iterator[Row]:
    """The rows under the first line that names the required columns. Blank rows are skipped."""
    start, separator, names = _header(path, required)
    filled = [name for name in required if name not in may_be_empty]
    for line, cells in _records(path, separator, start):
        if any(cells[len(names) :]):
            raise InputError(
                f"{path}, line {line}: {len(cells)} cells under {len(names)} columns; "
                f"put quotes around a cell that contains {separator!r}"
            )
        padded = itertools.chain(cells, itertools.repeat(""))
        row = {name: cell for name, cell in zip(names, padded, strict=False) if name}
        for name in filled:
            if not row[name]:
                raise InputError(f"{path}, line {line}: the cell under '{name}' is empty")
        yield line, row


def read_numbered(path: Path, width: int) -> Iterator[Row]:
    """The rows of a table without a header, at least `width` wide. Columns are "1", "2", ..."""
    head = [line for line in itertools.islice(_lines(path), LINES_ABOVE_HEADER) if line.strip()]
    # A tab or a bar is seldom text, so they go first; commas and spaces often are.
    fits = [s for s in "\t|;, " if head and all(len(_cells(x, s)) >= width for x in head)]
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


def _lines(path: Path) -> Iterator[str]:
    try:
        if not path.is_file():
            raise InputError(f"{path} is not a file")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES // 2**30} GiB a table")
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error


def _cells(line: str, separator: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip().lower() for cell in cells]


def _header(path: Path, required: Sequence[str]) -> tuple[int, str, list[str]]:
    nearest: list[str] = []
    for number, line in enumerate(itertools.islice(_lines(path), LINES_ABOVE_HEADER + 1), 1):
        for separator in SEPARATORS:
            names = _cells(line, separator)
            if set(required) <= set(names):
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise InputError(f"{path}, line {number}: two columns are named '{twice[0]}'")
                return number, separator, names
            nearest = max(nearest, names, key=lambda n: (len(set(n) & set(required)), len(n)))
    missing = ", ".join(name for name in required if name not in nearest)
    seen = f"the columns seem to be {', '.join(nearest)[:200]}" if nearest else "it is empty"
    raise InputError(f"{path} has no column named {missing}; {seen}")


def _records(path: Path, separator: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    lines = itertools.islice(_lines(path), skip, None)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = skip + 1
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            if any(cells):
                yield line, cells
            line = skip + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: check its quotation marks ({error})") from error
