"""Every item's best partners, as one table or as the file that a shop's platform imports."""

import collections
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from jaxnor.data_pipeline.catalogue.variants import read_variants
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.folders import replacing
from jaxnor.data_pipeline.shops import sending
from jaxnor.recommend.stock.partners import PartnerSearch
from jaxnor.runtime.products import NONE

COLUMNS = {
    "query": pa.string(),
    "query_kind": pa.string(),
    "rank": pa.int32(),
    "id": pa.string(),
    "score": pa.float32(),
    "comment": pa.string(),
    "kind": pa.string(),  # Left out where the model's slots say what it is.
}


def write(partners: PartnerSearch, path: Path, platform: str | None) -> int:
    """Returns the number of partners. CSV is for spreadsheets, so its formulas are made inert."""
    is_csv = path.suffix.lower() == ".csv"
    if not is_csv and (platform or path.suffix.lower() != ".parquet"):
        raise InputError("export needs a file that ends in .csv or .parquet (.csv for a platform)")
    if platform:
        return _write_related(partners, path, platform)
    index = partners.search.index
    schema = pa.schema(list(COLUMNS.items())[: -1 if partners.search.run.model.slots else None])
    as_text: Any = np.frompyfunc(tables.inert if is_csv else str, 1, 1)
    ids = as_text(np.array(index.ids, object))
    kinds = as_text(np.array(index.kinds.names, object))[index.kinds.numbers]
    counts = []

    def parts() -> Iterator[list[np.ndarray]]:
        for found in partners:
            rows, ranks = at = np.nonzero(found.numbers != NONE)
            given = found.items[rows]
            numbers = found.numbers[at]
            said = found.comments[at]
            said[said != ""] = as_text(said[said != ""])
            scores = found.scores[at].astype(str if is_csv else np.float32)
            counts.append(len(rows))
            columns = [ids[given], kinds[given], ranks + 1, ids[numbers], scores, said]
            yield [*columns, kinds[numbers]][: len(schema)]

    with replacing(path) as scratch:
        if is_csv:
            lines = (zip(*(x.tolist() for x in columns), strict=True) for columns in parts())
            tables.write(scratch, schema.names, itertools.chain.from_iterable(lines), guard=False)
        else:
            with pyarrow.parquet.ParquetWriter(scratch, schema) as writer:
                for columns in parts():
                    writer.write_table(pa.table(columns, schema=schema))
    return sum(counts)


def _write_related(partners: PartnerSearch, path: Path, platform: str) -> int:
    """A platform links products, so each gets those that rank highest for any of its colourways."""
    catalogue = sending.check(platform, partners.search.run.shop.catalogue())
    index = partners.search.index
    names = index.attributes().get("product", [])
    imported = read_variants(catalogue)

    @functools.cache
    def partner(number: int) -> sending.Partner:
        sizes = index.variants_of(number) or imported.get(index.ids[number], [])
        return sending.Partner(names[number], [x.sku for x in sizes if x.is_available])

    colourways = collections.defaultdict(list)
    for number, name in enumerate(names):
        colourways[name].append(number)
    colourways.pop("", None)
    by_size = collections.defaultdict(list)
    for numbers in colourways.values():
        by_size[len(numbers)].append(numbers)
    listed = np.concatenate([found.numbers for found in partners] or [np.zeros(0)])
    rules = partners.search.rules
    linked = {}
    for given in map(np.array, by_size.values()):
        by_rank = np.sort(listed[given], axis=1).swapaxes(1, 2).reshape(len(given), -1)
        kept = rules.admitted(rules.held_by(given[:, 0]), by_rank, by_rank.shape[1])
        for first, row, places in zip(given[:, 0].tolist(), by_rank, kept, strict=True):
            others: dict[str, sending.Partner] = {}
            for number in row[places[places != NONE]].tolist():
                if names[number] not in ("", names[first]):
                    others.setdefault(names[number], partner(number))
            linked[names[first]] = list(others.values())[: partners.asked.k]
    return sending.write(platform, path, catalogue, linked)
