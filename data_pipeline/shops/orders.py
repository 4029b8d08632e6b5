"""What was bought together, from an export of order lines. Nothing about a buyer is read."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from . import rows
from .outfits import ColourwayIndex
from .rows import Row

_ORDER = "order order_id order_number order_no increment_id order_increment_id".split()
_SKU = "sku lineitem_sku item_sku product_sku variant_sku".split()
_PLAIN = ("|".join(_ORDER), "|".join([*_SKU, "item", "line_items", "line_item_1"]))
_SHOPIFY = ("name", "lineitem_sku|lineitem_name")
_STATUS = ("status", "order_status", "financial_status", "state", "post_status")
_UNDONE = "cancelled canceled refunded returned voided failed fraud expired trash".split()
_QUANTITY = ("qty_ordered", "quantity", "qty", "lineitem_quantity", "item_quantity")

Line = tuple[str, ...]  # The names that an order gives one thing, the most exact first.


def read_baskets(
    path: Path, platform: str, index: ColourwayIndex, notes: list[str]
) -> list[list[str]]:
    """The colourways of each order that has several and was not undone. Counts go to `notes`."""
    signature = next((x for x in (_SHOPIFY, _PLAIN) if rows.header(path, x)), None)
    if signature is None:
        needed = "a row for each item of an order, with the columns order and sku"
        raise InputError(f"{path} needs {needed}; {rows.described(path)}")
    columns = ["name"] if signature is _SHOPIFY else _ORDER
    undone_words = {*_UNDONE, "closed"} if platform.startswith("magento") else set(_UNDONE)
    orders: dict[str, list[Line]] = {}
    undone = set()
    order = ""
    for row in rows.read(path, signature):
        cell = unicodedata.normalize("NFKC", row.cell(*columns))
        order = cell or order or row.needed(*columns)  # A blank one continues.
        orders.setdefault(order, []).extend(_lines(row))
        statuses = {row.word(name).removeprefix("wc_") for name in _STATUS}
        if statuses & undone_words or row.cell("cancelled_at", "canceled_at"):
            undone.add(order)
    notes.append(f"{path}: {len(orders):,} orders, of which {len(undone):,} cancelled or refunded.")
    kept = [lines for order, lines in orders.items() if order not in undone]
    found = {line: index.one(line) for lines in kept for line in lines}
    if unknown := [line[0] for line, name in found.items() if name is None]:
        share = f"{len(unknown):,} of their {len(found):,} SKUs"
        notes.append(f"{share} name no single colourway, such as {min(unknown)[:80]!r}.")
    baskets = (sorted({name for line in lines if (name := found[line])}) for lines in kept)
    return sorted(basket for basket in baskets if len(basket) > 1)


def _lines(row: Row) -> Iterator[Line]:
    """WooCommerce's exporters pack a line into a cell, as `name:Cap|sku:C1|quantity:2`."""
    packed = [cell for name, cell in row.items() if re.fullmatch(r"line_item(s|_\d+)", name)]
    for text in (text for cell in packed for text in rows.parts(cell, r";(?=\s*\w+:)")):
        fields = (field.partition(":") for field in text.split("|"))
        yield from _line(Row(((name, x.strip()) for name, _, x in fields), row.where))
    if not packed:
        yield from _line(row)


def _line(row: Row) -> Iterator[Line]:
    ordered = row.quantity(*_QUANTITY)
    back = sum(row.quantity(name) or 0 for name in ("qty_refunded", "qty_canceled"))
    by_id = [f"id:{row[name]}" for name in ("variation_id", "product_id") if name in row]
    names = (row.cell(*_SKU, "item").removeprefix("'"), row.cell("lineitem_name"), *by_id)
    if any(names) and (ordered is None or ordered > back):
        yield tuple(filter(None, names))
