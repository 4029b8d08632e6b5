"""One piece of an index: some items' ids, attributes, thumbnails and features in an Arrow table."""

import errno
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.errors import DamagedError
from jaxnor.data_pipeline.files.folders import replacing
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


def save(segment: pa.Table, path: Path) -> None:
    """Writes an Arrow IPC file."""
    with replacing(path) as scratch, pa.ipc.new_file(str(scratch), segment.schema) as writer:
        writer.write_table(segment)


def load(path: Path) -> pa.Table:
    """Maps a file into memory. Only the parts that are used are ever read."""
    try:
        with pa.memory_map(str(path)) as source:
            return migrate.segment(pa.ipc.open_file(source).read_all())
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.ENOENT):
            raise  # The file may be whole.
        raise DamagedError(f"{path} is missing or damaged: {error}") from error
