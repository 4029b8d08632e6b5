"""The orders that a catalogue has been given so far, as the ids of their items."""

import datetime
from collections.abc import Mapping, Sequence
from pathlib import Path

from . import orders, shoppers
from .colourways import some_of
from .columns import Chosen
from .lookup import ColourwayIndex
from .orders import Line, Order
from .outfits import ORDER, Basket, digest

PURCHASE_COLUMNS = ("shopper", "order", "date", "item")


def with_orders(
    kept: Mapping[str, Basket], path: Path, chosen: Chosen, platform: str, index: ColourwayIndex
) -> tuple[dict[str, Basket], list[str]]:
    """The `kept` baskets and a file's, by their orders' digests, and notes for the summary.

    An order that comes again takes its earlier place, or leaves if it has been undone since.
    """
    given, undated = orders.read(path, chosen, platform)
    understood = [order for order in given if not order.unknown_status]
    found = {
        line: index.ordered(*line) for line in {x for order in understood for x in order.lines}
    }
    baskets = dict(kept)
    groups: dict[tuple[str, str], list[str]] = {}
    for order in sorted(understood, key=lambda order: (order.day, order.number)):
        items = sorted({found[line][0] for line in order.lines if len(found[line]) == 1})
        # Files without dates may each number their orders from 1.
        name = digest([order.number, *([order.day] if order.day else map(str, order.every_line))])
        baskets.pop(digest(items), None)  # One that was kept without its order's number.
        earlier = baskets.pop(name, Basket([], datetime.date.today().isoformat()))
        if not all(found[line] for line in order.lines):  # Such an item may have left the export.
            items = sorted({*items, *(x for x in earlier.items if not index.every(x))})
        if len(items) > (0 if order.day else 1):
            baskets[name] = Basket(items, order.day or earlier.day)
        if order.day:
            groups.setdefault((order.customer, "" if order.customer else name), []).append(name)
    by_day = sorted(kept, key=lambda name: (kept[name].day, name))
    whose = shoppers.named({x: kept[x].shopper for x in by_day if kept[x].shopper}, groups.values())
    baskets = {name: x._replace(shopper=whose.get(name, "")) for name, x in baskets.items()}
    return baskets, _notes(path, given, found, undated)


def _notes(
    path: Path, given: Sequence[Order], found: Mapping[Line, list[str]], undated: Sequence[str]
) -> list[str]:
    undone = sum(order.is_undone for order in given)
    notes = [f"{path}: {len(given):,} orders, of which {undone:,} cancelled or refunded."]
    if unknown := [order.unknown_status for order in given if order.unknown_status]:
        notes.append(
            f"{len(unknown):,} are skipped, as their status is not understood: "
            f"{some_of(set(unknown))}. If they were bought, write 'completed' instead."
        )
    if undated:
        notes.append(f"Dates that cannot be read: {some_of(undated, 2)}.")
    unmatched = {
        "are not in the export": {str(line) for line, its in found.items() if not its},
        "do not say which colourway": {str(line) for line, its in found.items() if len(its) > 1},
    }
    count = len(set(map(str, found)))
    return notes + [
        f"{len(names):,} of the {count:,} things bought {what}, such as {min(names)[:80]!r}."
        for what, names in unmatched.items()
        if names
    ]


def purchases(baskets: Mapping[str, Basket]) -> list[tuple[str, str, str, str]]:
    """The rows of purchases.csv, by day."""
    return [
        (f"shopper-{basket.shopper}", f"{ORDER}{name}", basket.day, item)
        for name, basket in sorted(baskets.items(), key=lambda entry: (entry[1].day, entry[0]))
        if basket.shopper
        for item in basket.items
    ]
