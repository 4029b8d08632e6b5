"""Magento's product export. A configurable product lists the simple ones that are its variants."""

import re
from collections.abc import Iterator
from pathlib import Path

from . import availability, columns, extras, rows
from .products import Offer, Product, attribute_named, useful
from .rows import Row

SIGNATURE = ("sku", "name", "base_image|image|small_image")
MARKS = "base_image|attribute_set|attribute_set_code|configurable_variations|product_online"
COLUMNS = {
    "title": "name",
    "image": "base_image|image|small_image",
    "sku": "sku",
    "category": "categories|category",
    "price": "price",
    "sale_price": "special_price",
    "currency": "currency",
    "stock": "qty",
    "availability": "is_in_stock",
    "published": "product_online|status",
}
LINK_COLUMNS = ("related_skus", "crosssell_skus", "upsell_skus")
READ = re.compile(
    "|".join([*COLUMNS.values(), *LINK_COLUMNS])
    + r"|store(_view_code)?|attribute_set\w*|(product_)?type|root_category|visibility"
    r"|special_\w+|additional_attributes|configurable_variations|super_\w+|links_\w+|media_\w+"
    r"|url_(key|path)|thumbnail|size|(allow_)?backorders"
)
OF_VERSION_1 = ("sku", "attribute_set")
_PICTURES = ("base_image", "image", "small_image", "thumbnail_image", "thumbnail")
_LINKS = ("related_skus", "crosssell_skus", "links_related_sku", "links_crosssell_sku")
_NOT_GARMENTS = ("virtual", "downloadable", "giftcard", "bundle", "grouped")
_NOT_OPTIONS = ("sku", "price", "display", "image", "default")


def read(path: Path, renamed: columns.Renamed) -> Iterator[Product]:
    """Takes Magento 2's columns, and Magento 1's, where rows without a SKU continue a product."""
    is_old = bool(rows.header(path, OF_VERSION_1))
    by_sku: dict[str, list[Row]] = {}
    sku = ""
    given = set(map(rows.key, rows.header(path, SIGNATURE, renamed)))
    link_columns = [name for name in LINK_COLUMNS if name in given]
    for row in rows.read(path, SIGNATURE, renamed=renamed):
        if rows.is_total(row) and "name" not in row:
            continue
        sku = row.get("sku", sku) if is_old and sku else row.needed("sku")
        by_sku.setdefault(sku, []).append(row)
    wholes = {sku: _default_view(sku, its) for sku, its in by_sku.items()}
    counts_stock = any(_is_positive(availability.read(row.cell("qty"))) for row in wholes.values())
    children = {sku: _children(its) for sku, its in by_sku.items()}
    owned = {child for its in children.values() for child in its}
    for sku in by_sku.keys() - owned:
        sold = {child: x for child, x in children[sku].items() if child in wholes} or {sku: {}}
        variants = [
            _variant(wholes[child], options, wholes[sku], is_old, counts_stock)
            for child, options in sold.items()
        ]
        product = _product(by_sku[sku], wholes[sku], variants)
        product.link_cells = {sku: {x: rows.parts(wholes[sku].cell(x), ",") for x in link_columns}}
        yield product


def _is_positive(stock: availability.Stock) -> bool:
    return isinstance(stock, int) and stock > 0


def _extras(row: Row) -> dict[str, str]:
    return extras.unread((x for x in row.items() if not attribute_named(x[0])), READ)


def _default_view(sku: str, its: list[Row]) -> Row:
    """The product as the default store view shows it, with its additional attributes as cells."""
    default = [row for row in its if row.cell("store_view_code", "store") in ("", "admin")]
    whole = rows.merged(default or its[:1], sku, ("name", "price", "base_image"))
    for name, value in _pairs(whole.cell("additional_attributes")).items():
        whole.setdefault(name, value)
    return whole


def _pairs(text: str) -> dict[str, str]:
    """`size=S,color=Red`. A value may hold commas, and may be in quotes."""
    split = (part.partition("=") for part in rows.parts(text, r",(?=\s*\w+=)"))
    return {rows.key(name): x.replace('"|"', "|").strip().strip('"') for name, _, x in split if x}


def _children(its: list[Row]) -> dict[str, dict[str, str]]:
    """Each variant's SKU and options."""
    found: dict[str, dict[str, str]] = {}
    for row in its:
        for pairs in map(_pairs, rows.parts(row.cell("configurable_variations"), r"\|")):
            found[pairs.get("sku", "")] = {n: x for n, x in pairs.items() if n not in _NOT_OPTIONS}
        if child := row.cell("super_products_sku"):
            option = {row.cell("super_attribute_code"): row.cell("super_attribute_option")}
            found.setdefault(child, {}).update(option)
    return found


def _pictures(row: Row) -> list[str]:
    return [row[name] for name in _PICTURES if row.get(name, "no_selection") != "no_selection"]


def _is_enabled(row: Row) -> bool:
    return row.flag("product_online", "status") is not False


def _categories(row: Row) -> Iterator[list[str]]:
    yield from filter(None, [rows.parts(rows.unescaped(row.cell("category")), "/")])
    for path in rows.parts(rows.unescaped(row.cell("categories")), r",(?! )|, (?=[^,]*/)"):
        names = [name.replace("\\/", "/") for name in rows.parts(path, r"(?<!\\)/")]
        if names := names[len(names) > 1 or names == ["Default Category"] :]:  # Less the root.
            yield names


def _product(its: list[Row], whole: Row, variants: list[Offer]) -> Product:
    # Without a URL key of its own, Magento makes one from the name.
    url_key = whole.cell("url_key") or re.sub(r"[\W_]+", "-", whole.cell("name").lower()).strip("-")
    galleries = (row.cell("additional_images", "media_image") for row in its)
    pictures = _pictures(whole) + rows.pictures_in("\n".join(galleries))
    is_hidden = whole.word("visibility") == "not_visible_individually"
    is_hidden |= whole.quantity("visibility") == 1
    attribute_set = whole.cell("attribute_set_code", "attribute_set")
    return Product(
        whole["sku"],
        useful(whole.items(), r"\|")
        | {"title": rows.unescaped(whole.cell("name")), "link": f"/{url_key}.html"},
        variants,
        categories=[path for row in its for path in _categories(row)]
        or [[attribute_set]] * (attribute_set.lower() not in ("", "default")),
        extras=_extras(whole),
        pictures=dict.fromkeys(pictures, ""),
        links=[sku for row in its for name in _LINKS for sku in rows.parts(row.cell(name), "[,|]")],
        on_sale=_is_enabled(whole) and not is_hidden,
        is_garment=whole.word("product_type", "type") not in _NOT_GARMENTS,
    )


def _variant(
    row: Row, options: dict[str, str], parent: Row, is_old: bool, counts_stock: bool
) -> Offer:
    """Magento 1 charges the configurable product's price, and Magento 2 the variant's."""
    priced = parent if parent.cell("price") and (is_old or not row.cell("price")) else row
    return Offer(
        row.where,
        sku=row["sku"],
        options=options,
        attributes=useful(row.items(), r"\|"),
        extras=_extras(row),
        size=row.cell("size") * (not options),
        currency=priced.cell("currency"),
        picture=next(iter(_pictures(row)), ""),
        price=priced.cell("price"),
        sale_price=priced.cell("special_price"),
        sale_dates=(
            priced.cell("special_price_from_date", "special_from_date"),
            priced.cell("special_price_to_date", "special_to_date"),
        ),
        stock=availability.read(parent.cell("is_in_stock")) != 0 and _stock(row, counts_stock),
        on_sale=_is_enabled(row),
    )


def _stock(row: Row, counts_stock: bool) -> availability.Stock:
    """A quantity of 0 means nothing in a shop that counts no stock, or for an unmanaged product."""
    in_stock = availability.of_cells("", row.cell("is_in_stock"))
    stock = availability.of_cells(row.cell("qty"), row.cell("is_in_stock"))
    if type(stock) is not int or stock > 0:
        return stock
    is_unmanaged = row.flag("manage_stock") is False and not row.flag("use_config_manage_stock")
    is_parent = row.word("product_type", "type") == "configurable"
    if is_unmanaged or is_parent or (in_stock and not counts_stock):
        return in_stock
    return bool(row.quantity("allow_backorders", "backorders"))
