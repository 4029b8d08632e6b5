"""Every item's best partners, as one table."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from tqdm import tqdm

from jaxnor.data_pipeline.catalogue.items import kind_name
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.folders import replacing
from jaxnor.recommend.engine import Engine, Query

SCHEMA = pa.schema(
    {
        "query": pa.string(),
        "query_kind": pa.string(),
        "rank": pa.int32(),
        "id": pa.string(),
        "score": pa.float32(),
        "comment": pa.string(),
    }
)
_QUERIES_AT_ONCE = 256


def _rows(engine: Engine, k: int, comments: bool) -> Iterator[list[tuple]]:
    index = engine.index
    with tqdm(desc="exporting", total=len(index), unit=" items") as bar:
        for start in range(0, len(index), _QUERIES_AT_ONCE):
            numbers = range(start, min(start + _QUERIES_AT_ONCE, len(index)))
            queries = [
                Query(index.items(np.array([n])), index.is_top[n], k, comments) for n in numbers
            ]
            yield [
                (
                    index.ids[n],
                    kind_name(index.is_top[n]),
                    rank,
                    each.id,
                    np.float32(each.score),
                    each.comment or "",
                )
                for n, found in zip(numbers, engine.recommend(queries), strict=True)
                for rank, each in enumerate(found, 1)
            ]
            bar.update(len(numbers))


def write(engine: Engine, path: Path, k: int, *, comments: bool) -> int:
    """Returns the number of rows. CSV is for spreadsheets, so its formulas are made inert."""
    if path.suffix.lower() not in (".csv", ".parquet") or k < 1:
        raise InputError("export needs a file that ends in .csv or .parquet, and k of at least 1")
    counts = []

    def counted() -> Iterator[list[tuple]]:
        for rows in _rows(engine, k, comments):
            counts.append(len(rows))
            yield rows

    with replacing(path) as scratch:
        if path.suffix.lower() == ".csv":
            cells = (
                [tables.inert(x) if isinstance(x, str) else x for x in row]
                for rows in counted()
                for row in rows
            )
            tables.write(scratch, SCHEMA.names, cells)
        else:
            with pyarrow.parquet.ParquetWriter(scratch, SCHEMA) as writer:
                for rows in counted():
                    writer.write_table(pa.table(list(zip(*rows, strict=True)), schema=SCHEMA))
    return sum(counts)
