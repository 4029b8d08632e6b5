"""One piece of an index: some items' ids, attributes, thumbnails and features in an Arrow table."""

import errno
import functools
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.errors import DamagedError
from jaxnor.data_pipeline.files.folders import replacing
from jaxnor.data_pipeline.stores.file_hashes import stamp
from jaxnor.model.interface import Items
from jaxnor.storage import migrate

ROWS = 4096  # The most items in a segment, and so the most that a killed build loses.
ATTRIBUTE = "attribute:"  # Starts the name of a column from the catalogue.


def build(
    table: ItemTable, hashes: Sequence[str], thumbnails: Sequence[bytes], items: Items
) -> pa.Table:
    """A segment in memory."""
    columns = {
        "id": pa.array(table.ids, pa.string()),
        "kind": pa.array(table.kinds.words(), pa.string()),
        "hash": pa.array(hashes, pa.string()),
        "thumbnail": pa.array(thumbnails, pa.binary()),
    }
    columns |= {ATTRIBUTE + name: pa.array(x, pa.string()) for name, x in table.attributes.items()}
    for name, x in items._asdict().items():
        starts = np.arange(len(x) + 1) * (x.size // len(x))
        columns[name] = pa.LargeListArray.from_arrays(starts, pa.array(np.ravel(x)))
    shapes = {name: x.shape[1:] for name, x in items._asdict().items()}
    return pa.table(columns, metadata={"shapes": json.dumps(shapes)})


def features(segment: pa.Table) -> Items:
    """The features as NumPy views of the segment's own memory."""
    shapes = json.loads(segment.schema.metadata[b"shapes"])
    return Items(
        **{
            name: segment[name].chunk(0).values.to_numpy().reshape(len(segment), *shape)
            for name, shape in shapes.items()
        }
    )


def save(table: pa.Table, path: Path, compression: str | None = None) -> str:
    """Writes an Arrow IPC file, and returns its digest."""
    options = pa.ipc.IpcWriteOptions(compression=compression)
    with (
        replacing(path) as scratch,
        pa.ipc.new_file(str(scratch), table.schema, options=options) as writer,
    ):
        writer.write_table(table)
    return digest(path)


def digest(path: Path) -> str:
    """A file's SHA-256. A process reads a file once, for as long as it is unchanged."""
    seen = stamp(path)
    return _digest(path, seen) if seen else _digest.__wrapped__(path, seen)


@functools.lru_cache(2**14)
def _digest(path: Path, _stamp: str) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def read(path: Path, sha256: str | None) -> pa.Table:
    """Maps an Arrow IPC file into memory. Without a digest, only its form can be checked."""
    try:
        if sha256 and digest(path) != sha256:
            raise DamagedError(f"{path} is missing or damaged: it is not what was written")
        with pa.memory_map(str(path)) as source:
            table = pa.ipc.open_file(source).read_all()
        table.validate(full=not sha256)
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.ENOENT):
            raise  # The file may be whole.
        raise DamagedError(f"{path} is missing or damaged: {error}") from error
    return table


def load(path: Path, sha256: str | None) -> pa.Table:
    """The same for a segment."""
    return migrate.segment(read(path, sha256))
