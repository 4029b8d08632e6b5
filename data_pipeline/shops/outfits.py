"""Outfits from what a shop's customers bought together, and from the products that it links."""

import datetime
import hashlib
import itertools
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files import tables
from ..files.spelling import folded
from . import numbers, rows, shoppers
from .colourways import Colourway
from .rows import Row

ORDER = "order-"  # How the outfits' names begin.
LINK = "link-"
LARGEST_BASKET = 8  # Different items. More are a restocking, or a family's.
MOST_FROM_A_BASKET = 6
MOST_FROM_A_LINK = 16
_SEPARATES = {"top", "bottom"}

# The columns and words of an export of order lines.
_NUMBER = "order order_id order_number order_no increment_id order_increment_id".split()
_SKU = "sku lineitem_sku item_sku product_sku variant_sku".split()
_PLAIN = ("|".join(_NUMBER), "|".join([*_SKU, "item", "line_items", "line_item_1"]))
_SHOPIFY = ("name", "lineitem_sku|lineitem_name")
_STATUS = ("status", "order_status", "financial_status", "state", "post_status")
_UNDONE = "cancelled canceled refunded returned voided failed fraud expired trash".split()
_QUANTITY = ("qty_ordered", "quantity", "qty", "lineitem_quantity", "item_quantity")
_DATE = "date order_date created_at date_created paid_at purchase_date purchased_on".split()

Line = tuple[str, ...]  # The names that an order gives one thing, the most exact first.
RowsById = Mapping[str, Mapping[str, str]]  # Of items.csv.
# The ids in each outfit by its name, and how many sources gave none for each reason.
Found = tuple[dict[str, tuple[str, ...]], Counter[str]]


class Basket(NamedTuple):
    """The colourways of one order, and its day as year-month-day.

    An order that gave no date has the day on which it was first read, and no shopper.
    """

    items: list[str]
    day: str = ""
    shopper: str = ""


class ColourwayIndex:
    """The colourways that an order or a link means by a SKU, a handle, an id or a line's name."""

    def __init__(self, colourways: Sequence[Colourway], former: Mapping[str, str]) -> None:
        """`former` has, by SKU, the ids of items that earlier exports had."""
        self._former = {loosely(name): item for name, item in former.items()}
        self._exact: dict[str, list[str]] = {}
        self._loose: dict[str, list[str]] = {}
        for item in colourways:
            names = {item.id, item.product.name, *(offer.sku for offer in item.offers)}
            aliases = {*item.product.aliases, *(name for x in item.offers for name in x.aliases)}
            for name in names - {""}:
                self._exact.setdefault(name, []).append(item.id)
            for name in {loosely(name) for name in names | aliases if name}:
                self._loose.setdefault(name, []).append(item.id)

    def every(self, name: str) -> list[str]:
        """A product's name means all its colourways."""
        return self._exact.get(name) or self._loose.get(loosely(name), [])

    def one(self, names: Sequence[str]) -> str | None:
        """The colourway of the first name that means only one."""
        for name in names:
            if len(found := self.every(name)) == 1:
                return found[0]
            if not found and loosely(name) in self._former:
                return self._former[loosely(name)]
        return None


def loosely(name: str) -> str:
    """In any letter case, and without the zeros that a spreadsheet takes off "007"."""
    plain = folded(unicodedata.normalize("NFKC", name))
    return plain.lstrip("0") if plain.isdigit() else plain


def with_orders(
    kept: Mapping[str, Basket], path: Path, platform: str, index: ColourwayIndex, notes: list[str]
) -> dict[str, Basket]:
    """The `kept` baskets and a file's, by their orders' digests. Counts go to `notes`.

    An order that comes again takes its earlier place, or leaves if it has been undone since.
    """
    signature = next((x for x in (_SHOPIFY, _PLAIN) if rows.header(path, x)), None)
    if signature is None:
        needed = "a row for each item of an order, with the columns order and sku"
        raise InputError(f"{path} needs {needed}{_columns_seen(path)}")
    columns = ["name"] if signature is _SHOPIFY else _NUMBER
    undone_words = {*_UNDONE, "closed"} if platform.startswith("magento") else set(_UNDONE)
    orders: dict[str, list[Line]] = {}
    dates: dict[str, str] = {}
    customers: dict[str, str] = {}
    undone = set()
    order = ""
    for row in rows.read(path, signature):
        cell = unicodedata.normalize("NFKC", row.cell(*columns))
        order = cell or order or row.needed(*columns)  # A blank one continues.
        orders.setdefault(order, []).extend(_lines(row))
        dates[order] = dates.get(order) or row.cell(*_DATE)
        customers[order] = customers.get(order) or shoppers.customer_of(row)
        statuses = {row.word(name).removeprefix("wc_") for name in _STATUS}
        if statuses & undone_words or row.cell("cancelled_at", "canceled_at"):
            undone.add(order)
    notes.append(f"{path}: {len(orders):,} orders, of which {len(undone):,} cancelled or refunded.")
    found = {line: index.one(line) for lines in orders.values() for line in lines}
    bought = {line for order, lines in orders.items() if order not in undone for line in lines}
    if unknown := [line[0] for line in bought if found[line] is None]:
        share = f"{len(unknown):,} of their {len(bought):,} SKUs"
        notes.append(f"{share} name no single colourway, such as {min(unknown)[:80]!r}.")
    days = numbers.plain_days(dates.values())
    baskets = dict(kept)
    groups: dict[tuple[str, str], list[str]] = {}
    for order in sorted(orders, key=lambda order: (days[dates[order]], order)):
        lines = orders[order]
        items = sorted({name for line in lines if (name := found[line])})
        day = days[dates[order]]
        # Files without dates may each number their orders from 1.
        name = digest([order, day] if day else [order, *(line[0] for line in lines)])
        baskets.pop(digest(items), None)  # One that was kept without its order's number.
        earlier = baskets.pop(name, Basket([], datetime.date.today().isoformat()))
        if any(found[line] is None for line in lines):  # Such an item may have left the export.
            items = sorted({*items, *(x for x in earlier.items if not index.every(x))})
        if len(items) > (0 if day else 1) and order not in undone:
            baskets[name] = Basket(items, day or earlier.day)
        if day:
            groups.setdefault((customers[order], "" if customers[order] else name), []).append(name)
    by_day = sorted(kept, key=lambda name: (kept[name].day, name))
    whose = shoppers.named({x: kept[x].shopper for x in by_day if kept[x].shopper}, groups.values())
    return {name: basket._replace(shopper=whose.get(name, "")) for name, basket in baskets.items()}


def purchases(baskets: Mapping[str, Basket]) -> list[tuple[str, str, str, str]]:
    """The rows of purchases.csv, by day."""
    return [
        (f"shopper-{basket.shopper}", f"{ORDER}{name}", basket.day, item)
        for name, basket in sorted(baskets.items(), key=lambda entry: (entry[1].day, entry[0]))
        if basket.shopper
        for item in basket.items
    ]


def _columns_seen(path: Path) -> str:
    """Only a line that is surely a header is quoted, as any other may name a customer."""
    names = rows.header(path, ["|".join([*_NUMBER, *_SKU, *_DATE, *_STATUS, *_QUANTITY, "total"])])
    return f"; {tables.described(names)}" if names else ""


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


def digest(names: Iterable[str]) -> str:
    """Names an outfit or an order by what it holds, so that it keeps its name from day to day."""
    return hashlib.sha256("\n".join(sorted(names)).encode()).hexdigest()[:12]


def _wearable(basket: Iterable[str], items: RowsById) -> Iterator[list[list[str]]]:
    """The parts of a basket that one person could wear at once, each as its items by kind."""
    genders = {name: items[name].get("gender", "").lower() for name in sorted(basket)}
    for wearer in sorted(set(genders.values()) - {"", "unisex"}) or [""]:
        by_kind: dict[str, list[str]] = {}
        for name, gender in genders.items():
            if gender in (wearer, "", "unisex"):
                by_kind.setdefault(items[name]["kind"], []).append(name)
        clashes = "dress" in by_kind and _SEPARATES & by_kind.keys()
        for without in ({"dress"}, _SEPARATES) if clashes else (set(),):
            choices = [names for kind, names in by_kind.items() if kind not in without]
            if len(choices) > 1:
                yield choices


def days_of(baskets: Iterable[Basket]) -> dict[str, str]:
    """The first day of each order's outfits, by their names up to the "#"."""
    latest_first = sorted(baskets, key=lambda basket: basket.day, reverse=True)
    return {f"{ORDER}{digest(basket.items)}": basket.day for basket in latest_first}


def from_baskets(baskets: Iterable[Sequence[str]], items: RowsById) -> Found:
    """One item of each kind, in every way that a basket allows."""
    found: dict[tuple[str, ...], str] = {}
    skipped: Counter[str] = Counter()
    for basket in sorted(sorted(set(basket)) for basket in baskets if len(basket) > 1):
        parts = list(_wearable((name for name in basket if name in items), items))
        ways = sum(math.prod(map(len, choices)) for choices in parts)
        if len(basket) > LARGEST_BASKET or ways > MOST_FROM_A_BASKET:
            skipped["too large"] += 1
            continue
        every = {tuple(sorted(x)) for choices in parts for x in itertools.product(*choices)}
        new = sorted(outfit for outfit in every if outfit not in found)
        found |= {outfit: f"{ORDER}{digest(basket)}#{n}" for n, outfit in enumerate(new)}
        if not new:
            skipped["repeated" if every else "with nothing to wear together"] += 1
    return {name: outfit for outfit, name in found.items()}, skipped


def from_links(
    links: Iterable[Sequence[str]],
    index: ColourwayIndex,
    items: RowsById,
    bought: set[tuple[str, ...]],
) -> Found:
    """A link between products says nothing of colour, so it pairs all their colourways.

    A pair that was `bought` is an outfit already, and must not stand in two splits.
    """
    pairs: dict[frozenset[str], set[tuple[str, ...]]] = {}
    skipped: Counter[str] = Counter()
    for link in {tuple(sorted(link)) for link in links}:
        first, second = ([name for name in index.every(end) if name in items] for end in link)
        worn = [x for x in itertools.product(first, second) if any(_wearable(x, items))]
        for pair in worn:
            products = frozenset(items[name].get("product", name) for name in pair)
            pairs.setdefault(products, set()).add(tuple(sorted(pair)))
        if not worn:
            skipped["not worn together" if first and second else "not in the catalogue"] += 1
    return {
        f"{LINK}{digest(products)}#{number}": pair
        for products, its in pairs.items()
        for number, pair in enumerate(sorted(its - bought, key=digest)[:MOST_FROM_A_LINK])
    }, skipped


def independent(outfits: Iterable[str]) -> int:
    """How many orders, links and other outfits these names stand for."""
    return len({name.partition("#")[0] for name in outfits})
