"""The records of a delimited text file."""

import csv
import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError

MAX_CELL = 1_000_000  # Characters.

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))


def lines(path: Path) -> Iterator[str]:
    """The file's lines, with their ends."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            yield from file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from error


def cells(line: str, separator: str) -> list[str]:
    """One line's cells, if this were its separator."""
    try:
        found = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in found]


def records(path: Path, separator: str, skip: int) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each record after the first `skip` lines."""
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
            yield line, [cell.strip() for cell in record]
            line = following
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: a cell is longer than the limit of {MAX_CELL:,} characters, "
            "or a quotation mark is never closed"
        ) from error


@functools.cache
def _well_quoted(separator: str) -> re.Pattern[str]:
    """A record in which every cell that opens with a quote ends with the one that closes it."""
    between, padding = re.escape(separator), "" if separator == " " else " *+"
    cell = rf' *+(?:"(?:[^"]++|"")*+"{padding}|(?!")[^{between}\r\n]*+)'
    return re.compile(rf"{cell}(?:{between}{cell})*+[\r\n]*")


def _unquoted(cell: str, path: Path, line: int) -> str:
    """A cell between tabs, where most programs write quotation marks as the text that they are."""
    if _well_quoted("\t").fullmatch(cell):
        return "".join(cells(cell, "\t"))
    if cell.count('"') == 1:
        raise InputError(f"{path}, line {line}: check its quotation marks")
    return cell
