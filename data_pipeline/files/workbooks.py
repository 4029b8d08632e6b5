"""The rows of an Excel workbook, as text."""

import contextlib
import datetime
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError

SUFFIXES = (".xlsx", ".xlsm")

warnings.filterwarnings("ignore", module="openpyxl")  # Of styles and features that it drops.


def records(path: Path, max_bytes: int) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each row of the first sheet that is not hidden."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > max_bytes:
                raise InputError(f"{path} unpacks to more than {max_bytes // 2**30} GiB, the limit")
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
        with contextlib.closing(book):
            sheet = next(sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            sheet.reset_dimensions()  # Many programs record them wrongly.
            for number, row in enumerate(sheet.iter_rows(), 1):
                yield number, [_text(cell) for cell in row]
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
