"""WooCommerce's product export: a row for each product, and one for each of its variations."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from . import availability, columns, extras, rows, translations, words
from .products import Offer, Product, attribute_named, category_paths, other_options, useful
from .rows import Row

SIGNATURE = ("name|post_title", "images", "sku|id")
MARKS = "regular_price|post_title|tax_product_type|visibility_in_catalog|cross_sells"
TYPES = frozenset("simple variable variation grouped external".split())  # In every language.
COLUMNS = {
    "id": "id",
    "type": "type|tax_product_type",
    "sku": "sku",
    "title": "name|post_title",
    "image": "images",
    "parent": "parent|parent_sku|post_parent",
    "category": "categories|tax_product_cat",
    "tags": "tags|tax_product_tag",
    "price": "regular_price",
    "sale_price": "sale_price",
    "sale_start": "date_sale_price_starts|sale_price_dates_from",
    "sale_end": "date_sale_price_ends|sale_price_dates_to",
    "currency": "currency",
    "stock": "stock",
    "availability": "in_stock|stock_status",
    "backorders": "backorders_allowed|backorders",
    "published": "published|post_status",
    "visibility": "visibility_in_catalog|visibility",
    "link": "external_url|product_page_url",
    "related": "cross_sells|crosssell_skus|crosssell_ids",
    "language": "language",
}
LINKS = "cross_sells"
READ = re.compile(
    "|".join([*COLUMNS.values(), translations.OTHER_NAMES])
    + r"|translation_group|(meta_)?attribute_(\d+_(name|values?|value_s)|\D\w*)"
)
_BETWEEN = r"(?<!\\),|\|"  # A comma within a value is written "\,".
_NUMBERED = re.compile(r"attribute_(\d+)_name")
_NAMED = re.compile(r"(?:meta_)?attribute_(?!\d|data_|default_)(\w+)")


def read(path: Path, renamed: columns.Renamed) -> Iterator[Product]:
    """Takes the built-in exporter's columns and the older ones of the CSV Import Suite."""
    has_links = bool(rows.header(path, (*SIGNATURE, COLUMNS["related"]), renamed))
    has_parents = bool(rows.header(path, (*SIGNATURE, COLUMNS["parent"]), renamed))
    products: dict[str, list[Row]] = {}
    variations: list[Row] = []
    table = [row for row in rows.read(path, SIGNATURE, renamed=renamed) if not rows.is_total(row)]
    for row in translations.originals(table):
        if _parent(row) or "variation" in _types(row):
            if not has_parents:
                advice = "name the column of its parent with --column parent=NAME"
                raise InputError(f"{row.where} is a variation; {advice}")
            variations.append(row)
        else:
            name = next(iter(_names(row)), "") or row.needed("sku", "id")
            products.setdefault(name, []).append(row)
    agreeing = ("id", "name", "images", "regular_price")
    parents = {name: rows.merged(its, name, agreeing) for name, its in products.items()}
    owners = {alias: name for name, row in parents.items() for alias in _aliases(row)}
    children: dict[str, list[Row]] = {}
    for row in variations:
        if owner := owners.get(_parent(row)):
            children.setdefault(owner, []).append(row)
        elif _parent(row):  # A variation of a deleted product has none, and cannot be bought.
            problem = f"the variation's parent {_parent(row)!r} is not in the file"
            raise InputError(f"{row.where}: {problem}; export all product types")
    for name, row in parents.items():
        product = _product(name, row, _untranslated(children.get(name, []), row))
        if has_links:
            product.link_cells = {name: {LINKS: product.links, "id": [_by_id(row, "id")[3:]]}}
        yield product


def _untranslated(children: list[Row], parent: Row) -> list[Row]:
    """A translation's variations need have no SKU, and then show only by parent or language."""
    language = parent.word("language")
    own = (x for x in children if _parent(x) in _names(parent))
    return [x for x in own if x.word("language") in ("", language)] or children


def _values(cell: str) -> list[str]:
    return [value.replace("\\,", ",") for value in rows.parts(cell, _BETWEEN)]


def _types(row: Row) -> set[str]:
    return set(map(rows.key, _values(row.cell("type", "tax_product_type"))))


def _by_id(row: Row, column: str) -> str:
    return f"id:{number}" if (number := row.quantity(column)) else ""


def _names(row: Row) -> tuple[str, ...]:
    """How other rows refer to this one."""
    return tuple(filter(None, (row.cell("sku"), _by_id(row, "id"))))


def _aliases(row: Row) -> tuple[str, ...]:
    return (*_names(row), *translations.other_names(row))


def _parent(row: Row) -> str:
    return _by_id(row, "post_parent") or row.cell("parent_sku", "parent")


def _attributes(row: Row) -> dict[str, str]:
    found = {match[1]: cell for name, cell in row.items() if (match := _NAMED.fullmatch(name))}
    for name, cell in row.items():
        if match := _NUMBERED.fullmatch(name):
            found[cell] = row.cell(f"attribute_{match[1]}_value_s", f"attribute_{match[1]}_values")
    return {name: value for name, value in found.items() if value}


def _pictures(row: Row) -> list[str]:
    """The Import Suite follows each with its caption, after " ! "."""
    return rows.pictures_in(re.sub(r" ! [^|]*", "", row.cell("images")))


def _extras(row: Row) -> dict[str, str]:
    options = {name: "|".join(_values(cell)) for name, cell in _attributes(row).items()}
    cells = (item for item in row.items() if not attribute_named(item[0]))
    return extras.unread([*cells, *other_options(options)], READ)


def _is_published(row: Row) -> bool:
    is_live = row.is_live("post_status", "publish", "draft pending private future trash")
    return is_live and row.flag("published") is not False


def _product(name: str, row: Row, children: list[Row]) -> Product:
    is_hidden = words.meaning_of(row.cell("visibility_in_catalog", "visibility"), "hidden")
    by_number = [f"id:{number}" for number in _values(row.cell("crosssell_ids"))]
    by_id = f"/?p={row.quantity('id')}" if "id" in row else ""
    attributes = useful([*_attributes(row).items(), *row.items()], _BETWEEN)
    attributes["title"] = rows.unescaped(row.cell("name", "post_title"))
    attributes["link"] = row.cell("external_url", "product_page_url") or by_id
    attributes["tags"] = "|".join(_values(row.cell("tags", "tax_product_tag")))
    return Product(
        name,
        attributes,
        [_variant(child, row) for child in children or [row]],
        aliases=_aliases(row),
        categories=category_paths(*_values(row.cell("categories", "tax_product_cat"))),
        extras=_extras(row),
        pictures=dict.fromkeys(_pictures(row), ""),
        links=_values(row.cell("cross_sells", "crosssell_skus")) + by_number,
        on_sale=_is_published(row) and not is_hidden,
        is_garment=not _types(row) & {"virtual", "downloadable", "grouped"},
    )


def _variant(row: Row, parent: Row) -> Offer:
    return Offer(
        row.where,
        sku=row.cell("sku"),
        aliases=_aliases(row),
        options={} if row is parent else _attributes(row),
        extras={} if row is parent else _extras(row),
        size=_sizes(row) if row is parent else "",
        currency=row.cell("currency"),
        picture=next(iter(_pictures(row)), ""),
        price=row.cell("regular_price"),
        sale_price=row.cell("sale_price"),
        sale_dates=(
            row.cell("date_sale_price_starts", "sale_price_dates_from"),
            row.cell("date_sale_price_ends", "sale_price_dates_to"),
        ),
        stock=_stock(row, parent),
        on_sale=_is_published(row),
    )


def _sizes(row: Row) -> str:
    """Of a product without variations."""
    cells = (cell for name, cell in _attributes(row).items() if columns.role_of(name) == "size")
    return "|".join(_values(next(cells, row.cell("size"))))


def _stock(row: Row, parent: Row) -> availability.Stock:
    """A variation's stock says "parent" if the product's sizes share one."""
    quantity = row.cell("stock")
    if quantity.lower() == "parent":
        quantity = "0" * (availability.read(parent.cell("stock")) == 0)
    backorders = row.cell("backorders_allowed", "backorders")
    return availability.of_cells(quantity, row.cell("in_stock", "stock_status"), backorders)
