"""Remembering what each file held, so that an unchanged one need not be read again."""

import concurrent.futures
import contextlib
import hashlib
import os
import stat
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..errors import InputError
from ..files import pictures
from .feature_cache import FeatureCache

SECOND = 10**9
# A file that changed within a tick of its file system's clock may change again unnoticed.
TICK = SECOND // 20
COARSE_TICK = 2 * SECOND
THREADS = 16  # Of `stat`, which is slow on a network's file system.
AT_ONCE = 4096


def stamp(path: Path) -> str:
    """What changes whenever the file does; "" if it is no file, or is too fresh to tell."""
    try:
        found = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return ""
    changed = found.st_ctime_ns  # Unlike the time of modification, no program can set it back.
    is_fresh = time.time_ns() - changed < (TICK if changed % SECOND else COARSE_TICK)
    if is_fresh or not stat.S_ISREG(found.st_mode):
        return ""
    facts = path.name, found.st_ino, found.st_size, found.st_mtime_ns, changed
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]


class FileHashes:
    """`known` has the content's hash of those files that are as they were, by position."""

    def __init__(self, paths: Sequence[Path], cache_dir: Path | None) -> None:
        self._cache = FeatureCache(cache_dir, "files")
        parts = [paths[at : at + AT_ONCE] for at in range(0, len(paths), AT_ONCE)]
        with concurrent.futures.ThreadPoolExecutor(THREADS) as pool:
            stamped = pool.map(lambda some: [stamp(path) for path in some], parts)
            self._stamps = [each for part in stamped for each in part]
        found = {number: x for number, x in enumerate(self._stamps) if x in self._cache}
        contents = self._cache.get(list(found.values()))["content"] if found else ()
        self.known: dict[int, str] = dict(zip(found, contents, strict=True))

    @contextlib.contextmanager
    def noting(self) -> Iterator[Callable[[Mapping[int, str]], None]]:
        """Gives a function that takes the hashes of files that were just read."""
        with self._cache.adding() as add:

            def note(hashes: Mapping[int, str]) -> None:
                new = {
                    self._stamps[number]: digest
                    for number, digest in hashes.items()
                    if self._stamps[number] and self.known.get(number) != digest
                }
                add(list(new), {"content": np.array(list(new.values()), object)})
                self.known.update(hashes)

            yield note


def hash_files(
    paths: Sequence[Path], cache_dir: Path | None
) -> tuple[dict[int, str], dict[int, str]]:
    """By position: the hash of each file that can be read, and the reason for each that cannot."""
    hashes = FileHashes(paths, cache_dir)
    rest = [number for number in range(len(paths)) if number not in hashes.known]
    found = {}
    problems = {}
    for number in tqdm(rest, "reading", unit=" files", delay=2):
        try:
            found[number] = pictures.content_hash(pictures.read_bytes(paths[number]))
        except InputError as error:
            problems[number] = str(error)
    with hashes.noting() as note:
        note(found)
    return dict(sorted(hashes.known.items())), problems
