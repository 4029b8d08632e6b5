"""WooCommerce's product export: a row for each product, and one for each of its variations."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..errors import InputError
from . import rows
from .products import Offer, Product, category_paths, useful
from .rows import Row

SIGNATURE = ("name|post_title", "images", "sku|id")
_BETWEEN = r"(?<!\\),|\|"  # A comma within a value is written "\,".
_NUMBERED = re.compile(r"attribute_(\d+)_name")
_NAMED = re.compile(r"(?:meta_)?attribute_(?!\d|data_|default_)(\w+)")


def read(path: Path) -> Iterator[Product]:
    """Takes the built-in exporter's columns and the older ones of the CSV Import Suite."""
    products: dict[str, list[Row]] = {}
    variations: list[Row] = []
    for row in rows.read(path, SIGNATURE):
        if _parent(row) or "variation" in _types(row):
            variations.append(row)
        else:
            name = next(iter(_names(row)), "") or row.needed("sku", "id")
            products.setdefault(name, []).append(row)
    agreeing = ("id", "name", "images", "regular_price")
    parents = {name: rows.merged(its, name, agreeing) for name, its in products.items()}
    owners = {alias: name for name, row in parents.items() for alias in _names(row)}
    children: dict[str, list[Row]] = {}
    for row in variations:
        if owner := owners.get(_parent(row)):
            children.setdefault(owner, []).append(row)
        elif _parent(row):  # A variation of a deleted product has none, and cannot be bought.
            problem = f"the variation's parent {_parent(row)!r} is not in the file"
            raise InputError(f"{row.where}: {problem}; export all product types")
    for name, row in parents.items():
        yield _product(name, row, children.get(name, []))


def _values(cell: str) -> list[str]:
    return [value.replace("\\,", ",") for value in rows.parts(cell, _BETWEEN)]


def _types(row: Row) -> set[str]:
    return set(map(rows.key, _values(row.cell("type", "tax_product_type"))))


def _by_id(row: Row, column: str) -> str:
    return f"id:{number}" if (number := row.quantity(column)) else ""


def _names(row: Row) -> tuple[str, ...]:
    """How other rows refer to this one."""
    return tuple(filter(None, (row.cell("sku"), _by_id(row, "id"))))


def _parent(row: Row) -> str:
    return _by_id(row, "post_parent") or row.cell("parent_sku", "parent")


def _attributes(row: Row) -> dict[str, str]:
    found = {match[1]: cell for name, cell in row.items() if (match := _NAMED.fullmatch(name))}
    for name, cell in row.items():
        if match := _NUMBERED.fullmatch(name):
            found[cell] = row.cell(f"attribute_{match[1]}_value_s", f"attribute_{match[1]}_values")
    return {name: value for name, value in found.items() if value}


def _pictures(row: Row) -> list[str]:
    return [value.partition(" ! ")[0] for value in _values(row.cell("images"))]


def _is_published(row: Row) -> bool:
    is_live = row.is_live("post_status", "publish", "draft pending private future trash")
    return is_live and row.flag("published") is not False


def _product(name: str, row: Row, children: list[Row]) -> Product:
    is_hidden = row.word("visibility_in_catalog", "visibility") == "hidden"
    by_number = [f"id:{number}" for number in _values(row.cell("crosssell_ids"))]
    by_id = f"/?p={row.quantity('id')}" if "id" in row else ""
    attributes = useful([*_attributes(row).items(), ("brand", row.cell("brands"))], _BETWEEN)
    attributes["title"] = rows.unescaped(row.cell("name", "post_title"))
    attributes["link"] = row.cell("external_url", "product_page_url") or by_id
    attributes["tags"] = "|".join(_values(row.cell("tags", "tax_product_tag")))
    return Product(
        name,
        attributes,
        [_variant(child, row) for child in children or [row]],
        aliases=_names(row),
        categories=category_paths(*_values(row.cell("categories", "tax_product_cat"))),
        pictures=dict.fromkeys(_pictures(row), ""),
        links=_values(row.cell("cross_sells", "crosssell_skus")) + by_number,
        on_sale=_is_published(row) and not is_hidden,
        is_garment=not _types(row) & {"virtual", "downloadable", "grouped"},
    )


def _variant(row: Row, parent: Row) -> Offer:
    return Offer(
        row.where,
        sku=row.cell("sku"),
        aliases=_names(row),
        options={} if row is parent else _attributes(row),
        picture=next(iter(_pictures(row)), ""),
        price=row.cell("regular_price"),
        sale_price=row.cell("sale_price"),
        sale_dates=(
            row.cell("date_sale_price_starts", "sale_price_dates_from"),
            row.cell("date_sale_price_ends", "sale_price_dates_to"),
        ),
        stock=_stock(row),
        on_sale=_is_published(row),
    )


def _stock(row: Row) -> int | bool | None:
    status = row.word("in_stock", "stock_status")
    quantity = row.quantity("stock")
    if "backorder" in status:
        return True
    words = {"instock": True, "outofstock": False}
    in_stock = words[status] if status in words else row.flag("in_stock", "stock_status")
    if in_stock is False or quantity is None:
        return in_stock
    may_order = row.word("backorders_allowed", "backorders") in ("1", "yes", "notify")
    return quantity if quantity > 0 else may_order
