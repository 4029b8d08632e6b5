"""What is computed once for each content, such as a frozen network's features of a picture."""

import contextlib
import logging
import os
import threading
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from ..files.folders import is_writable, replacing

FORMAT_VERSION = 2
KEY = "hash"
# New rows are written at the first of these, which is so the most that a killed process loses.
MOST_ROWS = 8192
MOST_BYTES = 2**27
MOST_SECONDS = 30

Arrays = dict[str, np.ndarray]  # A row for each key. Text and bytes are arrays of objects.
Add = Callable[[Sequence[str], Arrays], None]

log = logging.getLogger("jaxnor")


class FeatureCache:
    """Rows of named arrays by hash, in Arrow files that never change and are mapped into memory.

    `name` must identify everything besides the hash that the rows depend on. Any number of
    processes may add files. Without a folder that can be written to, new rows stay in memory.
    """

    columns: Sequence[str] = ()  # Of each file, if not all.

    def __init__(self, cache_dir: Path | None, name: str) -> None:
        self.folder = cache_dir and cache_dir / f"features-v{FORMAT_VERSION}" / name
        self._writable = bool(self.folder and is_writable(self.folder))
        self._parts: list[pa.RecordBatch] = []
        self._starts = [0]
        self._places: dict[str, int] = {}  # Counted through all parts.
        self._files: dict[Path, pa.RecordBatch] = {}
        self._lock = threading.Lock()
        self.refresh()

    def refresh(self) -> None:
        """Takes in the files that other processes have added."""
        for path in sorted(self.folder.glob("*.arrow")) if self.folder else ():
            try:
                if path not in self._files:
                    self._open(path)
            except (pa.ArrowException, OSError) as error:
                if os.path.exists(path):  # noqa: PTH110  A link may lead to a closed folder.
                    log.warning("%s is damaged (%s); making its rows again.", path, error)
                with contextlib.suppress(OSError):
                    path.unlink()

    def _open(self, path: Path) -> None:
        with pa.memory_map(str(path)) as source:
            part = pa.ipc.open_file(source).get_batch(0)
        self._files[path] = part.select(self.columns or part.column_names)
        self._hold(self._files[path])

    def _hold(self, part: pa.RecordBatch) -> None:
        with self._lock:
            start = self._starts[-1]
            self._parts.append(part)
            self._starts.append(start + len(part))
            self._places.update(zip(keys_of(part), range(start, start + len(part)), strict=True))

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def missing(self, keys: Iterable[str]) -> list[str]:
        """Those that have no row, each once."""
        return [key for key in dict.fromkeys(keys) if key not in self._places]

    def get(self, keys: Sequence[str]) -> Arrays:
        """A row for each of one or more keys."""
        places = np.fromiter(map(self._places.__getitem__, keys), int, len(keys))
        parts = np.searchsorted(self._starts, places, "right") - 1
        order = np.argsort(parts, stable=True)
        found: Arrays = {}
        for at in np.split(order, 1 + np.flatnonzero(np.diff(parts[order]))):
            part = parts[at[0]]
            for name, x in rows_of(self._parts[part], places[at] - self._starts[part]).items():
                if name not in found:
                    found[name] = np.empty((len(keys), *x.shape[1:]), x.dtype)
                found[name][at] = x
        return found

    def hold(self, keys: Sequence[str], arrays: Arrays) -> None:
        """Keeps rows in this process's memory alone."""
        self._hold(packed(keys, arrays))

    def add(self, keys: Sequence[str], arrays: Arrays) -> None:
        """Stores rows as one file."""
        part = packed(keys, arrays)
        if not (self.folder and self._writable):
            self._hold(part)
            return
        path = self.folder / f"{uuid.uuid4().hex[:16]}.arrow"
        with (
            replacing(path) as scratch,
            pa.OSFile(str(scratch), "wb") as file,
            pa.ipc.new_file(file, part.schema) as writer,
        ):
            writer.write_batch(part)
        try:
            self._open(path)
        except FileNotFoundError:  # Another process has tidied it away already.
            self._hold(part)

    @contextlib.contextmanager
    def adding(self) -> Iterator[Add]:
        """Like `add`, for a few rows at a time. All are stored by the end, however that comes."""
        keys: list[str] = []
        parts: list[Arrays] = []
        since = time.monotonic()

        def store() -> None:
            nonlocal since
            if keys:
                self.add(keys, {n: np.concatenate([x[n] for x in parts]) for n in parts[0]})
            keys.clear()
            parts.clear()
            since = time.monotonic()

        def add(more: Sequence[str], arrays: Arrays) -> None:
            parts.append(arrays)
            keys.extend(more)
            size = len(keys) * sum(x[:1].nbytes for x in arrays.values())
            is_full = len(keys) >= MOST_ROWS or size >= MOST_BYTES
            if is_full or time.monotonic() - since >= MOST_SECONDS:
                store()

        try:
            yield add
        finally:
            store()

    def fetch(self, hashes: Sequence[str], compute: Callable[[list[int]], Arrays]) -> Arrays:
        """A row for each hash. `compute` is given the positions of those that are missing."""
        if missing := {key: at for at, key in enumerate(hashes) if key not in self._places}:
            self.add(list(missing), compute(list(missing.values())))
        return self.get(hashes)


def packed(keys: Sequence[str], arrays: Arrays) -> pa.RecordBatch:
    """Rows in Arrow's form."""
    columns = {KEY: pa.array(keys, pa.string())}
    for name, x in arrays.items():
        if x.dtype == object:
            columns[name] = pa.array(x)
        else:
            columns[name] = pa.FixedShapeTensorArray.from_numpy_ndarray(np.ascontiguousarray(x))
    return pa.record_batch(columns)


def keys_of(part: pa.RecordBatch) -> list[str]:
    """Of what `packed` gave."""
    return part[KEY].to_numpy(zero_copy_only=False).tolist()


def rows_of(part: pa.RecordBatch, rows: np.ndarray) -> Arrays:
    """Some of its rows."""
    return {
        name: x.to_numpy_ndarray()[rows]
        if isinstance(x, pa.FixedShapeTensorArray)
        else x.take(rows).to_numpy(zero_copy_only=False)
        for name, x in zip(part.column_names, part.columns, strict=True)
        if name != KEY
    }
