"""Finding the pictures in a folder, and saying what else was there."""

import logging
import os
from collections.abc import Collection, Iterator
from pathlib import Path

from ..errors import listing
from . import pictures

_OF_THE_SYSTEM = ("thumbs.db", "desktop.ini", "__macosx")

log = logging.getLogger("jaxnor")


def is_hidden(name: str) -> bool:
    """Whether a file manager hides it, as it does a spreadsheet's lock file."""
    return name.startswith((".", "~$")) or name.lower() in _OF_THE_SYSTEM


def pictures_in(
    folder: Path, suffixes: Collection[str] = pictures.SUFFIXES, *, deep: bool = True
) -> list[Path]:
    """The files with these suffixes, sorted. A warning counts and names all else but the hidden."""
    found: list[Path] = []
    others: list[Path] = []
    for path in sorted(_entries(folder, deep)):
        is_read = path.suffix.lower() in suffixes and path.is_file()
        (found if is_read else others).append(path)
    if others:
        names = [f"{path.relative_to(folder)}{'/' * path.is_dir()}" for path in others]
        log.warning("Left out of %s, as not pictures: %d.%s", folder, len(names), listing(names))
    return found


def _entries(folder: Path, deep: bool) -> Iterator[Path]:
    """A folder that is a link, or cannot be listed, is an entry itself."""
    for path in folder.iterdir():
        if is_hidden(path.name):
            continue
        if deep and path.is_dir() and not path.is_symlink() and os.access(path, os.R_OK | os.X_OK):
            yield from _entries(path, deep)
        else:
            yield path
