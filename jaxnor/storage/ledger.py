"""An index's ledger: what the shop last said of each item, and what its owner changed.

What an index shows of an item follows from those two alone. Features are kept apart, in segments.
"""

import dataclasses
import functools
import json
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.catalogue.variants import DAILY, Variant, all_set, derived
from jaxnor.data_pipeline.files.spelling import composed
from jaxnor.data_pipeline.shops import availability
from jaxnor.storage.segments import ATTRIBUTE

OF_VARIANTS = (*DAILY, "size", "skus")
_PATHS = ("picture", "embeddings")


@dataclasses.dataclass
class Entry:
    """One item. A blank correction hides the shop's cell."""

    id: str
    kind: str
    picture: str = ""  # Its file when it was last given, if that is known.
    cells: dict[str, str] = dataclasses.field(default_factory=dict)
    variants: tuple[Variant, ...] = ()
    listed: bool = True  # Whether the shop's latest word has it.
    corrections: dict[str, str] = dataclasses.field(default_factory=dict)
    removed: bool = False  # By the owner.
    embeddings: str = ""  # The file of them that its catalogue had, if any.

    @property
    def is_shown(self) -> bool:
        """Whether it is searched, once it has features."""
        return self.listed and not self.removed

    @property
    def attributes(self) -> dict[str, str]:
        """Those that are shown and not blank."""
        return {name: cell for name, cell in (self.cells | self.corrections).items() if cell}

    @property
    def listing(self) -> tuple:
        """The shop's word apart from stock and prices, which is what a rollback takes back."""
        lasting = {name: x for name, x in self.cells.items() if x and name not in OF_VARIANTS}
        return (self.kind, lasting) if self.listed else ()

    def restock(
        self, cells: Mapping[str, str], variants: Sequence[Variant], silent: Collection[str]
    ) -> None:
        """Takes an export's stock and prices. It has none at all in the `silent` columns.

        What `cells` say of the whole item counts too, but never revives what is sold out.
        """
        earlier = {variant[:2]: variant for variant in self.variants}
        whole = {name: cells.get(name, "") for name in OF_VARIANTS}
        whole |= {name: self.cells.get(name, "") for name in silent}
        self.variants = tuple(
            x._replace(**{name: getattr(earlier.get(x[:2], x), name) for name in silent})
            if silent
            else x
            for x in variants
        )
        self.cells |= derived(self.variants) if variants else whole
        if not variants:
            return
        for column in ("price", "currency"):
            if whole[column] not in ("", self.cells[column]) and not (column in silent and earlier):
                self.set_for_all(column, whole[column])
        if whole["stock"] and any(variant.is_available for variant in self.variants):
            if availability.is_sold_out(whole["stock"]):
                self.set_for_all("stock", availability.plain(whole["stock"]))
            self.cells["stock"] = whole["stock"]

    def set_for_all(self, column: str, cell: str) -> None:
        """Sets a stock, a price or a currency of the whole item."""
        if self.variants:
            self._vary(all_set(self.variants, column, cell), column)
        self.cells[column] = cell

    def set_for(self, sku: str, column: str, cell: str) -> None:
        """The same for one variant, whose size may be set too."""
        changed = (x._replace(**{column: cell}) if x.sku == sku else x for x in self.variants)
        self._vary(tuple(changed), column)

    def _vary(self, variants: tuple[Variant, ...], column: str) -> None:
        total = {} if column == "stock" else {"stock": self.cells.get("stock", "")}
        self.variants = variants
        self.cells |= derived(variants) | total

    def correct(self, column: str, cell: str) -> None:
        """Sets the owner's cell. One that agrees with the shop's follows the shop again."""
        self.corrections[column] = cell
        if cell == self.cells.get(column, ""):
            del self.corrections[column]


class Ledger(dict[str, Entry]):
    """Entries by their composed ids. `columns` outlive their cells, so filters stay valid."""

    def __init__(self, entries: Iterable[Entry] = (), columns: Iterable[str] = ()) -> None:
        super().__init__((composed(entry.id), entry) for entry in entries)
        self.columns = set(columns)

    def take_in(
        self, table: ItemTable, variants: Mapping[str, Sequence[Variant]], *, whole: bool
    ) -> None:
        """Takes a catalogue as the shop's latest word. What a `whole` one lacks is unlisted."""
        self.columns |= table.attributes.keys()
        pictures = _moved(map(str, table.paths), os.path.realpath)
        own = _moved((str(x or "") for x in table.embeddings), os.path.realpath)
        offered = {}
        for number, name in enumerate(table.ids):
            key = composed(name)
            cells = table.attributes_of(number)
            entry = self.setdefault(key, Entry(name, ""))
            entry.kind = table.kinds[number]
            entry.picture = pictures[number]
            entry.embeddings = own[number] if own else ""
            entry.cells = cells | {x: entry.cells[x] for x in DAILY if x in entry.cells}
            offered[key] = cells, variants.get(key, ())
        self.restock(offered, whole=whole)

    def restock(
        self, offered: Mapping[str, tuple[Mapping[str, str], Sequence[Variant]]], *, whole: bool
    ) -> None:
        """Takes only the stock and prices of the items that it has, and whether they are listed."""
        silent = [
            name
            for name in DAILY
            if not any(cells.get(name) for cells, _ in offered.values())
            and not any(getattr(x, name) for _, variants in offered.values() for x in variants)
        ]
        for key, entry in self.items():
            if key in offered:
                entry.restock(*offered[key], silent)
            entry.listed = key in offered or (entry.listed and not whole)

    def table(self, folder: Path) -> pa.Table:
        """As it is stored in a folder, to which its paths are relative."""
        entries = list(self.values())
        shown = [entry.attributes for entry in entries]
        relative = functools.partial(os.path.relpath, start=folder.resolve())
        texts = {
            "id": [entry.id for entry in entries],
            "kind": [entry.kind for entry in entries],
            "variants": [json.dumps(x.variants) if x.variants else "" for x in entries],
            "corrected": [_shop_cells(entry) for entry in entries],
        }
        for name in sorted(self.columns.union(*shown)):
            texts[ATTRIBUTE + name] = [cells.get(name, "") for cells in shown]
        flags = {"listed": [x.listed for x in entries], "removed": [x.removed for x in entries]}
        columns = {name: pa.array(cells, pa.string()) for name, cells in texts.items()}
        for name in _PATHS:
            paths = _moved([getattr(entry, name) for entry in entries], relative)
            columns[name] = pa.array(map(os.fsencode, paths), pa.binary())
        return pa.table(columns | {name: pa.array(x, pa.bool_()) for name, x in flags.items()})

    @classmethod
    def of_table(cls, table: pa.Table, folder: Path) -> "Ledger":
        """The reverse."""
        columns = table.to_pydict()
        home = folder.resolve()
        pictures, embeddings = (
            _moved(map(os.fsdecode, columns[name]), lambda x: os.path.normpath(home / x))
            for name in _PATHS
        )
        shown = {x.removeprefix(ATTRIBUTE): columns[x] for x in columns if x.startswith(ATTRIBUTE)}
        entries = []
        for at, name in enumerate(columns["id"]):
            cells = {column: its[at] for column, its in shown.items() if its[at]}
            hidden = json.loads(columns["corrected"][at] or "{}")
            entry = Entry(name, columns["kind"][at], pictures[at], cells | hidden)
            entry.variants = tuple(Variant(*x) for x in json.loads(columns["variants"][at] or "[]"))
            entry.corrections = {column: cells.get(column, "") for column in hidden}
            entry.listed = columns["listed"][at]
            entry.removed = columns["removed"][at]
            entry.embeddings = embeddings[at]
            entries.append(entry)
        return cls(entries, shown)


def item_table(entries: Sequence[Entry], *, with_attributes: bool = True) -> ItemTable:
    """These items, with the files that they last came from."""
    rows = [entry.attributes for entry in entries] if with_attributes else []
    return ItemTable(
        [entry.id for entry in entries],
        Kinds.of(entry.kind for entry in entries),
        [Path(entry.picture) for entry in entries],
        {name: [row.get(name, "") for row in rows] for name in sorted(set().union(*rows))},
        [Path(entry.embeddings) if entry.embeddings else None for entry in entries],
    )


def _shop_cells(entry: Entry) -> str:
    """Those that corrections hide."""
    hidden = {name: entry.cells.get(name, "") for name in entry.corrections}
    return json.dumps(hidden) if hidden else ""


def _moved(paths: Iterable[str], move: Callable[[str], str]) -> list[str]:
    """Each path with another folder, which is worked out once."""
    moved = functools.cache(move)
    parts = (os.path.split(path) for path in paths)
    return [name and f"{moved(folder)}/{name}" for folder, name in parts]
