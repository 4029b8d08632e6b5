"""A set of items with their features: a run's own, a stored index, or a folder just read.

An item's features come from a segment. Its attributes come from the ledger, if there is one.
"""

import concurrent.futures
import contextlib
import datetime
import functools
import json
import mmap
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from tqdm import tqdm

from jaxnor.data_pipeline.catalogue.items import ItemTable, with_skus
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.catalogue.variants import Variant
from jaxnor.data_pipeline.errors import DamagedError, InputError
from jaxnor.data_pipeline.files.json_files import NotJsonError, read_versioned
from jaxnor.data_pipeline.files.spelling import Numbers, folded
from jaxnor.data_pipeline.shops.availability import is_sold_out
from jaxnor.model.interface import Items
from jaxnor.storage import migrate, segments
from jaxnor.storage.names import Names

FORMAT_VERSION = 3
MANIFEST = "index.json"
PRELOADED = 0.75  # The largest share of the machine's memory that `preload` fills.
_NAMING = ("skus", "product", "stock")

Manifest = dict[str, Any]  # docs/formats.md describes it.


class LostError(DamagedError):
    """What cannot be made again."""


class OtherWeightsError(InputError):
    """An index that belongs to another model."""

    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"the index {folder} was built with other weights. To compute it again with this "
            "run's, give it to `jaxnor index` with --confirm"
        )


class Index:
    """Items by number, in the order they were added. A ledger's paths start from `folder`."""

    def __init__(
        self,
        parts: Sequence[pa.Table],
        removed: Sequence[Sequence[int]] = (),
        ledger: pa.Table | None = None,
        folder: Path = Path(),
    ) -> None:
        self.folder = folder.resolve()
        self._parts = list(parts)
        self._features = [segments.features(part) for part in parts]
        self._starts = np.cumsum([0, *map(len, parts)])
        alive = np.ones(self._starts[-1], bool)
        for start, rows in zip(self._starts, removed, strict=False):
            alive[start + np.array(rows, int)] = False
        self._rows = np.flatnonzero(alive)
        self._ledger = None  # Its rows are in the items' order.
        if ledger is not None:
            shown = ledger.filter(pc.and_not(ledger["listed"], ledger["removed"]))
            places = pc.index_in(self._column("id"), shown["id"].combine_chunks())
            self._rows = self._rows[np.asarray(places.is_valid())]
            self._ledger = shown.take(places.drop_null())
        self.ids: list[str] = self._column("id").to_pylist()
        coded = self._column("kind").combine_chunks().dictionary_encode()
        self.kinds = Kinds.of(coded.dictionary.to_pylist()).select(coded.indices.to_numpy())
        names = {name for x in (parts if ledger is None else [ledger]) for name in x.column_names}
        self._attributes = {
            name.removeprefix(segments.ATTRIBUTE): self._column(name)
            for name in sorted(names)
            if name.startswith(segments.ATTRIBUTE)
        }
        self._folded: dict[str, tuple[pa.Array, np.ndarray]] = {}  # See `_caseless`.

    @classmethod
    def open(cls, folder: Path, weights: str | None = None) -> "Index":
        """Maps a stored index. It must have been built with any `weights` that are named."""
        manifest = read_manifest(folder)
        if weights not in (None, manifest["weights"]):
            raise OtherWeightsError(folder)
        entries = manifest["segments"]
        try:
            with concurrent.futures.ThreadPoolExecutor() as pool:
                parts = list(
                    pool.map(lambda x: segments.load(folder / x["file"], x["sha256"]), entries)
                )
            removed = [entry["removed"] for entry in entries]
            return cls(parts, removed, ledger_table(folder, manifest), folder)
        except DamagedError:
            if read_manifest(folder) == manifest:
                raise
        return cls.open(folder, weights)  # A writer has replaced it meanwhile.

    def __len__(self) -> int:
        return len(self.ids)

    def _column(self, name: str) -> pa.ChunkedArray:
        if self._ledger is not None and name.startswith(segments.ATTRIBUTE):
            if name not in self._ledger.column_names:
                return pa.chunked_array([pa.repeat("", len(self._ledger))])
            return self._ledger[name]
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
    def named(self) -> Names:
        """The same by SKU or by product too; see `with_skus`."""
        blank = pa.repeat("", len(self))
        skus, products, stocks = (self._attributes.get(x, blank).to_pylist() for x in _NAMING)
        return Names(with_skus(self.numbers, skus, products, map(is_sold_out, stocks)), products)

    def hashes(self) -> list[str]:
        """Those of every item's picture file."""
        return self._column("hash").to_pylist()

    def hash(self, number: int) -> str:
        """The hash of an item's picture file."""
        return self._cell("hash", number)

    def with_hash(self, digest: str) -> int | None:
        """The number of an item whose picture file has this hash."""
        number = pc.index(self._column("hash"), digest).as_py()
        return number if number >= 0 else None

    def picture_file(self, number: int) -> Path | None:
        """Where an item's picture was when it was last given. It may since have changed."""
        path = self._ledger["picture"][number].as_py() if self._ledger is not None else b""
        return Path(os.path.normpath(self.folder / os.fsdecode(path))) if path else None

    def variants_of(self, number: int) -> list[Variant]:
        """An item's sizes, if its shop named any."""
        cell = self._ledger["variants"][number].as_py() if self._ledger is not None else ""
        return [Variant(*variant) for variant in json.loads(cell or "[]")]

    def thumbnail(self, number: int) -> bytes:
        """An item's picture as a small JPEG."""
        return self._cell("thumbnail", number)

    def attributes_of(self, number: int) -> dict[str, str]:
        """An item's attributes that are not empty."""
        cells = {name: column[number].as_py() for name, column in self._attributes.items()}
        return {name: cell for name, cell in cells.items() if cell}

    def attribute_rows(self, numbers: np.ndarray | None = None) -> list[dict[str, str]]:
        """The same for many items, or for all."""
        numbers = np.arange(len(self)) if numbers is None else numbers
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

    def containing(self, words: Sequence[str], attributes: Sequence[str]) -> np.ndarray:
        """Which items have each word in their id or one of the attributes, in any letter case."""
        mask = np.ones(len(self), bool)
        columns = ["id", *(segments.ATTRIBUTE + name for name in attributes)]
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

    def segment(self, numbers: np.ndarray) -> pa.Table:
        """These items as a new segment."""
        columns = {name: x.take(numbers).to_pylist() for name, x in self._attributes.items()}
        table = ItemTable([self.ids[n] for n in numbers], self.kinds.select(numbers), [], columns)
        pictures = [self.hash(n) for n in numbers], [self.thumbnail(n) for n in numbers]
        return segments.build(table, *pictures, self.items(numbers))

    def vectors(self, numbers: np.ndarray, width: int | None) -> np.ndarray:
        """The first entries of these items' vectors, without touching their regions."""
        return self._read(numbers, [each.vector[:, :width] for each in self._features])

    def _read(self, numbers: np.ndarray, arrays: Sequence[Any]) -> Any:
        parts, rows = self._locate(numbers)
        found = np.empty((len(numbers), *arrays[0].shape[1:]), arrays[0].dtype)
        order = np.argsort(parts, stable=True)
        for at in np.split(order, 1 + np.flatnonzero(np.diff(parts[order]))) if len(order) else ():
            found[at] = arrays[parts[at[0]]][rows[at]]
        return found


def read_manifest(folder: Path) -> Manifest:
    """A stored index's list."""
    return migrate.index_manifest(read_versioned(folder / MANIFEST, "an index", FORMAT_VERSION))


def synced_at(folder: Path) -> str:
    """When a stored index was last synced or, if it does not say, its file's time."""
    changed = datetime.datetime.fromtimestamp((folder / MANIFEST).stat().st_mtime, datetime.UTC)
    return read_manifest(folder)["synced"] or changed.isoformat(timespec="seconds")


def ledger_table(folder: Path, generation: Manifest) -> pa.Table | None:
    """From whichever of its copies is whole. An index that was never synced may have none."""
    for name, sha256 in generation["ledger"].items():
        with contextlib.suppress(DamagedError):
            return segments.read(folder / name, sha256)
    if generation["ledger"]:
        raise LostError(f"both copies of the ledger in {folder} are missing or damaged")
    return None


@contextlib.contextmanager
def with_remedy(folder: Path) -> Iterator[None]:
    """Around the use of an index that `jaxnor index` made: adds to an error what to do."""
    try:
        yield
    except (LostError, NotJsonError) as error:
        if str(folder) not in str(error):
            raise
        raise DamagedError(
            f"{error}. Restore {folder} from a copy. Or delete it and build the index again, "
            "which loses what --update and --remove did"
        ) from error


def open_stored(folder: Path, weights: str | None) -> Index:
    """An index that `jaxnor index` made, or an error with the remedy."""
    with with_remedy(folder):
        try:
            return Index.open(folder, weights)
        except LostError:
            raise
        except DamagedError as error:
            raise DamagedError(f"{error}. Run `jaxnor index` with --data to mend it") from error
