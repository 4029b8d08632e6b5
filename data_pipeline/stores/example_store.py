"""Pictures decoded once, into a TFDS data set of ArrayRecord files. No TensorFlow is used."""

import concurrent.futures
import contextlib
import functools
import hashlib
import io
import itertools
import logging
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import tensorflow_datasets as tfds
from array_record.python.array_record_module import ArrayRecordReader
from jaxtyping import UInt8
from tensorflow_datasets.core.dataset_builder import ShardBasedBuilder
from tqdm import tqdm

from ..errors import InputError
from ..files import pictures

FORMAT_VERSION = 2
SHARD = 1024  # Records in a file. TFDS holds them in memory while it writes.
AT_ONCE = 256  # Records that are read together.
THREADS = 16
MOST_OPEN = 128  # Besides those being read. A process may often open only 256 or 1,024 files.

Example = dict[str, Any]
Fields = dict[str, tuple[int, ...] | None]  # The shape of an array of bytes; None for a file.

log = logging.getLogger("jaxnor")


class _Builder(ShardBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """The usual builder gathers all records first, and past 1 GB needs TensorFlow to do so."""

    name = "jaxnor_pictures"
    VERSION = tfds.core.Version(f"{FORMAT_VERSION}.0.0")

    def __init__(
        self, keys: list[str], fields: Fields, make: Callable[[str], Example], folder: Path
    ) -> None:
        self._keys = keys
        self._fields = fields
        self._make = make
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

    def _record(self, key: str) -> Example:
        try:
            return self._make(key)
        except InputError as error:
            self.info.metadata[key] = str(error)
            return {k: np.zeros(x, np.uint8) if x else b"" for k, x in self._fields.items()}

    def _shard(self, start: int, bar: tqdm) -> Iterator[tuple[int, Example]]:
        keys = self._keys[start : start + SHARD]
        with concurrent.futures.ThreadPoolExecutor() as pool:
            for example in enumerate(pool.map(self._record, keys), start):
                bar.update()
                yield example
        if bar.n == bar.total:
            bar.close()


class ExampleStore:
    """A record for each key, built on first use and found again by the keys and `variant`.

    Where `make` raises `InputError`, the record is blank and `problems` has the reason. A store
    is made again if it is damaged. Any thread may read it.
    """

    def __init__(
        self,
        keys: Iterable[str],
        fields: Fields,
        make: Callable[[str], Example],
        cache_dir: Path,
        variant: str,
    ) -> None:
        ordered = sorted(keys)
        digest = hashlib.sha256("".join(ordered).encode()).hexdigest()[:24]
        self._folder = cache_dir / "stores" / f"{digest}-{variant}"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._places = {key: place for place, key in enumerate(ordered)}
        tfds.disable_progress_bar()
        _remove_unfinished(self._folder.parent)
        builder = functools.partial(_Builder, ordered, fields, make, self._folder)
        # TFDS reports on standard output, which is for results.
        with filelock.FileLock(self._folder / "lock"), contextlib.redirect_stdout(io.StringIO()):
            try:
                if (self._folder / _Builder.name / str(_Builder.VERSION)).exists():
                    self._open(builder())
                    return
            except PermissionError:
                raise
            except Exception as error:  # TFDS's readers of JSON and protobuf share no base.
                log.warning("%s is damaged (%s); making it again.", self._folder, error)
            shutil.rmtree(self._folder / _Builder.name, ignore_errors=True)
            offline = tfds.download.DownloadConfig(try_download_gcs=False)
            built = builder()
            try:
                built.download_and_prepare(download_config=offline)
            except RuntimeError as error:  # How ArrayRecord reports a failed write.
                raise OSError(f"cannot write to {self._folder}: {error}") from error
            self._open(built)

    def _open(self, builder: _Builder) -> None:
        split = builder.info.splits["pictures"]
        self.problems: dict[str, str] = dict(builder.info.metadata or {})
        self._features = builder.info.features
        self._files = [str(path) for path in split.filepaths]
        self._reader = functools.lru_cache(MOST_OPEN)(_reader)
        for file, length in zip(self._files, split.shard_lengths, strict=True):
            if not self._reader(file).ok() or self._reader(file).num_records() != length:
                raise OSError(f"{file} is missing or cut short")

    def _read(self, places: Sequence[int]) -> list[bytes]:
        """The records at these positions, with a thread for each file."""
        ordered = sorted(set(places))
        by_file = [list(x) for _, x in itertools.groupby(ordered, lambda place: place // SHARD)]

        def from_one(own: list[int]) -> list[bytes]:
            return self._reader(self._files[own[0] // SHARD]).read([x % SHARD for x in own])

        with concurrent.futures.ThreadPoolExecutor(THREADS) as pool:
            found = dict(zip(ordered, itertools.chain(*pool.map(from_one, by_file)), strict=True))
        return [found[place] for place in places]

    def column(self, name: str, keys: Sequence[str]) -> list[Any]:
        """One field of these records."""
        places = [self._places[key] for key in keys]
        try:
            return [
                self._features.deserialize_example_np(record)[name]
                for start in range(0, len(places), AT_ONCE)
                for record in self._read(places[start : start + AT_ONCE])
            ]
        except RuntimeError as error:
            raise OSError(
                f"cannot read the cache ({error}). Delete {self._folder} and run the command again"
            ) from error


def _reader(path: str) -> Any:
    """For random access. It closes its file when the last reference to it goes."""
    return ArrayRecordReader(path, "readahead_buffer_size:0", file_reader_buffer_size=32768)


def _remove_unfinished(stores: Path) -> None:
    """Deletes what killed builds left, in every store that no process is building."""
    for path in list(stores.glob(f"*/{_Builder.name}/incomplete.*")):
        with contextlib.suppress(OSError), filelock.FileLock(path.parents[1] / "lock", timeout=0):
            shutil.rmtree(path)


class PictureStore(ExampleStore):
    """The pixels and a thumbnail of each file, by the hash of its content."""

    def __init__(self, files: dict[str, Path], size: int, cache_dir: Path) -> None:
        def decode(digest: str) -> Example:
            _, pixels, thumbnail = pictures.Resize(size)(pictures.read_again(files[digest], digest))
            return {"pixels": pixels, "thumbnail": thumbnail}

        fields: Fields = {"pixels": (size, size, 3), "thumbnail": None}
        super().__init__(files, fields, decode, cache_dir, str(size))

    def pixels(self, hashes: Sequence[str]) -> UInt8[np.ndarray, "picture size size 3"]:
        """The pictures with these hashes."""
        return np.stack(self.column("pixels", hashes))

    def thumbnails(self, hashes: Sequence[str]) -> list[bytes]:
        """Their thumbnails, as JPEG files."""
        return self.column("thumbnail", hashes)
