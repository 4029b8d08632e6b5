"""What a shop says of whether something can be bought."""

import functools
import logging
import re

from . import numbers, words

# A quantity; or only whether it can be bought; or None if nothing is said; or else the text that
# is not understood, which never means on sale.
Stock = int | bool | str | None

_MEANINGS = {"in": True, "to_order": True, "yes": True, "out": False, "no": False}
_BACKORDERS = ("1", "2", "notify", "continue")  # The platforms' own ways to allow them.

log = logging.getLogger("jaxnor")


@functools.lru_cache(4096)
def read(cell: str) -> Stock:
    """A count, so "1.200" is 1200. "5 in stock" is one too, and "back in 5 days" is not."""
    if not cell:
        return None
    text = re.sub(r"(?i)^https?://schema\.org/", "", cell)
    if meaning := words.meaning_of(text, *_MEANINGS):
        return _MEANINGS[meaning]
    around = re.sub(r"[\W\d_]+", "", text)
    is_count = not around or words.meaning_of(around, "units", "in")
    if is_count and (quantities := numbers.readings(text)):
        return int(max(quantities.values(), key=abs))
    return cell


def of_cells(quantity: str, status: str, backorders: str = "") -> Stock:
    """From a row's cells, any of which may be blank. What can be ordered is never out."""
    count = read(quantity)
    said = read(status)
    if isinstance(said, str):
        return said
    if said is not None and said <= 0:
        return False
    if count is None:
        return True if said == 1 else said
    if isinstance(count, str):
        return count
    is_allowed = words.meaning_of(backorders, "yes") or backorders.lower() in _BACKORDERS
    may_order = is_allowed or words.meaning_of(status, "to_order")
    return True if may_order and count <= 0 else count


@functools.lru_cache(4096)
def plain(cell: str) -> str:
    """A stock as anyone typed it, as a catalogue has it."""
    if isinstance(stock := read(cell), str):
        log.warning("The stock %r is not understood, so it counts as sold out.", cell[:50])
    return as_cell(stock)


def is_sold_out(cell: str) -> bool:
    """A quantity of zero or less, or any words but those for in stock. A blank cell is not."""
    return plain(cell) in ("0", "out")


def as_cell(stock: Stock) -> str:
    """A stock as a catalogue has it."""
    if isinstance(stock, bool | str):
        return "in" if stock is True else "out"
    return "" if stock is None else str(max(stock, 0))
