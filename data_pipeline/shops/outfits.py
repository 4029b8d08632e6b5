"""Outfits from what a shop's customers bought together, and from the products that it links."""

import hashlib
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from .lookup import ColourwayIndex

ORDER = "order-"  # How the outfits' names begin.
LINK = "link-"
LARGEST_BASKET = 8  # Different items. More are a restocking, or a family's.
MOST_FROM_A_BASKET = 6
MOST_FROM_A_LINK = 16
_SEPARATES = {"top", "bottom"}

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
