"""Reading records by position from many ArrayRecord files, with few of them open."""

import collections
import concurrent.futures
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from array_record.python.array_record_module import ArrayRecordReader

MOST_OPEN = 128  # Besides those being read. A process may often open only 256 or 1,024 files.
THREADS = 16


def _open(path: str) -> Any:
    """A reader for random access. It closes its file when the last reference to it goes."""
    return ArrayRecordReader(path, "readahead_buffer_size:0", file_reader_buffer_size=32768)


class Shards:
    """Files that hold these numbers of records, end to end. Any thread may read."""

    def __init__(self, paths: Sequence[Path], lengths: Sequence[int]) -> None:
        self._paths, self._lengths = [str(path) for path in paths], lengths
        self._starts = np.cumsum([0, *lengths])
        self._reader = functools.lru_cache(MOST_OPEN)(_open)

    def check(self) -> None:
        """Raises `OSError` for a file that is missing or cut short."""
        for path, length in zip(self._paths, self._lengths, strict=True):
            reader = self._reader(path)
            if not reader.ok() or reader.num_records() != length:
                raise OSError(f"{path} is missing or cut short")

    def read(self, places: Sequence[int]) -> list[bytes]:
        """The records at these positions."""
        wanted = collections.defaultdict(list)
        for place, after in zip(
            places, np.searchsorted(self._starts, places, "right"), strict=True
        ):
            wanted[after - 1].append(place)

        def from_one(shard: int) -> list[tuple[int, bytes]]:
            rows = [int(place - self._starts[shard]) for place in wanted[shard]]
            return list(
                zip(wanted[shard], self._reader(self._paths[shard]).read(rows), strict=True)
            )

        with concurrent.futures.ThreadPoolExecutor(THREADS) as pool:
            found = dict(entry for part in pool.map(from_one, wanted) for entry in part)
        return [found[place] for place in places]
