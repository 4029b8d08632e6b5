"""A catalogue's `purchases.csv`: what was bought when, and which orders belong together."""

import datetime
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files import tables
from ..files.dates import plain_days
from ..files.spelling import composed
from .rows import CatalogueTables, Cells

_NEEDED = ("date", "item")


class Purchase(NamedTuple):
    """One line of an order. Whatever the table calls shoppers and orders, here they are numbers."""

    shopper: int
    day: int  # As `date.toordinal` counts.
    order: int
    item: str


def read_purchases(folder: Path) -> list[Purchase]:
    """Each shopper's lines together, the oldest first. There are none without the table.

    A row with no order belongs to its shopper's order of that day, and an order with no shopper is
    a shopper of its own. The numbers depend on what was bought, and not on any name or row number.
    """
    if not (path := folder.is_dir() and tables.find(folder, "purchases")):
        return []
    days = plain_days(row["date"] for _, row in tables.read(path, _NEEDED))
    bought: dict[tuple[str, ...], dict[tuple[int, str], set[str]]] = {}

    def add(row: Cells) -> None:
        shopper, order = (composed(row.get(name, "")) for name in ("shopper", "order"))
        if not (shopper or order):
            raise InputError("it needs a shopper or an order")
        if not days[row["date"]]:
            raise InputError("its date cannot be read; write it as year-month-day")
        day = datetime.date.fromisoformat(days[row["date"]]).toordinal()
        orders = bought.setdefault((shopper,) if shopper else ("", order), {})
        orders.setdefault((day, order), set()).add(composed(row["item"]))

    CatalogueTables(folder, ()).each("purchases", _NEEDED, add)
    nameless = sorted(
        sorted((day, sorted(items)) for (day, _), items in orders.items())
        for orders in bought.values()
    )
    every = ((shopper, *order) for shopper, orders in enumerate(nameless) for order in orders)
    return [
        Purchase(shopper, day, order, item)
        for order, (shopper, day, items) in enumerate(every)
        for item in items
    ]
