"""What every platform's reader finds: products, and the variants in which each is sold."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping

from .rows import key, parts, unescaped

_NAMES = {
    "colour": "color colour colors colours color_pattern farbe couleur colore colori cor kleur "
    "färg farve farge väri kolor barva renk цвет カラー 色 颜色 색상",
    "pattern": "pattern print muster motif",
    "material": "material materials fabric",
    "brand": "brand brands vendor manufacturer",
    "gender": "gender target_gender sex department geschlecht",
    "age": "age_group",
    "style": "style style_general style_bottom style_bags",
    "fit": "fit",
    "occasion": "occasion dress_occasion activity",
    "season": "season climate",
}
_ATTRIBUTES = {name: attribute for attribute, names in _NAMES.items() for name in names.split()}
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
    """The catalogue's name for one of a shop's attributes, or "" if it is not one that is kept."""
    return _ATTRIBUTES.get(key(name).removeprefix("pa_"), "")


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
    size: str = ""  # Where no option gives it.
    picture: str = ""
    price: str = ""
    sale_price: str = ""
    sale_dates: tuple[str, str] = ("", "")
    stock: int | bool | None = None  # A quantity, or only whether it can be bought.
    on_sale: bool = True


@dataclasses.dataclass
class Product:
    """`name` is what the platform's own files call it: a handle, a SKU or an id."""

    name: str
    attributes: dict[str, str]
    variants: list[Offer]
    aliases: tuple[str, ...] = ()
    categories: list[list[str]] = dataclasses.field(default_factory=list)  # Paths, from the root.
    pictures: dict[str, str] = dataclasses.field(default_factory=dict)  # With their captions.
    links: list[str] = dataclasses.field(default_factory=list)
    on_sale: bool = True
    is_garment: bool = True  # False if the export marks it as a gift card, a download or the like.
