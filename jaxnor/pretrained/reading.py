"""One streaming pass from picture files to their features in the cache."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from tqdm import tqdm

from jaxnor.data_pipeline.files import decoding
from jaxnor.data_pipeline.files.pictures import Resize
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.data_pipeline.stores.picture_files import PictureFiles
from jaxnor.pretrained import sharing
from jaxnor.pretrained.features import CHUNK, BackboneFeatures
from jaxnor.runtime import hosts

MOST_CACHED = 20_000  # A larger set's region features, 75 kB each, stay out of the cache.


class Read(NamedTuple):
    """One file. `inputs` has the backbone's projected features or, without a backbone, "pixels"."""

    hash: str
    thumbnail: bytes
    inputs: Arrays


def each_file(
    backbone: BackboneFeatures | None, paths: Sequence[Path], resize: Resize
) -> Iterator[Read | str]:
    """The files in order. One that cannot be used gives the reason."""
    if backbone is None:
        for files, pixels in decoding.decoded(paths, resize):
            for file, its in zip(files, pixels, strict=True):
                yield file.problem or Read(file.hash, file.thumbnail, {"pixels": its})
    elif backbone.summary_only or len(paths) <= MOST_CACHED:
        yield from each_cached(backbone, read(backbone, paths))
    else:
        for start in range(0, len(paths), MOST_CACHED):
            apart = backbone.uncached()
            yield from each_cached(apart, read(apart, paths[start : start + MOST_CACHED]))


def each_cached(backbone: BackboneFeatures, files: PictureFiles) -> Iterator[Read | str]:
    """The same for files that have been `read`."""
    paths = files.paths
    for start in range(0, len(paths), CHUNK):
        numbers = range(start, min(start + CHUNK, len(paths)))
        found: dict[int, Read] = {}
        if usable := [number for number in numbers if number in files.hashes]:
            hashes = [files.hashes[number] for number in usable]
            thumbnails = files.thumbnails(hashes)
            inputs = backbone.projected(backbone.cache.get(hashes))
            for row, number in enumerate(usable):
                its = {name: x[row] for name, x in inputs.items()}
                found[number] = Read(hashes[row], thumbnails[row], its)
        yield from (found.get(number) or files.problems[number] for number in numbers)


def read(backbone: BackboneFeatures, paths: Sequence[Path]) -> PictureFiles:
    """Afterwards `backbone.cache` has the features of every file that can be used."""
    return _read(backbone, paths, range(len(paths)), strict=False)


def read_together(
    backbone: BackboneFeatures, paths: Sequence[Path], *, strict: bool
) -> PictureFiles:
    """The same, shared among all processes. Only the first gets every thumbnail.

    With `strict`, an unusable file will end the job. So from the first on, files are only checked.
    """
    with hosts.together():
        files = _read(backbone, paths, sharing.own_share(len(paths)), strict=strict)
    if jax.process_count() == 1:
        return files
    own = list(files.hashes.values())
    files.hashes.update(sharing.gathered(files.hashes.items()))
    files.problems.update(sharing.gathered(files.problems.items()))
    if not (strict and files.problems):
        every = list(files.hashes.values())
        sharing.exchange(backbone.cache, own, every)
        sharing.exchange(files.thumbnail_cache, own, [] if jax.process_index() else every)
    return files


def _read(
    backbone: BackboneFeatures, paths: Sequence[Path], numbers: range, *, strict: bool
) -> PictureFiles:
    files = PictureFiles(paths, backbone.resize, backbone.cache_dir)
    with (
        tqdm(desc="features", unit=" pictures", delay=1, miniters=1, leave=False) as bar,
        contextlib.closing(files.read(numbers, backbone.cache, bar)) as batches,
        backbone.cache.adding() as add,
    ):

        def wanted() -> Iterator[tuple[list[str], np.ndarray]]:
            for hashes, pixels in batches:
                if strict and files.problems:
                    bar.update(len(hashes))
                else:
                    yield hashes, pixels

        for hashes, features in backbone.stream(wanted()):
            add(hashes, features)
            bar.update(len(hashes))
    return files
