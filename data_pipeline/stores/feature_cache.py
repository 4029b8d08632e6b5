"""Features of a frozen network, computed once for each picture's content."""

import contextlib
import logging
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import filelock
import numpy as np
import safetensors.numpy

from ..files.folders import is_writable

FORMAT_VERSION = 1
_DAMAGE = (sqlite3.DatabaseError, safetensors.SafetensorError)

Arrays = dict[str, np.ndarray]
Result = TypeVar("Result")

log = logging.getLogger("jaxnor")


class FeatureCache:
    """A SQLite table from picture hash to named arrays. Each `fetch` commits what it computed.

    `name` must identify everything besides the picture that the features depend on. Where the
    folder cannot be written to, features are computed each time.
    """

    def __init__(self, cache_dir: Path, name: str) -> None:
        self._path = cache_dir / f"features-v{FORMAT_VERSION}" / f"{name}.sqlite"
        self._usable = is_writable(self._path.parent)

    def _once(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        try:
            with contextlib.closing(sqlite3.connect(self._path, timeout=600)) as db, db:
                db.execute(
                    "CREATE TABLE IF NOT EXISTS features (hash TEXT PRIMARY KEY, arrays BLOB)"
                )
                return work(db)
        except sqlite3.OperationalError as error:  # A full disk, say, and not a damaged file.
            raise OSError(f"cannot use the cache {self._path}: {error}") from error

    def _transact(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """Runs one transaction, on an empty cache if this one is damaged."""
        with contextlib.suppress(*_DAMAGE):
            return self._once(work)
        with filelock.FileLock(self._path.with_suffix(".lock")):
            try:
                return self._once(work)  # Another thread may have replaced it meanwhile.
            except _DAMAGE as error:
                log.warning("%s is damaged (%s); computing its features again.", self._path, error)
                self._path.unlink()
                return self._once(work)

    def fetch(
        self, hashes: Sequence[str], compute: Callable[[list[int]], Arrays], *, keep: bool = True
    ) -> Arrays:
        """A row for each hash. `compute` is given the positions of those that are missing."""
        if not self._usable:
            return compute(list(range(len(hashes))))

        def read(db: sqlite3.Connection) -> dict[str, Arrays]:
            query = "SELECT arrays FROM features WHERE hash = ?"
            found = {digest: db.execute(query, (digest,)).fetchone() for digest in hashes}
            return {digest: safetensors.numpy.load(row[0]) for digest, row in found.items() if row}

        rows = self._transact(read)
        missing = {digest: at for at, digest in enumerate(hashes) if digest not in rows}
        arrays = compute(list(missing.values())) if missing else {}
        for at, digest in enumerate(missing):
            rows[digest] = {name: np.ascontiguousarray(x[at]) for name, x in arrays.items()}
        if keep and missing:
            new = [(digest, safetensors.numpy.save(rows[digest])) for digest in missing]
            insert = "INSERT OR REPLACE INTO features VALUES (?, ?)"
            self._transact(lambda db: db.executemany(insert, new))
        return {name: np.stack([rows[h][name] for h in hashes]) for name in rows[hashes[0]]}
