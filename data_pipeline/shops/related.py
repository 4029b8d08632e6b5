"""Tables of related products: the shop's own, and the file that each platform imports."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from ..errors import InputError, listing
from ..files import tables
from ..files.folders import replacing
from . import rows
from .platforms import MAGENTO_1

_PRODUCT = ("sku", "product", "handle", "url_handle", "id")
_LINKED = ("linked_sku", "linked_skus", "related", "related_sku")
_ALSO_WRITTEN = ("related_skus", "crosssell_skus", "cross_sells")
_COMPLEMENTARY = (
    "Complementary products "
    "(product.metafields.shopify--discovery--product_recommendation.complementary_products)"
)
MOST_FOR_SHOPIFY = 10
MOST_FOR_GOOGLE = 30

PartnerNames = Mapping[str, Sequence[str]]
Products = Mapping[str, Mapping[str, str]]
HeaderAndRows = Iterator[Sequence[str]]  # The header, and then the rows.

log = logging.getLogger("jaxnor")


def beside(export: Path) -> Path | None:
    """A `related.csv` next to the export, unless `write` could have made it."""
    path = tables.find(export.parent, "related")
    return path if path and rows.header(path, ("|".join(_PRODUCT), "|".join(_LINKED))) else None


def read(path: Path) -> list[list[str]]:
    """Pairs of names. A cell may list several, between commas, semicolons, bars or line ends."""
    linked = (*_LINKED, *_ALSO_WRITTEN)
    return [
        [row.needed(*_PRODUCT), name]
        for row in rows.read(path, ("|".join(_PRODUCT), "|".join(linked)))
        for column in linked
        for name in rows.parts(row.cell(column), r"[,;|\r\n]")
    ]


def write(platform: str, path: Path, partners: PartnerNames, products: Products) -> int:
    """Writes the CSV file that sets each product's partners on the platform. Returns their number.

    `products` has one colourway's attributes for each `product`. A product without partners gets
    no row, so it keeps those that it has in the shop.
    """
    if platform not in _TABLES:
        raise InputError(f"the platform {platform!r} is not one of {', '.join(_TABLES)}")
    unsafe = {name for name in partners if _has_formula(platform, name, products)}
    safe = {name: [x for x in its if x not in unsafe] for name, its in sorted(partners.items())}
    listed = {name: its for name, its in safe.items() if its and name not in unsafe}
    if unsafe:
        log.warning(
            "These products are left out, as a spreadsheet would run their text as a formula:%s",
            listing([ascii(name[:80]) for name in sorted(unsafe)]),
        )
    header, *table = _TABLES[platform](listed, products)
    with replacing(path) as scratch:
        tables.write(scratch, header, table, guard=False)
    return sum(map(len, listed.values()))


def _has_formula(platform: str, name: str, products: Products) -> bool:
    """Such a cell cannot be guarded, as a platform would take the apostrophe for part of it."""
    column = {"shopify": "title", "google": "feed_ids"}.get(platform, "")
    cells = [name, *products.get(name, {}).get(column, "").split("|")]
    return any(tables.inert(cell) != cell for cell in cells)


def _shopify(partners: PartnerNames, products: Products) -> HeaderAndRows:
    """An update needs the title. With a variant's column, Shopify would replace the variants."""
    yield "Handle", "Title", _COMPLEMENTARY
    for handle, its in partners.items():
        if not (title := products[handle].get("title")):
            raise InputError(f"{handle!r} has no title, and Shopify's import needs one")
        yield handle, title, "; ".join(its[:MOST_FOR_SHOPIFY])


def _woocommerce(partners: PartnerNames, _: Products) -> HeaderAndRows:
    """A product without a SKU is named `id:12`, as in WooCommerce's own files."""
    yield "ID", "SKU", "Cross-sells"
    for name, its in partners.items():
        named = (name[3:], "") if re.fullmatch(r"id:\d+", name) else ("", name)
        yield *named, ", ".join(x.replace(",", "\\,") for x in its)


def _magento(partners: PartnerNames, _: Products) -> HeaderAndRows:
    yield "sku", "related_skus", "related_position"
    for sku, its in partners.items():
        yield sku, ",".join(its), ",".join(str(n + 1) for n in range(len(its)))


def _magento_1(partners: PartnerNames, _: Products) -> HeaderAndRows:
    yield "sku", "_links_related_sku", "_links_related_position"
    for sku, its in partners.items():
        for position, partner in enumerate(its, 1):
            yield sku if position == 1 else "", partner, str(position)


def _google(partners: PartnerNames, products: Products) -> HeaderAndRows:
    """A supplemental data source. It names variants, and only those whose ids are plain."""

    def ids(product: str, attribute: str) -> list[str]:
        return (products[product].get(attribute) or product).split("|")

    yield "id", "related_product"
    for product, its in partners.items():
        plain = ([x for x in ids(name, "skus") if re.fullmatch(r"[\w-]+", x)] for name in its)
        cells = [f"often_bought_with:id:{found[0]}" for found in plain if found]
        for variant in ids(product, "feed_ids") if cells else ():
            yield variant, ",".join(cells[:MOST_FOR_GOOGLE])


_TABLES: dict[str, Callable[[PartnerNames, Products], HeaderAndRows]] = {
    "shopify": _shopify,
    "woocommerce": _woocommerce,
    "magento": _magento,
    MAGENTO_1: _magento_1,
    "google": _google,
}
