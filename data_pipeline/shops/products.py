"""What every platform's reader finds: products, and the variants in which each is sold."""

import dataclasses
import functools
import re
from collections.abc import Iterable, Mapping, Sequence

from ..files.spelling import folded
from .availability import Stock
from .columns import ATTRIBUTES, role_of
from .rows import key, parts, unescaped

_SIZE = re.compile("size|length|width|waist|inseam|größe|grösse|länge|taille|talla|taglia|maat")
# Google's product categories, which a feed or a Shopify export may give as a number.
_NUMBERED = {
    "100": "Backpacks",
    "167": "Accessories",
    "169": "Belts",
    "170": "Gloves",
    "173": "Hats",
    "176": "Neckties",
    "177": "Scarves",
    "178": "Sunglasses",
    "187": "Shoes",
    "188": "Jewelry",
    "191": "Bracelets",
    "194": "Earrings",
    "196": "Necklaces",
    "200": "Rings",
    "201": "Watches",
    "203": "Outerwear",
    "204": "Pants",
    "207": "Shorts",
    "208": "Sleepwear",
    "209": "Socks",
    "211": "Swimwear",
    "212": "Shirts & Tops",
    "213": "Underwear & Socks",
    "1581": "Skirts",
    "2271": "Dresses",
    "2562": "Underwear",
    "3032": "Handbags",
    "5250": "Jumpsuits & Rompers",
    "5598": "Coats & Jackets",
}


def category_paths(*cells: str) -> list[list[str]]:
    """The names from the root to each category. A number that is not known says nothing."""
    named = (_NUMBERED.get(cell, "") if cell.isdigit() else cell for cell in cells)
    return [parts(unescaped(name), ">") for name in named if name]


@functools.lru_cache(4096)
def attribute_named(name: str) -> str:
    """The catalogue's name for one of a shop's attributes, or "" if it has no meaning there."""
    role = role_of(key(name).removeprefix("pa_"))
    return role if role in ATTRIBUTES else ""


@functools.lru_cache(4096)
def is_size(option: str) -> bool:
    """Whether an option, such as a waist, changes only the fit."""
    return bool(_SIZE.search(key(option))) or role_of(key(option).removeprefix("pa_")) == "size"


def other_options(options: Mapping[str, str]) -> list[tuple[str, str]]:
    """Those that are neither a size nor an attribute with a meaning, by their plain names."""
    others = (name for name in options if not (is_size(name) or attribute_named(name)))
    return [(key(name).removeprefix("pa_"), options[name]) for name in others]


@functools.lru_cache(4096)
def slug(text: str) -> str:
    """As a part of an id."""
    return re.sub(r"[\s!-/:-@\[-`{-~]+", "-", folded(unescaped(text))).strip("-")


def useful(cells: Iterable[tuple[str, str]], separator: str) -> dict[str, str]:
    """The attributes worth keeping, with a cell's several values joined by "|"."""
    found: dict[str, str] = {}
    for name, cell in cells:
        if cell and (attribute := attribute_named(name)):
            found.setdefault(attribute, _joined(cell, separator))
    return found


@functools.lru_cache(4096)
def _joined(cell: str, separator: str) -> str:
    return "|".join(parts(unescaped(cell), separator))


@dataclasses.dataclass
class Offer:
    """One size of one colour. Prices and dates are as typed, since the whole file decides them."""

    where: str
    sku: str = ""
    aliases: tuple[str, ...] = ()  # What else an order or a link may call it.
    options: Mapping[str, str] = dataclasses.field(default_factory=dict)
    attributes: Mapping[str, str] = dataclasses.field(default_factory=dict)
    extras: Mapping[str, str] = dataclasses.field(default_factory=dict)  # See `extras.unread`.
    categories: Sequence[list[str]] = ()  # Where it may have others than its product.
    number: str = ""  # The platform's own id for it, which its cart takes.
    size: str = ""  # Where no option gives it.
    picture: str = ""
    price: str = ""
    sale_price: str = ""
    sale_dates: tuple[str, str] = ("", "")
    surcharge: str = ""
    discount: str = ""  # An amount, or a share that ends in "%".
    currency: str = ""  # Where the price does not name it.
    stock: Stock = None
    is_counted: bool | None = None  # Whether the shop stops selling it when none is left.
    on_sale: bool = True


@dataclasses.dataclass
class Product:
    """`name` is what the platform's own files call it: a handle, a SKU or an id."""

    name: str
    attributes: dict[str, str]
    variants: list[Offer]
    aliases: tuple[str, ...] = ()
    categories: list[list[str]] = dataclasses.field(default_factory=list)  # Paths, from the root.
    standard: list[list[str]] = dataclasses.field(default_factory=list)  # Those that are English.
    extras: Mapping[str, str] = dataclasses.field(default_factory=dict)
    pictures: dict[str, str] = dataclasses.field(default_factory=dict)  # With their captions.
    links: list[str] = dataclasses.field(default_factory=list)
    # What a file for its platform must repeat, or erase: by row, and then by column.
    link_cells: dict[str, dict[str, list[str]]] = dataclasses.field(default_factory=dict)
    on_sale: bool = True
    is_guessed: bool = False  # Whether only a title joins its rows, which may be several things.
    is_garment: bool = True  # False if the export marks it as a gift card, a download or the like.
