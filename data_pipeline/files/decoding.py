"""Reading, hashing and decoding many picture files in Grain's workers, ahead of their use."""

import contextlib
import dataclasses
import functools
import itertools
import json
import multiprocessing
import os
import shutil
import signal
import sys
import threading
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import grain
import numpy as np
from jaxtyping import UInt8

from ..errors import InputError
from . import pictures, worker_main
from .pictures import Resize

BATCH = 64
FILES_A_WORKER = 2000  # A process takes a second to start, so fewer files are left to threads.
BATCHES_A_WORKER = 6  # The most that each keeps in shared memory.
SHARED_MEMORY = Path("/dev/shm")


@dataclasses.dataclass(frozen=True)
class Opened:
    """A file's hash and thumbnail, or else why it cannot be used."""

    hash: str = ""
    thumbnail: bytes = b""
    problem: str = ""


class DecodedFiles(NamedTuple):
    """Some files in order. The pixels of one with a problem are black."""

    files: list[Opened]
    pixels: UInt8[np.ndarray, "file size size 3"]


def decoded(paths: Sequence[Path], resize: Resize) -> Iterator[DecodedFiles]:
    """The files in order, `BATCH` at a time."""
    # Every worker is sent the whole list, which for a million paths must be small and flat.
    batches = [
        zlib.compress(json.dumps([os.fspath(path) for path in paths[at : at + BATCH]]).encode(), 1)
        for at in range(0, len(paths), BATCH)
    ]
    source = grain.MapDataset.source(batches).map(functools.partial(_read, resize))
    workers = worker_count(len(paths), resize.size)
    threads = 0 if workers else cores()
    dataset = source.to_iter_dataset(grain.ReadOptions(threads, prefetch_buffer_size=2 * threads))
    options = grain.multiprocessing.MultiprocessingOptions(workers)
    with contextlib.ExitStack() as stack:
        with _without_main() if workers else contextlib.nullcontext():
            stream = iter(dataset.mp_prefetch(options, worker_init_fn=_follow_parent))
            stack.callback(stream.close)
            first = list(itertools.islice(stream, workers))  # Each has started by then.
        while first:
            yield first.pop(0)
        yield from stream


def cores() -> int:
    """How many this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def worker_count(files: int, size: int) -> int:
    """A process for each core, as far as the work and shared memory go; 0 leaves it to threads."""
    if multiprocessing.current_process().daemon or not SHARED_MEMORY.is_dir():
        return 0
    room = shutil.disk_usage(SHARED_MEMORY).free // (BATCHES_A_WORKER * BATCH * size * size * 3)
    count = min(cores(), files // FILES_A_WORKER, room)
    return count if count > 1 else 0


def _read(resize: Resize, packed: bytes) -> DecodedFiles:
    names = json.loads(zlib.decompress(packed))
    batch = DecodedFiles([], np.zeros((len(names), resize.size, resize.size, 3), np.uint8))
    for row, name in enumerate(names):
        try:
            digest, batch.pixels[row], thumbnail = resize(pictures.read_bytes(Path(name)))
            batch.files.append(Opened(digest, thumbnail))
        except InputError as error:
            batch.files.append(Opened(problem=str(error)))
    return batch


@contextlib.contextmanager
def _without_main() -> Iterator[None]:
    """A new process would run the user's script again, and it may have no `__main__` guard."""
    main = sys.modules["__main__"]
    sys.modules["__main__"] = worker_main
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _follow_parent(*_: int) -> None:
    """A worker leaves Ctrl-C to its parent, and ends when that does, even by SIGKILL."""

    def wait() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait, daemon=True).start()
