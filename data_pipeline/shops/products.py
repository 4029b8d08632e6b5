"""What every platform's reader finds: products, and the variants in which each is sold."""

import dataclasses
import functools
from collections.abc import Iterable, Mapping

from .rows import key, parts, unescaped

NOT_ON_SALE = "not on sale"
NOT_CLOTHING = "not part of an outfit"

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
class Variant:
    """One size of one colour. Prices and dates are as typed, since the whole file decides them."""

    where: str
    sku: str = ""
    aliases: tuple[str, ...] = ()  # What else an order or a link may call it.
    options: Mapping[str, str] = dataclasses.field(default_factory=dict)
    attributes: Mapping[str, str] = dataclasses.field(default_factory=dict)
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
    variants: list[Variant]
    aliases: tuple[str, ...] = ()
    categories: list[list[str]] = dataclasses.field(default_factory=list)  # Paths, from the root.
    pictures: dict[str, str] = dataclasses.field(default_factory=dict)  # With their captions.
    links: list[str] = dataclasses.field(default_factory=list)
    left_out: str = ""  # The reason, if the export itself gives one.
