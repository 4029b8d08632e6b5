"""Collapsing a product's sizes into one item for each colourway."""

import dataclasses
import datetime
import functools
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from ..catalogue.variants import Variant, derived
from ..errors import InputError
from ..files.spelling import folded
from . import availability, naming, pricing
from .products import Offer, Product, attribute_named, useful
from .rows import key, unescaped

NOT_ON_SALE = "not on sale"
NOT_CLOTHING = "not part of an outfit"
_SIZE = re.compile("size|length|width|waist|inseam|größe|grösse|taille|talla|taglia|maat|tamanho")
_COLOUR = re.compile("(?i)colou?r")
_IN_OWN_CASE = ("title", "link", "brand", "feed_ids")


@dataclasses.dataclass
class Colourway:
    """`cells` is its row of items.csv, which gains a kind and an image later."""

    id: str
    product: Product
    offers: list[Offer]
    variants: tuple[Variant, ...]  # Of those that are on sale.
    cells: dict[str, str]
    picture: str  # As the export names it.
    shares_picture: bool  # With other colourways, as the export has none of this one.
    kinds: dict[str, str]  # Those that its words allow, each with its type.
    left_out: str = ""  # The reason.


def collapse(products: Sequence[Product], today: datetime.date) -> list[Colourway]:
    """An id is made of the product's name and the colour, so sizes and row order have no effect."""
    every = [offer for product in products for offer in product.variants if offer.on_sale]
    prices = dict(zip(map(id, every), pricing.prices(every, today), strict=True))
    found: dict[str, Colourway] = {}
    for product in products:
        kinds = naming.possible_kinds(product.categories, product.attributes["title"])
        colours = _by_colour(product.variants)
        for colour, offers in sorted(colours.items()):
            name = f"{product.name}--{colour}" if colour else product.name
            if name in found:
                raise InputError(f"{offers[0].where}: two products would have the id {name!r}")
            sold = tuple(sorted(_variant(x, prices[id(x)]) for x in offers if x.on_sale))
            cells = _cells(product, offers) | derived(sold)
            own = _commonest(x.picture for x in offers) or _captioned(product, colour, colours)
            picture = own or next(iter(product.pictures), "")
            cells["image_link"] = _address(picture)
            is_shared = not own and len(colours) > 1
            found[name] = Colourway(name, product, offers, sold, cells, picture, is_shared, kinds)
            if not (product.is_garment and product.on_sale and sold):
                found[name].left_out = NOT_ON_SALE if product.is_garment else NOT_CLOTHING
    return list(found.values())


def _address(picture: str) -> str:
    """Where a page can show the picture from, or a blank. A password is not for a page."""
    address = f"https:{picture}" if picture.startswith("//") else picture
    return address if re.match(r"(?i)https?://[^/?#@\\]+(?:[/?#]|$)", address) else ""


def _variant(offer: Offer, price: str) -> Variant:
    """Several options for its size, such as waist and length, are joined as in "32/34"."""
    sizes = [x for name, x in offer.options.items() if x and _SIZE.search(key(name))]
    size = unescaped(offer.size or "/".join(sizes))
    currency = pricing.currency(offer.price or offer.sale_price)
    return Variant(offer.sku, size, price, currency, availability.as_cell(offer.stock))


@functools.lru_cache(4096)
def _slug(text: str) -> str:
    return re.sub(r"[\s!-/:-@\[-`{-~]+", "-", folded(unescaped(text))).strip("-")


def _commonest(values: Iterable[str]) -> str:
    filled = list(filter(None, values))
    if len(filled) == 1:
        return filled[0]
    counts = Counter(filled)
    return min(counts, key=lambda value: (-counts[value], value), default="")


def _by_colour(variants: Sequence[Offer]) -> dict[str, list[Offer]]:
    """By colour and pattern or, without those, by whichever option changes the picture."""
    options = sorted({name for variant in variants for name in variant.options})
    visible = [name for name in options if _is_visible(name)] or [
        name for name in options if not _SIZE.search(key(name)) and _sets_picture(name, variants)
    ]
    found: dict[str, dict[object, Offer]] = {}
    for variant in variants:
        colour = _slug(" ".join(variant.options.get(name, "") for name in visible))
        found.setdefault(colour, {})[variant.sku, *variant.options.values()] = variant  # Each once.
    return {colour: list(its.values()) for colour, its in found.items()}


def _is_visible(option: str) -> bool:
    return attribute_named(option) in ("colour", "pattern") or bool(_COLOUR.search(option))


def _sets_picture(option: str, variants: Sequence[Offer]) -> bool:
    shown = {(x.options.get(option), x.picture) for x in variants if x.picture}
    return len(shown) == len(dict(shown)) and len({picture for _, picture in shown}) > 1


def _captioned(product: Product, colour: str, colours: Iterable[str]) -> str:
    """The first picture whose file name or caption says this colour, and not a longer one."""
    for picture, caption in product.pictures.items() if colour else ():
        text = f"-{_slug(unquote(picture.partition('?')[0].rpartition('/')[2]))}-{_slug(caption)}-"
        if max((x for x in sorted(colours) if f"-{x}-" in text), key=len, default="") == colour:
            return picture
    return ""


def _cells(product: Product, variants: Sequence[Offer]) -> dict[str, str]:
    stated = [{**x.attributes, **useful(x.options.items(), "/")} for x in variants]
    cells = dict(product.attributes)
    for name in set().union(*stated):
        cells[name] = _commonest(its.get(name, "") for its in stated) or cells.get(name, "")
    cells = {name: x if name in _IN_OWN_CASE else x.lower() for name, x in cells.items()}
    levels = dict.fromkeys(level for path in sorted(product.categories) for level in path)
    labels = [*levels, cells.get("tags", "")]
    gender = naming.gender(cells.get("gender", ""), cells.get("age", ""), labels, cells["title"])
    category = "|".join(levels)
    return cells | {"product": product.name, "category": category, "gender": gender}
