"""Writing files and folders so that a killed process leaves the old state or the new one."""

import contextlib
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path

import filelock

from ..errors import InputError

_URL = re.compile(r"[a-z][a-z0-9+-]+:/", re.IGNORECASE)  # `Path` leaves one slash of the two.


def local_path(given: str | Path) -> Path:
    """A path from the user. A URL is refused, as it would name a local folder such as `gs:`."""
    if _URL.match(str(given)):
        raise InputError(
            f"{given} is a URL, and jaxnor needs a path. Mount the storage and give a path under "
            "the mount: for a Cloud Storage bucket with a hierarchical namespace, `gcsfuse "
            "--metadata-cache-ttl-secs=0 --metadata-cache-negative-ttl-secs=0 BUCKET FOLDER` "
            "(see docs/hosts.md)"
        )
    return Path(given)


def default_cache() -> Path:
    """$JAXNOR_CACHE, or `jaxnor` in the user's cache folder."""
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return local_path(os.environ.get("JAXNOR_CACHE") or base / "jaxnor")


def is_writable(folder: Path) -> bool:
    """Whether files can be made in a folder, which is created if need be."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def writable_cache() -> Path:
    """The cache, for work that cannot do without it."""
    if not is_writable(folder := default_cache()):
        raise InputError(f"cannot write to the cache, {folder}; set JAXNOR_CACHE to another folder")
    return folder


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that replaces `path` once it is whole."""
    path = path.absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = _scratch_for(path)
    try:
        yield scratch
        scratch.replace(path)
    finally:
        _remove(scratch)


@contextlib.contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A scratch folder that becomes `path` once it is whole. `path` must be absent or empty."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} already exists; name a new folder")
    with replacing(path) as scratch:
        scratch.mkdir()
        yield scratch


@contextlib.contextmanager
def sole_writer(folder: Path, wait_seconds: float = 0) -> Iterator[None]:
    """Keeps a second process from writing to a folder, and clears what a killed one left."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / ".lock").acquire(wait_seconds)
    except filelock.Timeout as error:
        raise InputError(f"another process is writing to {folder}") from error
    with held:
        clear_partial(folder)
        yield


def clear_partial(folder: Path, name: str = "*") -> None:
    """Removes what killed writers left of `name`. The caller's lock must keep live ones out."""
    for scratch in folder.glob(f".{name}.????????.partial"):
        _remove(scratch)


def discard(path: Path) -> None:
    """Removes a folder, if it is there. Its name is gone in one step."""
    with contextlib.suppress(FileNotFoundError):
        _remove(path.replace(_scratch_for(path)))


def _scratch_for(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def is_unused(folder: Path) -> bool:
    """Whether a folder is absent, or has only hidden files."""
    return not folder.exists() or all(path.name.startswith(".") for path in folder.iterdir())
