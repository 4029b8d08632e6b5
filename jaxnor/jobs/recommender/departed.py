"""Items that have left the shop, as the shopper model reads them, so that their orders still teach.

A run hands them to the next: those that it was given, and its own.
"""

import logging
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.catalogue.purchases import Purchase
from jaxnor.data_pipeline.errors import DamagedError
from jaxnor.data_pipeline.stores.feature_cache import Arrays, keys_of, packed, rows_of
from jaxnor.pretrained.item_features import ItemFeatures
from jaxnor.recommend.items import keys
from jaxnor.recommend.run import LoadedRun
from jaxnor.storage import segments
from jaxnor.storage.index import Index
from jaxnor.storage.run_folder import RunFolder

LABELS = ("product", "gender", "group")  # Kept besides the kind, to choose wrong answers by.
_HANDED = ".departed.arrow"  # Hidden, as it is written before the run begins.

Departed = tuple[list[str], Arrays]  # Ids, and a row for each.

log = logging.getLogger("jaxnor")


def labels(index: Index, numbers: np.ndarray) -> Arrays:
    """The kind and the `LABELS` of some items."""
    rows = index.attribute_rows(numbers)
    found = {name: [row.get(name, "") for row in rows] for name in LABELS}
    found["kind"] = index.kinds.select(numbers).words()
    return {name: np.array(cells, object) for name, cells in found.items()}


def among(purchases: Sequence[Purchase], items: ItemTable) -> set[str]:
    """The ids that were bought, and that a catalogue lacks."""
    return {name for name in {line.item for line in purchases} if name not in items.numbers}


def of(run: RunFolder) -> Departed:
    """Those that a run was given."""
    if not (path := run.path / _HANDED).exists():
        return [], {}
    try:
        [part] = segments.read(path, None).to_batches()
    except DamagedError as error:
        log.warning("%s. Items that had left the shop by then no longer teach.", error)
        return [], {}
    return keys_of(part), rows_of(part, np.arange(len(part)))


def hand_to(run: RunFolder, earlier: Sequence[LoadedRun], wanted: Collection[str]) -> None:
    """Gives a run that is about to begin the `wanted` items that any `earlier` one knew.

    Where two knew one, the later has the word.
    """
    found: dict[str, Arrays] = {}
    for each in (x for x in earlier if not x.model.reads_regions):
        for ids, rows in (of(each.folder), _own(each.trained.features, each.items, wanted)):
            for at, name in enumerate(ids):
                if name in wanted:
                    found[name] = {column: x[at : at + 1] for column, x in rows.items()}
    if found:
        ids = sorted(found)
        rows = {column: np.concatenate([found[x][column] for x in ids]) for column in found[ids[0]]}
        segments.save(pa.Table.from_batches([packed(ids, rows)]), run.path / _HANDED)


def _own(features: ItemFeatures, index: Index, wanted: Collection[str]) -> Departed:
    numbers = np.array([number for number, name in enumerate(index.ids) if name in wanted], int)
    if not len(numbers):
        return [], {}
    rows = keys.described_in(features, index, numbers) | labels(index, numbers)
    return [index.ids[number] for number in numbers], rows
