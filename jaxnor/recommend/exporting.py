"""Every item's best partners, as one table or as the file that a shop's platform imports."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from tqdm import tqdm

from jaxnor.data_pipeline.catalogue.kinds import other_side, shown_order
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.folders import replacing
from jaxnor.data_pipeline.shops import related
from jaxnor.recommend.answers import Recommendation
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.filters import Where
from jaxnor.recommend.pieces import Piece, piece_of
from jaxnor.recommend.shelf import Query
from jaxnor.recommend.wording import Wish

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

Listed = list[tuple[Piece, list[Recommendation]]]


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
    schema, counts = (
        SCHEMA.append(pa.field("kind", pa.string())) if engine.whole_outfits else SCHEMA,
        [],
    )

    def parts() -> Iterator[list[tuple]]:
        for listed in _lists(engine, asked):
            rows = [row[: len(schema)] for entry in listed for row in _rows(engine, *entry)]
            counts.append(len(rows))
            yield rows

    with replacing(path) as scratch:
        if path.suffix.lower() == ".csv":
            rows = itertools.chain.from_iterable(parts())
            cells = ([tables.inert(x) if isinstance(x, str) else x for x in row] for row in rows)
            tables.write(scratch, schema.names, cells)
        else:
            with pyarrow.parquet.ParquetWriter(scratch, schema) as writer:
                for part in filter(None, parts()):
                    writer.write_table(pa.table(list(zip(*part, strict=True)), schema=schema))
    return sum(counts)


def _rows(engine: Engine, piece: Piece, found: list[Recommendation]) -> Iterator[tuple]:
    for rank, each in enumerate(found, 1):
        kind = engine.index.kinds[engine.index.numbers[each.id]]
        yield piece.id, piece.kind, rank, each.id, np.float32(each.score), each.comment or "", kind


def _lists(engine: Engine, asked: Query) -> Iterator[Listed]:
    index = engine.index
    kinds = {kind: _partner_kinds(engine, kind) for kind in index.kinds.names}
    with tqdm(desc="exporting", total=len(index), unit=" items") as bar:
        for start in range(0, len(index), _QUERIES_AT_ONCE):
            pieces = [
                piece_of(index, n) for n in range(start, min(start + _QUERIES_AT_ONCE, len(index)))
            ]
            queries = [
                asked._replace(given=[x], kind=kind) for x in pieces for kind in kinds[x.kind]
            ]
            found = iter(engine.recommend(queries))
            yield [
                (x, _in_turn(engine, x, [next(found) for _ in kinds[x.kind]], asked.k))
                for x in pieces
            ]
            bar.update(len(pieces))


def _partner_kinds(engine: Engine, kind: str) -> list[str]:
    if not engine.whole_outfits:
        return [other_side(kind)]
    plans = engine.combinations.plans([kind], engine.index.kinds.names)
    # The kinds that every plan has come first.
    return sorted(
        set().union(*plans), key=lambda x: (-sum(x in plan for plan in plans), shown_order(x))
    )


def _in_turn(
    engine: Engine, piece: Piece, lists: list[list[Recommendation]], k: int
) -> list[Recommendation]:
    """The best of each kind, then the second best of each, and so on, under the shop's rules."""
    mixed = [each for row in itertools.zip_longest(*lists) for each in row if each]
    numbers = np.array([engine.index.numbers[each.id] for each in mixed], int)
    return [mixed[at] for at in engine.shelf.rules.admitted([piece.attributes], numbers, k)]


def _write_related(engine: Engine, path: Path, platform: str, asked: Query) -> int:
    """A platform links products, so each gets those that rank highest for any of its colourways."""
    index = engine.index
    if "product" not in index.attribute_names:
        raise InputError(
            "a platform's file needs the attribute `product`, which `jaxnor import` writes"
        )
    products: dict[str, dict[str, str]] = {}
    ranked: dict[str, list[tuple[int, int]]] = {}
    for piece, found in itertools.chain.from_iterable(_lists(engine, asked)):
        if product := piece.attributes.get("product"):
            products.setdefault(product, dict(piece.attributes))
            ranked.setdefault(product, []).extend(enumerate(index.numbers[x.id] for x in found))
    partners = {}
    for product, entries in ranked.items():
        numbers = np.array([number for _, number in sorted(entries)], int)
        kept = numbers[engine.shelf.rules.admitted([products[product]], numbers, len(numbers))]
        names = dict.fromkeys(index.attributes_of(number).get("product") for number in kept)
        partners[product] = [name for name in names if name and name != product][: asked.k]
    related.write(platform, path, partners, products)
    return sum(map(len, partners.values()))
