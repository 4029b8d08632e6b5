"""Records made once, into a TFDS data set of ArrayRecord files. No TensorFlow is used."""

import concurrent.futures
import contextlib
import functools
import hashlib
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import tensorflow_datasets as tfds
from tensorflow_datasets.core.dataset_builder import ShardBasedBuilder
from tqdm import tqdm

from .errors import InputError

FORMAT_VERSION = 1
AT_ONCE = 256
SHARD = 1024  # Records in a file. TFDS holds them in memory while it writes.

Record = dict[str, Any]
Fields = dict[str, tuple[int, ...] | None]  # The shape of an array of bytes; None for a file.


class _Builder(ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """The usual builder gathers all records first, and past 1 GB needs TensorFlow to do so."""

    name = "jaxnor_pictures"
    VERSION = tfds.core.Version(f"{FORMAT_VERSION}.0.0")

    def __init__(
        self, keys: list[str], fields: Fields, make: Callable[[str], Record], folder: Path
    ) -> None:
        self._keys, self._fields, self._make = keys, fields, make
        super().__init__(data_dir=folder, file_format="array_record")

    def _info(self) -> Any:
        features = {
            name: tfds.features.Tensor(shape=shape, dtype=np.uint8, encoding="bytes")
            if shape
            else np.object_
            for name, shape in self._fields.items()
        }
        return tfds.core.DatasetInfo(
            builder=self,
            features=tfds.features.FeaturesDict(features),
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    def _shard_iterators_per_split(self, dl_manager: Any) -> dict[str, Any]:
        bar = tqdm(desc="decoding", total=len(self._keys), unit=" pictures")
        starts = range(0, len(self._keys), SHARD)
        return {"pictures": [functools.partial(self._shard, start, bar) for start in starts]}

    def _record(self, key: str) -> Record:
        try:
            return self._make(key)
        except InputError as error:
            self.info.metadata[key] = str(error)
            return {
                k: np.zeros(shape, np.uint8) if shape else b"" for k, shape in self._fields.items()
            }

    def _shard(self, start: int, bar: tqdm) -> Iterator[tuple[int, Record]]:
        keys = self._keys[start : start + SHARD]
        with concurrent.futures.ThreadPoolExecutor() as pool:
            for example in enumerate(pool.map(self._record, keys), start):
                bar.update()
                yield example
        if bar.n == bar.total:
            bar.close()


class Records:
    """A record for each key, built on first use and found again by the keys and `variant`.

    Where `make` raises `InputError`, the record is blank and `problems` has the reason.
    """

    def __init__(
        self,
        keys: Iterable[str],
        fields: Fields,
        make: Callable[[str], Record],
        cache_dir: Path,
        variant: str,
    ) -> None:
        ordered = sorted(keys)
        digest = hashlib.sha256("".join(ordered).encode()).hexdigest()[:24]
        folder = cache_dir / "stores" / f"{digest}-{variant}"
        folder.mkdir(parents=True, exist_ok=True)
        tfds.disable_progress_bar()
        # TFDS reports on standard output, which is for results.
        with filelock.FileLock(folder / "lock"), contextlib.redirect_stdout(io.StringIO()):
            builder = _Builder(ordered, fields, make, folder)
            builder.download_and_prepare(
                download_config=tfds.download.DownloadConfig(try_download_gcs=False)
            )
        self.problems: dict[str, str] = dict(builder.info.metadata or {})
        self._source = builder.as_data_source(split="pictures")
        self._places = {key: place for place, key in enumerate(ordered)}

    def column(self, name: str, keys: Sequence[str]) -> list[Any]:
        """One field of these records."""
        places = [self._places[key] for key in keys]
        return [
            record[name]
            for start in range(0, len(places), AT_ONCE)
            for record in self._source.__getitems__(places[start : start + AT_ONCE])
        ]
