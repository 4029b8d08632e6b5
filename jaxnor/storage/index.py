"""A set of items with their features: a run's own, a stored index, or a folder just read.

On disk it is `index.json`, which lists segment files and the rows removed from each. A change
writes any new segment first and then replaces the list, so a killed process leaves a whole index.
"""

import functools
import logging
import mmap
import os
import uuid
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from jaxnor.data_pipeline.catalogue.items import with_skus
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.errors import DamagedError, InputError
from jaxnor.data_pipeline.files.folders import is_unused
from jaxnor.data_pipeline.files.json_files import NotJsonError, read_versioned, write_json
from jaxnor.data_pipeline.files.spelling import Numbers, composed, folded
from jaxnor.model.interface import Items
from jaxnor.storage import segments

FORMAT_VERSION = 2
MANIFEST = "index.json"
PRELOADED = 0.75  # The largest share of the machine's memory that `preload` fills.

log = logging.getLogger("jaxnor")


class Index:
    """Items by number, in the order they were added."""

    def __init__(self, parts: Sequence[pa.Table], removed: Sequence[Sequence[int]] = ()) -> None:
        self._parts = list(parts)
        self._features = [segments.features(part) for part in parts]
        self._starts = np.cumsum([0, *map(len, parts)])
        alive = np.ones(self._starts[-1], bool)
        for start, rows in zip(self._starts, removed, strict=False):
            alive[start + np.array(rows, int)] = False
        self._rows = np.flatnonzero(alive)
        self.ids: list[str] = self._column("id").to_pylist()
        coded = self._column("kind").combine_chunks().dictionary_encode()
        self.kinds = Kinds.of(coded.dictionary.to_pylist()).select(coded.indices.to_numpy())
        names = {name for part in parts for name in part.column_names}
        self._attributes = {
            name.removeprefix(segments.ATTRIBUTE): self._column(name)
            for name in sorted(names)
            if name.startswith(segments.ATTRIBUTE)
        }
        self._folded: dict[str, tuple[pa.Array, np.ndarray]] = {}  # See `_caseless`.

    @classmethod
    def open(cls, folder: Path, weights: str | None = None) -> "Index":
        """Maps a stored index. It must have been built with any `weights` that are named."""
        entries = _manifest(folder, weights)["segments"]
        parts = [segments.load(folder / entry["file"]) for entry in entries]
        return cls(parts, [entry["removed"] for entry in entries])

    def __len__(self) -> int:
        return len(self.ids)

    def _column(self, name: str) -> pa.ChunkedArray:
        chunks = [
            part[name].chunk(0) if name in part.column_names else pa.repeat("", len(part))
            for part in self._parts
        ]
        return pa.chunked_array(chunks, pa.string()).take(self._rows)

    def _locate(self, numbers: Any) -> tuple[Any, Any]:
        """The segments of items, and their rows there."""
        parts = np.searchsorted(self._starts, self._rows[numbers], "right") - 1
        return parts, self._rows[numbers] - self._starts[parts]

    def _cell(self, column: str, number: int) -> Any:
        part, row = self._locate(number)
        return self._parts[part][column][row].as_py()

    @functools.cached_property
    def numbers(self) -> Numbers:
        """Each id's number."""
        return Numbers(self.ids)

    @functools.cached_property
    def named(self) -> Mapping[str, int]:
        """The same, where any SKU in the attribute `skus` also finds its item."""
        cells = self._attributes["skus"].to_pylist() if "skus" in self._attributes else []
        return with_skus(self.numbers, cells)

    def hash(self, number: int) -> str:
        """The hash of an item's picture file."""
        return self._cell("hash", number)

    def thumbnail(self, number: int) -> bytes:
        """An item's picture as a small JPEG."""
        return self._cell("thumbnail", number)

    def attributes_of(self, number: int) -> dict[str, str]:
        """An item's attributes that are not empty."""
        cells = {name: column[number].as_py() for name, column in self._attributes.items()}
        return {name: cell for name, cell in cells.items() if cell}

    def attribute_rows(self, numbers: np.ndarray) -> list[dict[str, str]]:
        """The same for many items."""
        columns = {name: x.take(numbers).to_pylist() for name, x in self._attributes.items()}
        return [{k: x[at] for k, x in columns.items() if x[at]} for at in range(len(numbers))]

    def attributes(self) -> dict[str, list[str]]:
        """Every item's attributes, by column."""
        return {name: column.to_pylist() for name, column in self._attributes.items()}

    def _caseless(self, column: str) -> tuple[pa.Array, np.ndarray]:
        """A column's different values, folded, and each item's place among them."""
        if column not in self._folded:
            coded = self._column(column).combine_chunks().dictionary_encode()
            values = pa.array(map(folded, coded.dictionary.to_pylist()), pa.string())
            self._folded[column] = values, coded.indices.to_numpy()
        return self._folded[column]

    @property
    def attribute_names(self) -> list[str]:
        """The columns that any item has."""
        return list(self._attributes)

    def coded(self, attribute: str) -> tuple[pa.Array, np.ndarray]:
        """An attribute's different values, folded, and each item's place among them."""
        return self._caseless(segments.ATTRIBUTE + attribute)

    def containing(self, words: Sequence[str]) -> np.ndarray:
        """Which items have each word somewhere in their id or attributes, in any letter case."""
        mask = np.ones(len(self), bool)
        columns = ["id", *(segments.ATTRIBUTE + name for name in self._attributes)]
        for word in set(map(folded, words)):
            found = (self._caseless(column) for column in columns)
            mask &= np.any([np.asarray(pc.match_substring(x, word))[at] for x, at in found], axis=0)
        return mask

    def preload(self) -> None:
        """Brings the features into the system's file cache, unless they are too large to stay.

        Otherwise a query waits for the disk once for each candidate that it re-ranks.
        """
        arrays = [np.ravel(x) for features in self._features for x in features]
        if sum(x.nbytes for x in arrays) <= PRELOADED * os.sysconf("SC_PHYS_PAGES") * mmap.PAGESIZE:
            for x in tqdm(arrays, "reading the index", unit=" parts", delay=3, leave=False):
                x.view(np.uint8)[:: mmap.PAGESIZE].sum()

    def items(self, numbers: np.ndarray) -> Items:
        """The features of these items."""
        return Items(*(self._read(numbers, [f[n] for f in self._features]) for n in (0, 1)))

    def vectors(self, numbers: np.ndarray, width: int) -> np.ndarray:
        """The first entries of these items' vectors, without touching their regions."""
        return self._read(numbers, [each.vector[:, :width] for each in self._features])

    def _read(self, numbers: np.ndarray, arrays: Sequence[Any]) -> Any:
        parts, rows = self._locate(numbers)
        found = np.empty((len(numbers), *arrays[0].shape[1:]), arrays[0].dtype)
        order = np.argsort(parts, stable=True)
        for at in np.split(order, 1 + np.flatnonzero(np.diff(parts[order]))) if len(order) else ():
            found[at] = arrays[parts[at[0]]][rows[at]]
        return found


class IndexWriter:
    """Adds to and removes from a stored index, creating it if need be. Each call is atomic."""

    def __init__(self, folder: Path, weights: str) -> None:
        self._folder = folder
        if is_unused(folder):
            empty = {"format_version": FORMAT_VERSION, "weights": weights, "segments": []}
            write_json(folder / MANIFEST, empty)
        self._manifest = _manifest(folder, weights)
        self._manifest["format_version"] = FORMAT_VERSION
        self._places: dict[str, tuple[dict, int]] = {}
        for entry in self._manifest["segments"]:
            self._note(entry, segments.load(folder / entry["file"]))

    def _note(self, entry: dict[str, Any], segment: pa.Table) -> None:
        removed = set(entry["removed"])
        ids = enumerate(segment["id"].to_pylist())
        self._places |= {composed(name): (entry, row) for row, name in ids if row not in removed}

    def add(self, segment: pa.Table) -> None:
        """Adds items, in place of any with the same ids."""
        entry = {
            "file": f"segment-{uuid.uuid4().hex[:16]}.arrow",
            "rows": len(segment),
            "removed": [],
        }
        segments.save(segment, self._folder / str(entry["file"]))
        self._drop(segment["id"].to_pylist())
        self._manifest["segments"].append(entry)
        self._note(entry, segment)
        self._commit()

    def remove(self, ids: Collection[str]) -> None:
        """Removes items. A segment's file goes when its last item does."""
        self._drop(ids)
        self._commit()

    def _drop(self, ids: Collection[str]) -> None:
        for name in self._places.keys() & set(map(composed, ids)):
            entry, row = self._places.pop(name)
            entry["removed"].append(row)

    def _commit(self) -> None:
        entries = [e for e in self._manifest["segments"] if len(e["removed"]) < e["rows"]]
        self._manifest["segments"] = entries
        write_json(self._folder / MANIFEST, self._manifest)
        listed = {entry["file"] for entry in entries}
        for path in [*segment_files(self._folder), *self._folder.glob(".*.partial")]:
            if path.name not in listed:
                path.unlink()


def segment_files(folder: Path) -> list[Path]:
    """Those that a stored index has."""
    return list(folder.glob("segment-*.arrow"))


def open_stored(folder: Path, weights: str) -> Index:
    """An index that `jaxnor index` made, or an error with the remedy."""
    try:
        return Index.open(folder, weights)
    except DamagedError as error:
        raise DamagedError(
            f"{error}. Run `jaxnor index` with --data to read its items again"
        ) from error
    except NotJsonError as error:
        raise DamagedError(f"{error}. Delete {folder} and build the index again") from error


def drop_damaged(folder: Path, weights: str) -> None:
    """Takes the segments that cannot be read off an index's list, with a warning for each."""
    manifest = _manifest(folder, weights)
    whole = []
    for entry in manifest["segments"]:
        try:
            segments.load(folder / entry["file"])
            whole.append(entry)
        except DamagedError as error:
            log.warning(
                "%s. Of its %d items, those in --data are read again; add any others again.",
                *(error, entry["rows"] - len(entry["removed"])),
            )
    write_json(folder / MANIFEST, manifest | {"segments": whole})


def _manifest(folder: Path, weights: str | None) -> dict[str, Any]:
    manifest = read_versioned(folder / MANIFEST, "an index", FORMAT_VERSION)
    if weights not in (None, manifest["weights"]):
        raise InputError(
            f"the index {folder} was built with other weights; build a new one for this run"
        )
    return manifest
