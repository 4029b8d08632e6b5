"""Folders of demo data in the cache: drawn once, and again if they are damaged."""

import hashlib
import logging
import shutil
from collections.abc import Callable
from pathlib import Path

import filelock

from ..files.folders import clear_partial, replacing

_ENDINGS = {".jpg": b"\xff\xd9", ".png": b"IEND\xaeB`\x82", ".csv": b"\n", ".txt": b"\n"}

log = logging.getLogger("jaxnor")


def kept(folder: Path, draw: Callable[[Path], None]) -> Path:
    """The folder, whole. A file beside it has the digest of what was drawn."""
    record = folder.with_suffix(".sha256")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.with_suffix(".lock")):
        clear_partial(folder.parent, folder.name)
        if folder.exists() and record.exists() and record.read_bytes() == _digest(folder):
            return folder
        if folder.exists() and (record.exists() or not _ends_well(folder)):
            log.warning("%s is damaged; drawing it again.", folder)
            shutil.rmtree(folder)
        if not folder.exists():
            draw(folder)
        with replacing(record) as scratch:
            scratch.write_bytes(_digest(folder))
    return folder


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("[!.]*") if path.suffix in _ENDINGS)


def _digest(folder: Path) -> bytes:
    digest = hashlib.sha256()
    for path in _files(folder):
        digest.update(path.read_bytes())
    return digest.hexdigest().encode()


def _ends_well(folder: Path) -> bool:
    """The check of a folder that was drawn without a digest."""
    files = _files(folder)
    return bool(files) and all(path.read_bytes().endswith(_ENDINGS[path.suffix]) for path in files)
