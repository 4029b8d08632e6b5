"""A catalogue's own features of its items, in a Parquet or safetensors file."""

import dataclasses
import functools
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import safetensors.numpy

from ..errors import InputError
from ..files.folders import local_path, replacing
from ..files.spelling import Numbers

SUFFIXES = (".parquet", ".safetensors")
MAIN = "embedding"
READ = (MAIN, "colours", "regions")  # Of the arrays. Any other is for the user alone.
_RECORD = "jaxnor"  # In a file's metadata.
_HALF = 16  # Digits of a key that come from the picture's hash.


@dataclasses.dataclass(frozen=True)
class Embeddings:
    """A float32 row in each array for each id. `embedding` is the backbone's, or the user's.

    What jaxnor writes also has the pictures' `hashes`, and the backbone that it was `made_by`.
    """

    ids: list[str]
    arrays: dict[str, np.ndarray]
    hashes: list[str] | None = None
    made_by: dict[str, Any] | None = None

    def __getitem__(self, name: str) -> np.ndarray:
        return self.arrays[name]

    @functools.cached_property
    def numbers(self) -> Numbers:
        """Each id's row."""
        return Numbers(self.ids)

    def key(self, row: int) -> str:
        """Stands for the picture's hash. It sorts as that does, and changes with the values."""
        values = (self[name][row].tobytes() for name in READ if name in self.arrays)
        digest = hashlib.sha256(b"".join(values)).hexdigest()
        return ((self.hashes[row][:_HALF] if self.hashes else "") + digest)[: 2 * _HALF]

    def save(self, path: str | Path) -> None:
        """In the format that the name ends in."""
        path = checked_name(path)
        with replacing(path) as scratch:
            if path.suffix.lower() == ".safetensors":
                record = {"ids": self.ids, "hashes": self.hashes, _RECORD: self.made_by}
                metadata = {name: json.dumps(x) for name, x in record.items()}
                safetensors.numpy.save_file(self.arrays, scratch, metadata)
                return
            columns = {"id": self.ids} | ({"hash": self.hashes} if self.hashes else {})
            for name, x in self.arrays.items():
                columns[name] = pa.FixedSizeListArray.from_arrays(x.ravel(), x.shape[1])
            pq.write_table(pa.table(columns, metadata={_RECORD: json.dumps(self.made_by)}), scratch)


def checked_name(path: str | Path) -> Path:
    """A path that embeddings can be saved under."""
    if (found := local_path(path)).suffix.lower() not in SUFFIXES:
        raise InputError(f"the name {found} must end in {' or '.join(SUFFIXES)}")
    return found


def find(folder: Path) -> Path | None:
    """A catalogue's file, in any letter case."""
    names = [f"embeddings{suffix}" for suffix in SUFFIXES]
    found = sorted(path for path in folder.iterdir() if path.name.lower() in names)
    if len(found) > 1:
        raise InputError(f"{folder} has both {found[0].name} and {found[1].name}; keep one")
    return found[0] if found else None


def read(path: Path) -> Embeddings:
    """The last file is remembered, for as long as it is unchanged."""
    facts = path.stat()
    return _read(path.resolve(), (facts.st_ino, facts.st_size, facts.st_ctime_ns))


@functools.lru_cache(1)
def _read(path: Path, _: tuple[int, ...]) -> Embeddings:
    try:
        found = _of_parquet(path) if path.suffix.lower() == ".parquet" else _of_tensors(path)
        return _checked(found)
    except (InputError, ValueError, TypeError, pa.ArrowException) as error:
        raise InputError(f"{path}: {error}") from error
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is not a whole safetensors file: {error}") from error


def _of_parquet(path: Path) -> Embeddings:
    table = pq.read_table(path)
    made_by = json.loads((table.schema.metadata or {}).get(_RECORD.encode(), "null"))
    columns = {x.strip().lower(): table[x] for x in table.column_names}
    lists = {name: x for name, x in columns.items() if hasattr(x.type, "value_field")}
    if len(lists) == 1:
        lists = {MAIN: next(iter(lists.values()))}
    if "id" not in columns or MAIN not in lists:
        raise InputError(
            f"it needs the columns id and {MAIN}, a list of numbers, but has {', '.join(columns)}"
        )
    arrays = {}
    for name in filter(lists.__contains__, READ):
        if lists[name].null_count or len(pc.unique(pc.list_value_length(lists[name]))) != 1:
            raise InputError(f"every row's {name} must have the same number of values")
        arrays[name] = pc.list_flatten(lists[name]).to_numpy().reshape(len(table), -1)
    ids = [x or "" for x in columns["id"].cast(pa.string()).to_pylist()]
    hashes = columns["hash"].to_pylist() if made_by and "hash" in columns else None
    return Embeddings(ids, arrays, hashes, made_by)


def _of_tensors(path: Path) -> Embeddings:
    """A vector under each id, or else matrices with the rows' `ids` in the metadata."""
    with safetensors.safe_open(path, "numpy") as file:
        metadata = file.metadata() or {}
    tensors = safetensors.numpy.load_file(path)
    if "ids" in metadata:
        ids, hashes, made_by = (
            json.loads(metadata.get(x, "null")) for x in ("ids", "hashes", _RECORD)
        )
        arrays = {MAIN: next(iter(tensors.values()))} if len(tensors) == 1 else tensors
        return Embeddings(list(map(str, ids)), arrays, hashes, made_by)
    rows = [x.squeeze() for x in tensors.values()]
    if len({x.shape for x in rows}) != 1 or rows[0].ndim != 1:
        raise InputError(
            "it needs a vector of one length under each item's id, or one matrix with its rows' "
            'ids as a JSON list under "ids" in the metadata'
        )
    return Embeddings(list(tensors), {MAIN: np.stack(rows)})


def _checked(found: Embeddings) -> Embeddings:
    ids = [name.strip() for name in found.ids]
    arrays = {name: x.astype(np.float32) for name, x in found.arrays.items() if name in READ}
    if MAIN not in arrays or any(x.ndim != 2 or len(x) != len(ids) for x in arrays.values()):
        raise InputError(f"it needs an {MAIN} with one row for each of its {len(ids):,} ids")
    numbers = Numbers(ids)
    if twice := [name for at, name in enumerate(ids) if numbers[name] != at]:
        raise InputError(f"the id {twice[0]!r} has two rows")
    for name, x in arrays.items():
        if not (is_finite := np.isfinite(x).all(axis=1)).all():
            raise InputError(f"the {name} of {ids[is_finite.argmin()]!r} is not all finite numbers")
    return dataclasses.replace(found, ids=ids, arrays=arrays)
