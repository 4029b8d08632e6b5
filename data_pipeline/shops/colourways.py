"""Collapsing a product's sizes into one item for each colourway."""

import dataclasses
import datetime
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..catalogue.variants import Variant, derived
from ..errors import InputError
from . import availability, extras, genders, grouping, language, naming, pricing
from .grouping import commonest
from .products import Offer, Product, is_size, useful
from .rows import unescaped

NOT_ON_SALE = "not on sale"
NOT_CLOTHING = "not part of an outfit"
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
    titled: dict[str, str]  # The same by its title alone.
    left_out: str = ""  # The reason.


class _English(NamedTuple):
    """Which of a shop's texts are."""

    titles: bool
    categories: bool


def collapse(
    products: Sequence[Product], today: datetime.date, earlier: Mapping[str, str]
) -> tuple[list[Colourway], list[str]]:
    """The colourways, and notes for the summary. `earlier` has the id that each SKU last had."""
    every = [offer for product in products for offer in product.variants if offer.on_sale]
    prices = dict(zip(map(id, every), pricing.prices(every, today), strict=True))
    own = (x for product in products for x in product.categories if x not in product.standard)
    english = _English(
        language.is_english(product.attributes["title"] for product in products),
        language.is_english(level for path in own for level in path),
    )
    stated: Counter[str] = Counter()
    found: dict[str, Colourway] = {}
    sources: list[Offer | Product] = [*every, *products]
    # Beside "H" for "hombre", "M" is "mujer".
    m_is_women = {"h", "m"} <= {x.attributes.get("gender", "").lower() for x in sources}
    for product in products:
        groups = grouping.of_product(product, earlier)
        for name, offers, own_picture in groups:
            if name in found:
                raise InputError(f"{offers[0].where}: two products would have the id {name!r}")
            sold = tuple(sorted(_variant(x, prices[id(x)]) for x in offers if x.on_sale))
            picture = own_picture or next(iter(product.pictures), "")
            paths = next((x.categories for x in offers if x.categories), product.categories)
            cells = _cells(product, offers, paths) | derived(sold)
            if m_is_women and cells.get("gender") == "m":
                cells["gender"] = "women"
            stated[cells.get("gender", "")] += 1
            cells |= _audience(cells, english) | {"image_link": _address(picture)}
            kinds, titled = (_kinds(product, x, cells["title"], english) for x in (paths, []))
            is_shared = not own_picture and len(groups) > 1
            found[name] = Colourway(
                name, product, offers, sold, cells, picture, is_shared, kinds, titled
            )
            if not (product.is_garment and product.on_sale and sold):
                found[name].left_out = NOT_ON_SALE if product.is_garment else NOT_CLOTHING
    return list(found.values()), _notes(products, every, stated, english)


def _notes(
    products: Sequence[Product], offers: Sequence[Offer], stated: Counter[str], english: _English
) -> list[str]:
    """What was not understood, or not kept."""
    unread = [x.extras for x in products] + [x.extras for x in offers]
    kept = {name for its in unread for name, cell in its.items() if cell}
    lists = {
        "Stock that is not understood, and counts as sold out": {
            offer.stock for offer in offers if isinstance(offer.stock, str)
        },
        "Genders that are not understood": {x for x in stated if x and not genders.of_column(x)},
        "Columns that are not kept, being private or the platform's own": set().union(*unread)
        - kept,
    }
    notes = [f"{what}: {some_of(names)}." for what, names in lists.items() if names]
    if not english.titles:
        notes.append("The titles are not in English, so they do not decide a kind.")
    if all(offer.stock is None for offer in offers):
        notes.append("No column gives the stock, so all is on sale; see --column and --inventory.")
    return notes


def some_of(names: Iterable[str], most: int = 8) -> str:
    """For the summary: the first few in quotes, and a count of the others."""
    every = sorted(names)
    others = f" and {len(every) - most:,} more" * (len(every) > most)
    return ", ".join(repr(name[:50]) for name in every[:most]) + others


def _address(picture: str) -> str:
    """Where a page can show the picture from, or a blank. A password is not for a page."""
    address = f"https:{picture}" if picture.startswith("//") else picture
    return address if re.match(r"(?i)https?://[^/?#@\\]+(?:[/?#]|$)", address) else ""


def _variant(offer: Offer, price: str) -> Variant:
    """Several options for its size, such as waist and length, are joined as in "32/34"."""
    sizes = [x for name, x in offer.options.items() if x and is_size(name)]
    size = unescaped(offer.size or "/".join(sizes))
    currency = pricing.currency(offer.price or offer.sale_price) or pricing.currency(offer.currency)
    currency = currency or offer.currency.upper() * bool(
        re.fullmatch("[A-Za-z]{3}", offer.currency)
    )
    return Variant(offer.sku, size, price, currency, availability.as_cell(offer.stock))


def _cells(
    product: Product, variants: Sequence[Offer], paths: Sequence[list[str]]
) -> dict[str, str]:
    stated = [{**x.attributes, **useful(x.options.items(), "/")} for x in variants]
    cells = dict(product.attributes)
    for name in set().union(*stated):
        cells[name] = commonest(its.get(name, "") for its in stated) or cells.get(name, "")
    cells = {name: x if name in _IN_OWN_CASE else x.lower() for name, x in cells.items()}
    levels = dict.fromkeys(level for path in sorted(paths) for level in path)
    numbers = sorted(f"{x.sku}={x.number}" for x in variants if x.number and x.on_sale)
    own = {"product": product.name, "category": "|".join(levels), "variant_ids": "|".join(numbers)}
    return extras.joined(product.extras, [x.extras for x in variants]) | cells | own


def _audience(cells: Mapping[str, str], english: _English) -> dict[str, str]:
    labels = [*cells["category"].split("|"), *cells.get("tags", "").split("|")]
    stated = cells.get("gender", ""), cells.get("age", "")
    gender, age = genders.audience(*stated, labels, cells["title"], english.titles)
    return {"gender": gender, "age": age}


def _kinds(
    product: Product, paths: Sequence[list[str]], title: str, english: _English
) -> dict[str, str]:
    """Only English is read. Google's and Shopify's own categories are in it for every shop."""
    if not english.categories:
        paths = [path for path in paths if path in product.standard]
    is_read = english.titles and not language.names_foreign_garment(title)
    return naming.possible_kinds(paths, title * is_read)
