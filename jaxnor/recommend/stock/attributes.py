"""Setting attributes in a stored index, such as prices and stock, without reading any picture."""

from collections.abc import Mapping
from pathlib import Path

from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files import tables
from jaxnor.data_pipeline.files.folders import sole_writer
from jaxnor.data_pipeline.shops import numbers
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.stock import indexing
from jaxnor.storage.index import Index, IndexWriter, open_stored

Cells = Mapping[str, Mapping[str, object]]  # By id or SKU, and then by attribute.


def set_attributes(run: LoadedRun, folder: Path, cells: Cells) -> str:
    """Changes those attributes, and keeps the others. None makes one blank."""
    indexing.start_live(run, folder)
    with sole_writer(folder):
        before = open_stored(folder, run.trained.digest)
        rows = {}
        if unknown := [name for name in cells if name not in before.named]:
            raise InputError(f"{folder} has no item with these ids:{listing(unknown)}")
        for number, new in _by_item(before, cells).items():
            old = before.attributes_of(number)
            if any(old.get(name, "") != cell for name, cell in new.items()):
                rows[number] = old | new
        names = sorted(set().union(*rows.values()))
        columns = {name: [row.get(name, "") for row in rows.values()] for name in names}
        ids = [before.ids[number] for number in rows]
        table = ItemTable(ids, before.kinds.select(list(rows)), [Path()] * len(ids), columns)
        indexing.relabel(IndexWriter(folder, run.trained.digest), before, table)
    return f"{folder} has {len(before):,} items: {len(rows):,} with new attributes"


def _by_item(index: Index, cells: Cells) -> dict[int, dict[str, str]]:
    found: dict[int, dict[str, str]] = {}
    for name, row in cells.items():
        own = found.setdefault(index.named[name], {})
        for given, value in row.items():
            column = given.strip().lower()
            cell = "" if value is None else str(value)
            if column in ("id", "kind", "image"):
                raise InputError(f"an item's {column} is no attribute; add the item again")
            if own.setdefault(column, cell) != cell:
                raise InputError(
                    f"{name!r} and another variant of {index.ids[index.named[name]]!r} differ in "
                    f"{column}; give one value for the item"
                )
    return found


def read_attributes(path: Path) -> Cells:
    """A table with `id` and the columns to change. A blank cell changes nothing."""
    rows = list(tables.read(path, ("id",)))
    cells: dict[str, dict[str, str]] = {}
    prices = numbers.Prices(row.get("price", "") for _, row in rows)
    for line, row in rows:
        try:
            if (amount := prices.amount(row.get("price", ""))) is not None:
                row["price"] = numbers.plain(amount)
            elif row.get("price"):
                raise InputError(f"{row['price']!r} is not a price")
            own = cells.setdefault(row.pop("id"), {})
            for name, cell in row.items():
                if cell and own.setdefault(name, cell) != cell:
                    raise InputError(f"this id has another {name} on an earlier line")
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
    return cells
