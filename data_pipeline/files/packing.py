"""The files inside a download, which may be packed. Nothing is unpacked to disk."""

import bz2
import contextlib
import dataclasses
import functools
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from ..errors import InputError
from .scanning import is_hidden

MAX_UNPACKED = 2 * 2**30  # Bytes, of all that is read from one packed file.
MOST_PARTS = 1000
_COMPRESSED: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# What an archive's files may end in. It is read for the first of these that it has.
_READ = (".csv", ".tsv", ".xlsx", ".xlsm", ".xml", ".rss", ".atom", ".json", ".txt", "")
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, OSError)


@dataclasses.dataclass(frozen=True)
class Part:
    """A plain file, a compressed one, or a `member` of an archive. It prints as its name."""

    path: Path
    member: str = ""
    changed: tuple[int, ...] = ()  # So that what is cached of it lasts only as long as it does.

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def suffix(self) -> str:
        """That of its content, in lower case."""
        name = self.path.stem if self.path.suffix.lower() in _COMPRESSED else self.path.name
        return PurePosixPath(self.member or name).suffix.lower()

    @contextlib.contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """Its content."""
        with _unpacking(self.path), contextlib.ExitStack() as stack:
            file: Any
            if not self.member:
                file = _COMPRESSED.get(self.path.suffix.lower(), open)(self.path, "rb")
            elif _is_tar(self.path):
                file = stack.enter_context(tarfile.open(self.path)).extractfile(self.member)
            else:
                file = stack.enter_context(zipfile.ZipFile(self.path)).open(self.member)
            yield stack.enter_context(file)


def parts(path: Path) -> tuple[Part, ...]:
    """Most files have one. A large export comes as an archive of several."""
    status = path.stat()
    return _parts(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@functools.lru_cache(16)
def _parts(path: Path, changed: tuple[int, ...]) -> tuple[Part, ...]:
    whole = Part(path, "", changed)
    if path.suffix.lower() in _COMPRESSED or path.suffix.lower() == ".tgz":
        with _unpacking(path), _COMPRESSED.get(path.suffix.lower(), gzip.open)(path) as file:
            check_unpacked(path, file.seek(MAX_UNPACKED + 1))
    if not _is_tar(path) and path.suffix.lower() != ".zip":
        return (whole,)
    sizes = _sizes(path)
    shown = (name for name in sizes if not any(map(is_hidden, PurePosixPath(name).parts)))
    every = [Part(path, name, changed) for name in sorted(shown)]
    found = next(filter(None, ([x for x in every if x.suffix == end] for end in _READ)), [])
    if not 0 < len(found) <= MOST_PARTS:
        raise InputError(f"{path} holds {len(found):,} tables, and may hold 1 to {MOST_PARTS:,}")
    check_unpacked(path, sum(sizes[part.member] for part in found))
    return tuple(found)


def check_unpacked(source: Path | Part, size: int) -> None:
    """Refuses a size past the limit."""
    if size > MAX_UNPACKED:
        raise InputError(f"{source} unpacks to more than {MAX_UNPACKED // 2**30} GiB, the limit")


def _is_tar(path: Path) -> bool:
    return bool({".tar", ".tgz"} & {suffix.lower() for suffix in path.suffixes[-2:]})


def _sizes(path: Path) -> dict[str, int]:
    """Of an archive's files. Neither library reads past a file's stated size."""
    with _unpacking(path):
        if _is_tar(path):
            with tarfile.open(path) as tar:
                return {member.name: member.size for member in tar if member.isreg()}
        with zipfile.ZipFile(path) as archive:
            return {x.filename: x.file_size for x in archive.infolist() if not x.is_dir()}


@contextlib.contextmanager
def _unpacking(path: Path) -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, RuntimeError) as error:  # The last is for a password or an unknown method.
        if isinstance(error, OSError) and error.errno:  # The system's, and not the file's.
            raise
        raise InputError(f"{path} cannot be unpacked ({error}); download it again") from error
