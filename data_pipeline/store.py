"""Every picture decoded once, into a TFDS data set of ArrayRecord files. No TensorFlow is used."""

import concurrent.futures
import contextlib
import hashlib
import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np
import tensorflow_datasets as tfds
from jaxtyping import UInt8
from tqdm import tqdm

from . import pictures
from .errors import InputError

FORMAT_VERSION = 1
_DECODED_AT_ONCE = 256


class _Pictures(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """One record for each distinct picture, in the order of their hashes."""

    name = "jaxnor_pictures"
    VERSION = tfds.core.Version(f"{FORMAT_VERSION}.0.0")

    def __init__(self, files: dict[str, Path], size: int, folder: Path) -> None:
        self._files, self._size = files, size
        super().__init__(data_dir=folder, file_format="array_record")

    def _info(self) -> Any:
        pixels = tfds.features.Tensor(
            shape=(self._size, self._size, 3), dtype=np.uint8, encoding="bytes"
        )
        return tfds.core.DatasetInfo(
            builder=self,
            features=tfds.features.FeaturesDict({"pixels": pixels, "thumbnail": np.object_}),
            metadata=tfds.core.MetadataDict(),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        return {"pictures": self._generate_examples()}

    def _decode(self, digest: str) -> dict[str, Any]:
        path = self._files[digest]
        content = pictures.read_bytes(path)
        if pictures.content_hash(content) != digest:
            raise InputError(f"{path} changed while it was being read; run the command again")
        try:
            picture = pictures.decode(content)
        except InputError as error:
            self.info.metadata[digest] = str(error)
            return {"pixels": np.zeros((self._size, self._size, 3), np.uint8), "thumbnail": b""}
        pixels = pictures.to_pixels(picture, self._size)
        return {"pixels": pixels, "thumbnail": pictures.thumbnail(picture)}

    def _generate_examples(self) -> Iterator[tuple[int, dict[str, Any]]]:
        digests = sorted(self._files)
        with concurrent.futures.ThreadPoolExecutor() as pool:
            decoded = itertools.chain.from_iterable(
                pool.map(self._decode, digests[start : start + _DECODED_AT_ONCE])
                for start in range(0, len(digests), _DECODED_AT_ONCE)
            )
            yield from enumerate(tqdm(decoded, "decoding", len(digests), unit=" pictures"))


class PictureStore:
    """The decoded pictures of a set of files, built on first use and found again by content.

    `problems` says, by hash, why a picture could not be decoded; its record is blank.
    """

    def __init__(self, files: dict[str, Path], size: int, cache_dir: Path) -> None:
        digests = sorted(files)
        key = hashlib.sha256("".join(digests).encode()).hexdigest()[:24]
        folder = cache_dir / "stores" / f"{key}-{size}"
        folder.mkdir(parents=True, exist_ok=True)
        tfds.disable_progress_bar()
        # TFDS reports on standard output, which is for results.
        with filelock.FileLock(folder / "lock"), contextlib.redirect_stdout(io.StringIO()):
            builder = _Pictures(files, size, folder)
            builder.download_and_prepare(
                download_config=tfds.download.DownloadConfig(try_download_gcs=False)
            )
        self.size = size
        self.problems: dict[str, str] = dict(builder.info.metadata or {})
        self._records = builder.as_data_source(split="pictures")
        self._places = {digest: place for place, digest in enumerate(digests)}

    def _read(self, hashes: Sequence[str]) -> list[dict[str, Any]]:
        return self._records.__getitems__([self._places[digest] for digest in hashes])

    def pixels(self, hashes: Sequence[str]) -> UInt8[np.ndarray, "picture size size 3"]:
        """The pictures with these hashes."""
        return np.stack([record["pixels"] for record in self._read(hashes)])

    def thumbnails(self, hashes: Sequence[str]) -> list[bytes]:
        """Their thumbnails, as JPEG files."""
        return [
            record["thumbnail"]
            for start in range(0, len(hashes), _DECODED_AT_ONCE)
            for record in self._read(hashes[start : start + _DECODED_AT_ONCE])
        ]
