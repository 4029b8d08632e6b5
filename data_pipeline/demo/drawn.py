"""Folders of demo data in the cache: drawn once, and again if they are damaged."""

import hashlib
import logging
import shutil
from collections.abc import Callable
from pathlib import Path

import filelock

from ..files.folders import clear_partial

log = logging.getLogger("jaxnor")


def kept(folder: Path, draw: Callable[[Path], None]) -> Path:
    """The folder, whole. A file beside it has the digest of what was drawn."""
    record = folder.with_suffix(".sha256")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder.with_suffix(".lock")):
        clear_partial(folder.parent, folder.name)
        if record.exists() and folder.exists():
            if record.read_text("latin-1") == _digest(folder):
                return folder
            log.warning("%s is damaged; drawing it again.", folder)
        shutil.rmtree(folder, ignore_errors=True)
        draw(folder)
        record.write_text(_digest(folder))
    return folder


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("[!.]*.*")):
        digest.update(path.read_bytes())
    return digest.hexdigest()
