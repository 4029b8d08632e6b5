"""Writing files and folders so that a killed process leaves the old state or the new one."""

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

import filelock

from .errors import InputError


def default_cache() -> Path:
    """$JAXNOR_CACHE, or `jaxnor` in the user's cache folder."""
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("JAXNOR_CACHE") or base / "jaxnor")


def _beside(path: Path) -> Path:
    path = path.absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A scratch folder that becomes `path` once it is whole. `path` must be absent or empty."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists; name a new folder")
    scratch = _beside(path)
    scratch.mkdir()
    try:
        yield scratch
        scratch.replace(path)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch file that replaces `path` once it is whole."""
    scratch = _beside(path)
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextlib.contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Keeps a second process from writing to a folder."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout as error:
        raise InputError(f"another process is writing to {folder}") from error
    with held:
        yield


def is_unused(folder: Path) -> bool:
    """Whether a folder is absent, or has only hidden files."""
    return not folder.exists() or all(path.name.startswith(".") for path in folder.iterdir())
