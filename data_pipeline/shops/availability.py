"""The words in which shops say whether something can be bought."""

from .rows import NO, YES, key

_IN = """in in_stock instock available limited_availability low_stock auf_lager lieferbar
    verfügbar vorrätig en_stock disponible disponibile disponível em_estoque op_voorraad"""
_TO_ORDER = "backorder onbackorder on_backorder back_order preorder pre_order"
_OUT = """out out_of_stock outofstock sold_out soldout unavailable not_available discontinued
    not_in_stock no_stock nicht_auf_lager nicht_lieferbar nicht_verfügbar nicht_vorrätig
    ausverkauft épuisé épuisée rupture rupture_de_stock en_rupture_de_stock indisponible agotado
    agotada sin_stock no_disponible esaurito non_disponibile esgotado uitverkocht"""
TO_ORDER = frozenset(_TO_ORDER.split())  # It can be bought, whatever its quantity.
_WORDS = dict.fromkeys([*_IN.split(), *TO_ORDER, *YES], True)
_WORDS |= dict.fromkeys([*_OUT.split(), *NO], False)


def can_be_bought(word: str) -> bool | None:
    """None for a word that is not known."""
    return _WORDS.get(key(word))


def as_cell(stock: int | bool | None) -> str:
    """A stock as a catalogue has it."""
    if isinstance(stock, bool):
        return "in" if stock else "out"
    return "" if stock is None else str(max(stock, 0))
