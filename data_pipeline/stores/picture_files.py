"""Pictures that stay in their files, for a model that reads only their features."""

import concurrent.futures
import functools
from collections.abc import Container, Generator, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import UInt8
from tqdm import tqdm

from ..files import decoding, pictures
from ..files.pictures import Resize
from .file_hashes import FileHashes
from .thumbnails import COLUMN, Thumbnails

PixelBatch = UInt8[np.ndarray, "picture size size 3"]


class PictureFiles:
    """Once `read` has gone through them, each file has an entry in `hashes` or in `problems`."""

    def __init__(self, paths: Sequence[Path], resize: Resize, cache_dir: Path | None) -> None:
        self.paths = paths
        self.hashes: dict[int, str] = {}
        self.problems: dict[int, str] = {}
        self.thumbnail_cache = Thumbnails(cache_dir)
        self._resize = resize
        self._cache_dir = cache_dir

    @classmethod
    def checked(cls, paths: Sequence[Path], resize: Resize, cache_dir: Path) -> "PictureFiles":
        """Files that have been read for their hashes and thumbnails alone."""
        files = cls(paths, resize, cache_dir)
        with tqdm(desc="reading", unit=" pictures", delay=1, miniters=1, leave=False) as bar:
            for hashes, _ in files.read(range(len(paths)), files.thumbnail_cache, bar):
                bar.update(len(hashes))
        return files

    def read(
        self, numbers: range, done: Container[str], bar: tqdm
    ) -> Generator[tuple[list[str], PixelBatch], None, None]:
        """One pass over some files, which yields each picture that is not `done`, with its hash.

        A file is not opened if it is unchanged, done and has its thumbnail. `bar` advances for
        all but the pictures that are yielded.
        """
        remembered = FileHashes([self.paths[number] for number in numbers], self._cache_dir)
        thumbnails = self.thumbnail_cache
        for at, digest in remembered.known.items():
            if digest in done and digest in thumbnails:
                self.hashes[numbers[at]] = digest
        unread = [at for at, number in enumerate(numbers) if number not in self.hashes]
        bar.total = len(unread)
        batches = decoding.decoded([self.paths[numbers[at]] for at in unread], self._resize)
        places = iter(unread)
        seen: set[str] = set()
        with remembered.noting() as note, thumbnails.adding() as add:
            for files, pixels in batches:
                hashes = {}
                new = {}  # The rows of the pictures that this pass has not met before.
                for row, (file, at) in enumerate(zip(files, places, strict=False)):
                    if file.problem:
                        self.problems[numbers[at]] = file.problem
                        continue
                    hashes[at] = self.hashes[numbers[at]] = file.hash
                    if file.hash not in seen:
                        new[file.hash] = row
                        seen.add(file.hash)
                note(hashes)
                lacking = thumbnails.missing(new)
                add(lacking, {COLUMN: np.array([files[new[x]].thumbnail for x in lacking], object)})
                wanted = [digest for digest in new if digest not in done]
                bar.update(len(files) - len(wanted))
                if wanted:
                    is_whole = len(wanted) == len(files)
                    yield wanted, pixels if is_whole else pixels[[new[x] for x in wanted]]

    def thumbnails(self, hashes: Sequence[str]) -> list[bytes]:
        """As JPEG files."""
        return self.thumbnail_cache.get(hashes)[COLUMN].tolist()

    @functools.cached_property
    def _by_hash(self) -> dict[str, Path]:
        return {digest: self.paths[number] for number, digest in self.hashes.items()}

    def pixels(self, hashes: Sequence[str]) -> PixelBatch:
        """Decodes some pictures again, for the rare work that needs more than their features."""

        def one(digest: str) -> np.ndarray:
            return self._resize(pictures.read_again(self._by_hash[digest], digest)).pixels

        with concurrent.futures.ThreadPoolExecutor(decoding.cores()) as pool:
            return np.stack(list(pool.map(one, hashes)))
