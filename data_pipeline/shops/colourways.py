"""Collapsing a product's sizes into one item for each colourway."""

import dataclasses
import datetime
import functools
import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from urllib.parse import unquote

from ..errors import InputError, listing
from ..files.spelling import folded
from . import naming, numbers
from .products import Offer, Product, attribute_named, useful
from .rows import key, unescaped

NOT_ON_SALE = "not on sale"
NOT_CLOTHING = "not part of an outfit"
_SIZE = re.compile("size|length|width|waist|inseam|größe|grösse|taille|talla|taglia|maat|tamanho")
_COLOUR = re.compile("(?i)colou?r")
_IN_OWN_CASE = ("title", "link", "brand", "feed_ids")

log = logging.getLogger("jaxnor")


@dataclasses.dataclass
class Colourway:
    """`cells` is its row of items.csv, which gains a kind and an image later."""

    id: str
    product: Product
    variants: list[Offer]
    cells: dict[str, str]
    picture: str  # As the export names it.
    shares_picture: bool  # With other colourways, as the export has none of this one.
    kinds: dict[str, str]  # Those that its words allow, each with its type.
    left_out: str = ""  # The reason.


def collapse(products: Sequence[Product], today: datetime.date) -> list[Colourway]:
    """An id is made of the product's name and the colour, so sizes and row order have no effect."""
    pricing = _Pricing([variant for product in products for variant in product.variants], today)
    found: dict[str, Colourway] = {}
    for product in products:
        kinds = naming.possible_kinds(product.categories, product.attributes["title"])
        colours = _by_colour(product.variants)
        for colour, variants in sorted(colours.items()):
            name = f"{product.name}--{colour}" if colour else product.name
            if name in found:
                raise InputError(f"{variants[0].where}: two products would have the id {name!r}")
            sold = [variant for variant in variants if variant.on_sale]
            cells = _cells(product, variants)
            cells |= {"price": pricing.lowest(sold), "stock": _stock(sold)}
            own = _commonest(x.picture for x in variants) or _captioned(product, colour, colours)
            picture = own or next(iter(product.pictures), "")
            is_shared = not own and len(colours) > 1
            found[name] = Colourway(name, product, variants, cells, picture, is_shared, kinds)
            if not (product.is_garment and product.on_sale and sold):
                found[name].left_out = NOT_ON_SALE if product.is_garment else NOT_CLOTHING
    if pricing.doubts:
        log.warning(
            "These sales' dates may have the day or the month first, so the regular price is used. "
            "Write them as year-month-day.%s",
            listing(pricing.doubts),
        )
    return list(found.values())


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
    skus = "|".join(sorted({variant.sku for variant in variants} - {""}))
    category = "|".join(levels)
    return cells | {"product": product.name, "skus": skus, "category": category, "gender": gender}


def _stock(variants: Sequence[Offer]) -> str:
    stocks = [variant.stock for variant in variants]
    if any(stock is True for stock in stocks):
        return "in"
    if total := sum(max(stock or 0, 0) for stock in stocks):
        return str(total)
    return "" if None in stocks else "out"


class _Pricing:
    """What a variant costs today."""

    def __init__(self, variants: Sequence[Offer], today: datetime.date) -> None:
        self._prices = numbers.Prices(text for x in variants for text in (x.price, x.sale_price))
        self._dates = numbers.Dates(text for x in variants for text in x.sale_dates)
        self._today = today
        self.doubts: list[str] = []

    def lowest(self, variants: Sequence[Offer]) -> str:
        """Among the sizes that can be bought, or all if none can."""
        available = [x for x in variants if x.stock is None or x.stock > 0] or variants
        prices = [price for price in map(self._price, available) if price is not None]
        return numbers.plain(min(prices)) if prices else ""

    def _price(self, variant: Offer) -> Decimal | None:
        try:
            regular, sale = map(self._prices.amount, (variant.price, variant.sale_price))
            if not sale or (regular is not None and sale >= regular):
                return regular
            starts, ends = (self._dates.days(x) if x else {self._today} for x in variant.sale_dates)
        except InputError as error:
            raise InputError(f"{variant.where}: {error}") from error
        is_on = {start <= self._today <= end for start in starts for end in ends}
        if len(is_on) > 1:
            self.doubts.append(f"{variant.where}: {' to '.join(variant.sale_dates)}")
        return sale if all(is_on) else regular
