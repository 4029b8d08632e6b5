"""Scoring many outfits by their items' ids, which may be those of another catalogue."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tqdm import tqdm

from jaxnor.data_pipeline.catalogue.items import ItemTable, number_of, read_folder
from jaxnor.data_pipeline.catalogue.kinds import BOTTOM, TOP, known_kind
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files.folders import local_path
from jaxnor.data_pipeline.prepare.questions import NONE, Outfits, packed
from jaxnor.model.interface import Items
from jaxnor.recommend.engine import Engine
from jaxnor.storage.index import Index

_AT_ONCE = 1024


class UnusableRowsError(InputError):
    """`problems` has the reason for each pair or outfit that cannot be used, by its position."""

    def __init__(self, what: str, problems: dict[int, str]) -> None:
        super().__init__(
            listing([f"{what} {at + 1}: {why}" for at, why in problems.items()]).strip()
        )
        self.problems = problems


def looked_up(
    engine: Engine, rows: Sequence[Sequence[str]], data: str | Path | None, *, pairs: bool
) -> tuple[Index, Outfits]:
    """The rows as numbers of an index that has their items. `pairs` are each a top and a bottom."""
    table = engine.index if data is None else read_folder(local_path(data), None, engine.kinds)
    outfits, problems = [], {}
    for at, row in enumerate(rows):
        try:
            outfits.append(_pair(table, row) if pairs else _outfit(engine, table, row))
        except InputError as error:
            problems[at] = str(error)
    if problems:
        raise UnusableRowsError("pair" if pairs else "outfit", problems)
    numbers = packed(outfits)
    if isinstance(table, Index):
        return table, numbers
    used, numbers = _compact(numbers)
    return Index(list(engine.reader.segments(table.select(used)))), numbers


def chunks(index: Index, outfits: Outfits) -> Iterator[tuple[Items, Outfits]]:
    """Some outfits at a time, as rows of their own items' features."""
    for start in tqdm(range(0, len(outfits), _AT_ONCE), "scoring", delay=3):
        used, places = _compact(outfits[start : start + _AT_ONCE])
        yield index.items(used), places


def _compact(outfits: Outfits) -> tuple[np.ndarray, Outfits]:
    used = np.unique(outfits[outfits != NONE])
    return used, np.where(outfits == NONE, NONE, np.searchsorted(used, outfits))


def _pair(table: Index | ItemTable, row: Sequence[str]) -> list[int]:
    top, bottom = row
    return [number_of(table.named, table.kinds, *side) for side in ((top, TOP), (bottom, BOTTOM))]


def _outfit(engine: Engine, table: Index | ItemTable, row: Sequence[str]) -> list[int]:
    numbers = list(dict.fromkeys(number_of(table.named, table.kinds, name) for name in row))
    kinds = [known_kind(table.kinds[number], engine.kinds) for number in numbers]
    return [numbers[at] for at in engine.slots(kinds)]
