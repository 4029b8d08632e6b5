"""Applying what is said of single items: a sheet's cells, removals and restorations."""

import logging
from collections.abc import Sequence

from jaxnor.data_pipeline.catalogue.items import values_in
from jaxnor.data_pipeline.catalogue.variants import DAILY
from jaxnor.data_pipeline.errors import InputError, listing
from jaxnor.data_pipeline.files.spelling import composed
from jaxnor.data_pipeline.shops.lookup import loosely
from jaxnor.data_pipeline.shops.sheets import Sheet
from jaxnor.storage.ledger import Entry, Ledger

Named = tuple[Entry, str]  # An item, and the SKU if the name is only one variant's.

log = logging.getLogger("jaxnor")


class Names:
    """An id means its item, a SKU its variant, and a product all its colourways."""

    def __init__(self, ledger: Ledger) -> None:
        # Where names clash, a listed item has them.
        self._exact = _named([entry for entry in ledger.values() if not entry.listed])
        self._exact |= _named([entry for entry in ledger.values() if entry.listed])
        self._loose: dict[str, list[str]] = {}
        for name in self._exact:
            self._loose.setdefault(loosely(name), []).append(name)

    def __call__(self, name: str) -> list[Named]:
        """As it is spelled or, where that leaves no doubt, as a spreadsheet has changed it."""
        alike = self._loose.get(loosely(name), [])
        return self._exact.get(composed(name)) or (self._exact[alike[0]] if len(alike) == 1 else [])


def _named(entries: Sequence[Entry]) -> dict[str, list[Named]]:
    products: dict[str, list[Named]] = {}
    skus: dict[str, list[Named]] = {}
    ids: dict[str, list[Named]] = {}
    for entry in entries:
        if product := entry.cells.get("product"):
            products.setdefault(composed(product), []).append((entry, ""))
        own = values_in(entry.cells.get("skus", ""))
        has_sizes = len(entry.variants or own) > 1
        for sku in own:
            skus.setdefault(composed(sku), []).append((entry, sku if has_sizes else ""))
        if entry.id not in own or not entry.variants:
            ids[composed(entry.id)] = [(entry, "")]
    return products | skus | ids


def set_removed(ledger: Ledger, remove: Sequence[str], restore: Sequence[str]) -> None:
    """The owner's removals last until they are restored."""
    names = Names(ledger)
    if unknown := [name for name in (*remove, *restore) if not names(name)]:
        raise InputError(f"the index has no item with these ids:{listing(unknown)}")
    for name in (*restore, *remove):
        for entry, _ in names(name):
            entry.removed = name in remove
    if unlisted := [x.id for name in restore for x, _ in names(name) if not x.listed]:
        log.warning("These come back once an export has them again:%s", listing(unlisted))


def apply(ledger: Ledger, sheet: Sheet) -> None:
    """Stock and prices are the shop's latest word. Any other cell is the owner's correction."""
    names = Names(ledger)
    found = {name: names(name) for name in sheet}
    unknown = [name for name, its in found.items() if not its]
    if len(unknown) == len(sheet):
        raise InputError(f"the index has no item with these ids or SKUs:{listing(unknown)}")
    corrections: dict[tuple[str, str], set[str]] = {}
    # A size's own row counts over its item's, and an item's over its product's.
    named = [(x, len(its), sheet[name]) for name, its in found.items() for x in its]
    for (entry, sku), _, cells in sorted(named, key=lambda x: (bool(x[0][1]), -x[1])):
        for column, cell in cells.items():
            if column in ("id", "kind", "image"):
                raise InputError(f"an item's {column} is no attribute; add the item again")
            if sku and column in (*DAILY, "size"):
                _check_has_variants(entry, sku)
                entry.set_for(sku, column, cell)
            elif column in DAILY:
                entry.set_for_all(column, cell)
            else:
                corrections.setdefault((composed(entry.id), column), set()).add(cell)
    _correct(ledger, corrections, has_stock=any(x.keys() & DAILY for x in sheet.values()))
    if unknown:
        log.warning("These rows name no item, and change nothing:%s", listing(unknown))


def _check_has_variants(entry: Entry, sku: str) -> None:
    if not entry.variants:
        raise InputError(
            f"{sku!r} is one size of {entry.id!r}, of which the index knows only the total. Give "
            "it the shop's export again (or a catalogue with a variants.csv), and then this sheet; "
            "or name the whole item by its id"
        )


def _correct(ledger: Ledger, cells: dict[tuple[str, str], set[str]], *, has_stock: bool) -> None:
    """A column that differs between an item's sizes, as a barcode does, is no item's attribute."""
    varying = {column: key for (key, column), its in cells.items() if len(its) > 1}
    for column, key in varying.items():
        problem = f"the variants of {ledger[key].id!r} differ in {column}"
        if not has_stock:
            raise InputError(f"{problem}; give one value for the item")
        log.warning("The column is not read, as %s.", problem)
    for (key, column), its in cells.items():
        if column not in varying:
            ledger.columns.add(column)
            ledger[key].correct(column, *its)
