"""The columns that no reader needs. They are kept as attributes, to filter and set rules by."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence

from .columns import ASKED_FOR, DISPLACED, INTERNAL, role_of
from .rows import key, unescaped

LONGEST = 1000  # Characters.

# What a platform exports unasked, and must not reach a page.
_PRIVATE = re.compile(
    r"(^|_)(costs?|cogs|wholesale|supplier|purchase_(price|note)|buy(ing)?_price|downloads?|e_?mail"
    r"|password|token|internal|private|ek|einkauf\w*|lieferant\w*|achat|fournisseur|coût|coste"
    r"|costo|compra|proveedor|acquisto|fornitore|custo|inkoop\w*|inköps\w*|zakupu)(_|$)"
)
# What says how a platform runs, and nothing of a garment.
_BOOKKEEPING = re.compile(
    r"(^|_)(use_config|tax|taxable|seo|shipping|fulfillment|qty|website|websites|layout|map|msrp"
    r"|created_at|updated_at|weight_unit|meta_title|meta_keywords?|meta_description|custom_design"
    r"|options_(in|container)|manage_stock|notify|decimal|gift_message|low_stock|button_text"
    r"|sold_individually|customer_reviews|position|configurable)(_|$)"
    r"|(^|_)(images?|img|photo|picture)_?(\d+|label|link|urls?)?$|^attribute_\d|^included_|option"
)
# These have a meaning in a catalogue, which a shop's column of that name need not have.
_RESERVED = frozenset(
    """id kind image product title type cut category fine_category group split tags price currency
    stock size skus link image_link feed_ids variant_ids kind_from kind_confidence colour color
    pattern material gender age""".split()
)
_METAFIELD = re.compile(r"(.+?)_(?:product|variant)_metafields_\w+")


def unread(cells: Iterable[tuple[str, str]], read: re.Pattern[str]) -> dict[str, str]:
    """The cells that `read` does not match, by their attributes' names. One not kept is blank."""
    found = {}
    for column, cell in cells:
        name, is_kept = _attribute(column, read)
        if name:
            found[name] = _text(cell) if is_kept else ""
    return found


@functools.lru_cache(4096)
def _attribute(column: str, read: re.Pattern[str]) -> tuple[str, bool]:
    if read.fullmatch(name := key(column)):
        return "", False
    is_kept = name.startswith(ASKED_FOR) or not (_PRIVATE.search(name) or _BOOKKEEPING.search(name))
    name = name.removeprefix(ASKED_FOR).removeprefix(INTERNAL)
    name = match[1] if (match := _METAFIELD.fullmatch(name)) else name
    if role_of(name) == "description" or name == "body_html":
        return "description", True
    return DISPLACED * (is_kept and name in _RESERVED) + name, is_kept


@functools.lru_cache(4096)
def _text(cell: str) -> str:
    """Without its HTML, and a number with a point, as filters take it."""
    if re.fullmatch(r"\d+,\d\d?", cell):
        return cell.replace(",", ".")
    plain = re.sub(
        r"(?is)<(style|script)\b.*?(</\1>|$)|</?[a-z!][^<>]*>", " ", cell[: 20 * LONGEST]
    )
    return unescaped(plain)[:LONGEST]


def joined(product: Mapping[str, str], sizes: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """An item's, from its sizes' or else its product's. Values that differ are listed."""
    found = dict(product)
    for name in set().union(*sizes):
        values = sorted({value for its in sizes if (value := its.get(name))})
        listed = values[:1] if name == "description" else values
        found[name] = "|".join(listed) or found.get(name, "")
    return {name: cell for name, cell in found.items() if cell}
