"""Shopify's product export: a row for each variant or picture, joined by the product's handle."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from . import availability, columns, extras, rows
from .products import Offer, Product, attribute_named, category_paths, other_options, useful
from .rows import Row

_PICTURES = "image_src|product_image_url|variant_image|variant_image_url"
SIGNATURE = ("handle|url_handle", "title", _PICTURES)
COLUMNS = {
    "product": "handle|url_handle",
    "title": "title",
    "image": "image_src|product_image_url",
    "sku": "variant_sku|sku",
    "category": "type|custom_product_type",
    "tags": "tags",
    "price": "variant_price|price",
    "currency": "currency",
    "stock": "variant_inventory_qty|inventory_quantity",
    "availability": "availability",
}
READ = re.compile(
    "|".join([*COLUMNS.values(), _PICTURES])
    + r"|option\d_\w+|(variant_)?inventory_(tracker|policy)|continue_selling\w+|status|published\w*"
    r"|gift_card|image_(position|alt_text)|variant_id|product_category|standard\w+_product_type"
    r"|google_shopping_google_product_category|\w+recommendation_\w+_products"
)
_TRACKER = ("variant_inventory_tracker", "inventory_tracker")
_METAFIELD = re.compile(r"product_metafields_(?:shopify|custom)_(\w+)")
_LINKS = re.compile(r"recommendation_(?:complementary|related)_products$")


def read(path: Path, renamed: columns.Renamed) -> Iterator[Product]:
    """Takes the present column names and those of older exports."""
    says_if_tracked = bool(rows.header(path, (*SIGNATURE, "|".join(_TRACKER)), renamed))
    return products_in(rows.read(path, SIGNATURE, renamed=renamed), says_if_tracked)


def products_in(table: Iterable[Row], says_if_tracked: bool) -> Iterator[Product]:
    """From rows with an export's columns."""
    by_handle: dict[str, list[Row]] = {}
    for row in table:
        if rows.is_total(row) and not row.cell("title", "option1_value", *_PICTURES.split("|")):
            continue
        by_handle.setdefault(row.needed("handle", "url_handle"), []).append(row)
    for handle, its in by_handle.items():
        yield _product(handle, its, says_if_tracked)


def _product(handle: str, its: list[Row], says_if_tracked: bool) -> Product:
    whole = rows.merged(its, handle, ["title"])
    sold = [row for row in its if row.cell("option1_value", "variant_price", "price")] or [whole]
    pictured = sorted(its, key=lambda row: row.quantity("image_position") or 0)
    metafields = [(m[1], cell) for name, cell in whole.items() if (m := _METAFIELD.search(name))]
    of_google = [(name.removeprefix("google_shopping_"), cell) for name, cell in whole.items()]
    is_listed = whole.flag("published", "published_on_online_store") is not False
    is_active = whole.is_live("status", "active", "draft archived unlisted")
    attributes = useful(metafields + of_google, ";")
    attributes["title"] = " ".join(whole.cell("title").split())
    attributes["link"] = f"/products/{handle}"
    attributes["tags"] = "|".join(rows.parts(whole.cell("tags"), ","))
    standard = category_paths(
        whole.cell("product_category", "standardized_product_type", "standard_product_type"),
        whole.cell("google_shopping_google_product_category"),
    )
    return Product(
        handle,
        attributes,
        [_variant(row, whole, says_if_tracked) for row in sold],
        aliases=(whole.cell("title"),),
        categories=category_paths(whole.cell("type", "custom_product_type")) + standard,
        standard=standard,
        extras=_extras(item for item in whole.items() if not item[0].startswith("variant_")),
        pictures={
            picture: row.cell("image_alt_text")
            for row in pictured
            if (picture := row.cell("image_src", "product_image_url"))
        },
        links=[x for name in whole if _LINKS.search(name) for x in rows.parts(whole[name], "[;,]")],
        on_sale=is_listed and is_active,
        is_garment=not whole.flag("gift_card"),
    )


def _extras(cells: Iterable[tuple[str, str]]) -> dict[str, str]:
    found = extras.unread(cells, READ)
    plain = {x.removeprefix("google_shopping_").removeprefix("variant_"): found[x] for x in found}
    return {x: cell for x, cell in plain.items() if not attribute_named(x.removeprefix("shop_"))}


def _variant(row: Row, whole: Row, says_if_tracked: bool) -> Offer:
    options = {
        whole.cell(f"option{n}_name") or str(n): value
        for n in (1, 2, 3)
        if (value := row.cell(f"option{n}_value")) and value.lower() != "default title"
    }
    quantity = row.cell("variant_inventory_qty", "inventory_quantity")
    stock = availability.of_cells(quantity, row.cell("availability"))
    is_short = stock is None or (type(stock) is int and stock <= 0)
    policy = row.word("variant_inventory_policy", "continue_selling_when_out_of_stock")
    never_runs_out = policy in ("continue", "true") or (says_if_tracked and not row.cell(*_TRACKER))
    return Offer(
        row.where,
        sku=row.cell("variant_sku", "sku").removeprefix("'"),  # Shopify guards digits with one.
        aliases=(" / ".join([whole.cell("handle", "url_handle"), *options.values()]),),
        options=options,
        extras=_extras([*row.items(), *other_options(options)]),
        number=row.cell("variant_id"),
        currency=whole.cell("currency"),
        picture=row.cell("variant_image", "variant_image_url"),
        price=row.cell("variant_price", "price"),  # The "compare at" price is the former one.
        stock=True if never_runs_out and is_short else stock,
        is_counted=not never_runs_out if says_if_tracked or policy else None,
    )
