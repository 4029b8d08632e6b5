"""A catalogue's `variants.csv`: the sizes in which items are sold, and what follows from them."""

import re
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files.spelling import composed
from .rows import CatalogueTables, Cells

_PRICE = re.compile(r"(?:[0-9]+(?:\.[0-9]+|,[0-9]{1,2})?)?")  # A spreadsheet may save a comma.
_STOCK = re.compile(r"(?:-?[0-9]{1,18}|in|out)?")


class Variant(NamedTuple):
    """One size of an item. Its stock is a quantity, "in", "out", or blank if unknown."""

    sku: str = ""
    size: str = ""
    price: str = ""
    currency: str = ""
    stock: str = ""

    @property
    def is_available(self) -> bool:
        """Whether it can be bought, as it can if its stock is unknown."""
        return self.stock in ("", "in") or _quantity(self.stock) > 0


COLUMNS = ("item", *Variant._fields)
DAILY = ("stock", "price", "currency")  # What an item has from its variants, or sets for them all.


def read_variants(folder: Path) -> dict[str, list[Variant]]:
    """Each item's variants by its id. There are none without the table."""
    found: dict[str, list[Variant]] = {}

    def add(row: Cells) -> None:
        sku, size, price, currency, stock = (row.get(name, "") for name in Variant._fields)
        if not _PRICE.fullmatch(price):
            raise InputError(f"the price {price[:50]!r} is not a plain decimal, such as 39.90")
        if not _STOCK.fullmatch(stock.lower()):
            raise InputError(f"the stock {stock[:50]!r} is not a whole number, in or out")
        variant = Variant(composed(sku), size, price.replace(",", "."), currency, stock.lower())
        found.setdefault(composed(row["item"]), []).append(variant)

    if folder.is_dir():
        CatalogueTables(folder, ()).each("variants", ("item",), add)
    return found


def derived(variants: Sequence[Variant]) -> dict[str, str]:
    """An item's `stock`, `price`, `currency`, `skus` and `size`, any of which may be blank.

    The sizes are those that can be bought. The price is their lowest, or that of all if none can.
    """
    available = [variant for variant in variants if variant.is_available]
    priced = [variant for variant in available or variants if variant.price]
    cheapest = min(priced, key=lambda x: (Decimal(x.price), x), default=Variant())
    return {
        "stock": _total([variant.stock for variant in variants]),
        "price": cheapest.price,
        "currency": cheapest.currency,
        "skus": "|".join(sorted({variant.sku for variant in variants} - {""})),
        "size": "|".join(sorted({variant.size for variant in available} - {""})),
    }


def all_set(variants: Sequence[Variant], column: str, cell: str) -> tuple[Variant, ...]:
    """With a price, a currency or a stock that is said of their item as a whole.

    A total does not tell which sizes have it, so it puts none back on sale unless all are out.
    """
    if column != "stock" or len(variants) == 1 or not Variant(stock=cell).is_available:
        return tuple(variant._replace(**{column: cell}) for variant in variants)
    if not any(variant.is_available for variant in variants):
        return tuple(variant._replace(stock="") for variant in variants)
    return tuple(x._replace(stock=cell and "in") if x.is_available else x for x in variants)


def _quantity(stock: str) -> int:
    return int(stock) if stock.isdecimal() else 0


def _total(stocks: Sequence[str]) -> str:
    if "in" in stocks:
        return "in"
    if total := sum(map(_quantity, stocks)):
        return str(total)
    return "" if "" in stocks else "out"
