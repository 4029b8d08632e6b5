"""Features of a frozen network, computed once for each picture's content."""

import contextlib
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy

FORMAT_VERSION = 1

Arrays = dict[str, np.ndarray]


class FeatureCache:
    """A SQLite table from picture hash to named arrays. Each `fetch` commits what it computed.

    `name` must identify everything besides the picture that the features depend on.
    """

    def __init__(self, cache_dir: Path, name: str) -> None:
        self._path = cache_dir / f"features-v{FORMAT_VERSION}" / f"{name}.sqlite"
        self._path.parent.mkdir(parents=True, exist_ok=True)
        with self._connect() as db:
            db.execute("CREATE TABLE IF NOT EXISTS features (hash TEXT PRIMARY KEY, arrays BLOB)")

    def _connect(self) -> contextlib.closing[sqlite3.Connection]:
        return contextlib.closing(sqlite3.connect(self._path, timeout=600))

    def fetch(
        self, hashes: Sequence[str], compute: Callable[[list[int]], Arrays], *, keep: bool = True
    ) -> Arrays:
        """A row for each hash. `compute` is given the positions of those that are missing."""
        query = "SELECT arrays FROM features WHERE hash = ?"
        with self._connect() as db:
            found = {digest: db.execute(query, (digest,)).fetchone() for digest in hashes}
            rows = {digest: safetensors.numpy.load(row[0]) for digest, row in found.items() if row}
            missing = {digest: at for at, digest in enumerate(hashes) if digest not in rows}
            arrays = compute(list(missing.values())) if missing else {}
            for at, digest in enumerate(missing):
                rows[digest] = {name: np.ascontiguousarray(x[at]) for name, x in arrays.items()}
            if keep and missing:
                with db:
                    db.executemany(
                        "INSERT OR REPLACE INTO features VALUES (?, ?)",
                        [(digest, safetensors.numpy.save(rows[digest])) for digest in missing],
                    )
        return {name: np.stack([rows[h][name] for h in hashes]) for name in rows[hashes[0]]}
