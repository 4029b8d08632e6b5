"""Every item's best partners, as one table or as the file that a shop's platform imports."""

import collections
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from tqdm import tqdm

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.folders import replacing
from jaxnor.data_pipeline.shops import related
from jaxnor.recommend import partners
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.filters import Where
from jaxnor.recommend.partners import Partners
from jaxnor.recommend.shelf import Query
from jaxnor.recommend.wording import Wish
from jaxnor.runtime.products import NONE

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


def write(
    engine: Engine,
    path: Path,
    k: int,
    *,
    comments: bool = True,
    where: Where | None = None,
    text: str | None = None,
    platform: str | None = None,
) -> int:
    """Returns the number of partners. CSV is for spreadsheets, so its formulas are made inert."""
    if path.suffix.lower() not in (".csv", *[".parquet"] * (not platform)) or k < 1:
        raise InputError(
            "export needs a file that ends in .csv or .parquet (.csv for a platform), "
            "and k of at least 1"
        )
    commented = comments and not (platform or engine.whole_outfits)
    asked = Query([], "", k, commented, engine.mask(where), Wish.of(text, engine.trained.features))
    if platform:
        return _write_related(engine, path, platform, asked)
    schema = SCHEMA.append(pa.field("kind", pa.string())) if engine.whole_outfits else SCHEMA
    is_csv, index, counts = path.suffix.lower() == ".csv", engine.index, []
    as_text: Any = np.frompyfunc(tables.inert if is_csv else str, 1, 1)
    ids = as_text(np.array(index.ids, object))
    kinds = as_text(np.array(index.kinds.names, object))[index.kinds.numbers]

    def parts() -> Iterator[list[np.ndarray]]:
        for found in _lists(engine, asked):
            rows, ranks = at = np.nonzero(found.numbers != NONE)
            given, numbers = found.items[rows], found.numbers[at]
            said = np.full(len(rows), "", object)
            said = said if found.comments is None else as_text(found.comments[at])
            scores = found.scores[at].astype(str if is_csv else np.float32)
            counts.append(len(rows))
            columns = [ids[given], kinds[given], ranks + 1, ids[numbers], scores, said]
            yield columns + [kinds[numbers]] * engine.whole_outfits

    with replacing(path) as scratch:
        if is_csv:
            lines = (zip(*(x.tolist() for x in columns), strict=True) for columns in parts())
            tables.write(scratch, schema.names, itertools.chain.from_iterable(lines))
        else:
            with pyarrow.parquet.ParquetWriter(scratch, schema) as writer:
                for columns in parts():
                    writer.write_table(pa.table(columns, schema=schema))
    return sum(counts)


def _lists(engine: Engine, asked: Query) -> Iterator[Partners]:
    with tqdm(desc="exporting", total=len(engine.index), unit=" items") as bar:
        for found in partners.of_every_item(engine, asked):
            yield found
            bar.update(len(found.items))


def _write_related(engine: Engine, path: Path, platform: str, asked: Query) -> int:
    """A platform links products, so each gets those that rank highest for any of its colourways."""
    if "product" not in engine.index.attribute_names:
        raise InputError(
            "a platform's file needs the attribute `product`, which `jaxnor import` writes"
        )
    columns = engine.index.attributes()
    names, colourways = columns["product"], collections.defaultdict(list)
    for number, name in enumerate(names):
        colourways[name].append(number)
    by_size = collections.defaultdict(list)
    for name, numbers in colourways.items():
        if name:
            by_size[len(numbers)].append(numbers)
    listed = np.concatenate([found.numbers for found in _lists(engine, asked)] or [np.zeros(0)])
    products, linked = {}, {}
    for given in map(np.array, by_size.values()):
        by_rank = np.sort(listed[given], axis=1).swapaxes(1, 2).reshape(len(given), -1)
        kept = engine.shelf.rules.admitted_in_rows(given[:, 0], by_rank, by_rank.shape[1])
        for first, row, places in zip(given[:, 0].tolist(), by_rank, kept, strict=True):
            own = names[first]
            products[own] = {name: cells[first] for name, cells in columns.items() if cells[first]}
            others = dict.fromkeys(names[number] for number in row[places[places != NONE]].tolist())
            linked[own] = [name for name in others if name and name != own][: asked.k]
    related.write(platform, path, linked, products)
    return sum(map(len, linked.values()))
