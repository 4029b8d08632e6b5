"""The words in which shops say whether something can be bought."""

import functools

from . import numbers
from .rows import NO, YES, key

_IN = """in in_stock available limited_availability low_stock auf_lager lieferbar
    verfügbar vorrätig en_stock disponible disponibile disponível em_estoque op_voorraad"""
_TO_ORDER = "backorder onbackorder on_backorder back_order preorder pre_order"
_OUT = """out out_of_stock sold_out unavailable not_available discontinued
    not_in_stock no_stock nicht_auf_lager nicht_lieferbar nicht_verfügbar nicht_vorrätig
    ausverkauft épuisé épuisée rupture rupture_de_stock en_rupture_de_stock indisponible agotado
    agotada sin_stock no_disponible esaurito non_disponibile esgotado uitverkocht"""
TO_ORDER = frozenset(_TO_ORDER.split())  # It can be bought, whatever its quantity.
_WORDS = {word.replace("_", ""): True for word in (*_IN.split(), *TO_ORDER, *YES)}
_WORDS |= {word.replace("_", ""): False for word in (*_OUT.split(), *NO)}


def can_be_bought(word: str) -> bool | None:
    """None for a word that is not known."""
    return _WORDS.get(key(word).replace("_", ""))


@functools.lru_cache(4096)
def plain(cell: str) -> str:
    """A stock as anyone typed it, as a catalogue has it. Words that are not known give a blank."""
    if quantities := numbers.readings(cell):
        return as_cell(int(max(quantities.values(), key=abs)))
    return as_cell(can_be_bought(cell))


def is_sold_out(cell: str) -> bool:
    """A quantity of zero or less, or words that say so. A blank cell does not."""
    return plain(cell) in ("0", "out")


def as_cell(stock: int | bool | None) -> str:
    """A stock as a catalogue has it."""
    if isinstance(stock, bool):
        return "in" if stock else "out"
    return "" if stock is None else str(max(stock, 0))
