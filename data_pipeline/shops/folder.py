"""An imported catalogue's folder, and what one import leaves there for the next."""

import contextlib
import dataclasses
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..errors import InputError
from ..files import tables
from ..files.folders import is_unused, new_folder, sole_writer
from ..files.json_files import read_versioned, write_json

FORMAT_VERSION = 1
RECORD = "shop.json"
PICTURES = "pictures"
_MEMORY = ".last-import.json"
_NEXT = ".next"
_ITEMS = "items.csv"
_WHAT = "an imported shop"

Cells = dict[str, str]
Table = tuple[Sequence[str], Sequence[Sequence[str]]]


@dataclasses.dataclass
class Memory:
    """Items are by id. The pictures' folder is relative to the catalogue."""

    imported: dict[str, Cells] = dataclasses.field(default_factory=dict)  # Before corrections.
    shown: list[str] = dataclasses.field(default_factory=list)  # Those that went into items.csv.
    corrections: dict[str, Cells] = dataclasses.field(default_factory=dict)
    removed: list[str] = dataclasses.field(default_factory=list)
    waiting: list[list[str]] = dataclasses.field(default_factory=list)  # The user's outfit rows.
    seen: dict[str, str] = dataclasses.field(default_factory=dict)  # Kinds, by picture hash.
    baskets: list[list[str]] = dataclasses.field(default_factory=list)
    links: list[list[str]] = dataclasses.field(default_factory=list)
    images: str = ""


def platform_of(catalogue: Path) -> str | None:
    """The platform that a catalogue was imported from, as `related.write` takes it."""
    if not (catalogue / RECORD).is_file():
        return None
    return read_versioned(catalogue / RECORD, _WHAT, FORMAT_VERSION).get("platform")


@contextlib.contextmanager
def opened(out: Path, platform: str) -> Iterator[Memory]:
    """Locks a new folder or an earlier import's, and gives what that import left."""
    if out.is_file() or not (is_unused(out) or platform_of(out)):
        raise InputError(f"{out} exists and is not an earlier import of a shop; name a new folder")
    with sole_writer(out):
        _finish(out)
        if not (out / _MEMORY).exists() and not (out / _ITEMS).exists():
            # Written first, so that an import that stops can go on with the pictures it has.
            write_json(out / RECORD, {"format_version": FORMAT_VERSION, "platform": platform})
            yield Memory()
        elif (earlier := platform_of(out)) != platform:
            raise InputError(f"{out} is from {earlier}, not from {platform}; name a new folder")
        else:
            yield _remembered(out)


def _remembered(out: Path) -> Memory:
    try:
        record = read_versioned(out / _MEMORY, _WHAT, FORMAT_VERSION)
        return Memory(**{field.name: record[field.name] for field in dataclasses.fields(Memory)})
    except (InputError, KeyError) as error:
        raise InputError(
            f"without a whole {out / _MEMORY}, corrections of {_ITEMS} cannot be told from the "
            f"shop's changes; restore it, or move it and {_ITEMS} away to start again"
        ) from error


def commit(out: Path, written: Mapping[str, Table], memory: Memory) -> None:
    """Replaces the tables and the memory together. A table without rows is removed."""
    with new_folder(out / _NEXT) as staged:
        for name, (columns, rows) in written.items():
            (staged / name).touch()
            if rows:
                tables.write(staged / name, columns, rows)
        write_json(staged / _MEMORY, {"format_version": FORMAT_VERSION, **vars(memory)})
    (out / _NEXT / _ITEMS).replace(out / _ITEMS)
    _finish(out)


def _finish(out: Path) -> None:
    """An update has happened once its items.csv is in place: completes it if so, else drops it."""
    if not (staged := out / _NEXT).is_dir():
        return
    if (staged / _ITEMS).exists():
        staged = staged.replace(out / f"{_NEXT}.00000000.partial")  # In one step.
    else:
        for path in sorted(staged.iterdir(), reverse=True):
            if path.stat().st_size:
                path.replace(out / path.name)
            else:
                (out / path.name).unlink(missing_ok=True)
    shutil.rmtree(staged)
