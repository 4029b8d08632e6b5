"""Sheets of stock, prices and other attributes, by id or SKU, read as exports are."""

import datetime
import logging
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError, listing
from ..files import tables
from ..files.spelling import composed
from . import availability, columns, pricing, rows
from .products import Offer
from .rows import Row, key

# Columns, as `key` spells them. Where a row fills several of one list, the first counts.
_SKU = "sku variant_sku item_sku product_sku".split()
_NAME = [*_SKU, *"id item item_id product_id variant_id handle url_handle".split()]
_QUANTITY = """stock qty quantity stock_quantity stock_qty stock_level qty_in_stock inventory
    inventory_quantity variant_inventory_qty available available_not_editable on_hand_new on_hand
    on_hand_current""".split()
_STATUS = "in_stock is_in_stock stock_status availability".split()
_BACKORDERS = """backorders backorders_allowed allow_backorders variant_inventory_policy
    continue_selling_when_out_of_stock""".split()
_PRICE = "price regular_price variant_price".split()
_SALE = "sale_price special_price".split()
_FROM = (
    "date_sale_price_starts sale_price_dates_from special_price_from_date special_from_date".split()
)
_TO = "date_sale_price_ends sale_price_dates_to special_price_to_date special_to_date".split()
_PERIOD = "sale_price_effective_date"
_READ = {*_QUANTITY, *_STATUS, *_BACKORDERS, *_PRICE, *_SALE, *_FROM, *_TO, _PERIOD, "currency"}
# What Shopify's inventory export says of a row, apart from its stock.
_OF_INVENTORY = re.compile(
    r"title|option\d_\w+|hs_code|coo|location|bin(_name)?|(incoming|unavailable|committed)\w*"
)
# By role, for a sheet in another language.
_COLUMNS = {
    "sku": "|".join(_NAME),
    "stock": "|".join(_QUANTITY),
    "availability": "|".join(_STATUS),
    "price": "|".join(_PRICE),
    "sale_price": "|".join(_SALE),
    "currency": "currency",
}
_KNOWN = re.compile("|".join([*_NAME, *sorted(_READ)]))

Sheet = dict[str, dict[str, str]]  # By id or SKU, and then by the catalogue's name of a column.

log = logging.getLogger("jaxnor")


class _Line(NamedTuple):
    name: str
    cells: dict[str, str]  # By column, in lower case. A blank one is to be made blank.
    where: str
    location: str = ""


def read(path: Path) -> Sheet:
    """The cells that a table sets. A blank one changes nothing, and locations are added up."""
    signature = [_COLUMNS["sku"]]
    tried = ((names, _renamed(names)) for names in rows.headers(path))
    fitting = [(x, renamed) for x, renamed in tried if rows.fits(x, signature, renamed)]
    if not fitting:
        raise InputError(f"{path} needs a column named id or sku; {rows.described(path)}")
    names, renamed = next((x for x in fitting if len(list(filter(None, x[0]))) > 1), fitting[0])
    keys = {key(renamed.get(name, name)) for name in names if name}
    is_inventory = bool(keys & {"handle", "url_handle"} and keys & {"option1_value", *_SKU})
    has_locations = "location" in keys and bool(keys & set(_QUANTITY))
    unread = {*_NAME, *["location"] * has_locations}
    unread |= set(filter(_OF_INVENTORY.fullmatch, keys)) if is_inventory else set()
    # One form of that export has a column for each location, under the location's name.
    is_wide = is_inventory and bool(keys & {"hs_code", "coo"}) and not keys & _READ
    lines = []
    unnamed = []
    for where, cells in rows.cells(path, sorted(keys - {""}), renamed=renamed):
        row = Row(cells.items(), where)
        own = {name: cell for name, cell in cells.items() if cell and key(name) not in unread}
        name = _name(row)
        if rows.is_total(Row([("sku", name)], where) if name else row):
            continue
        if not name:
            unnamed.append(row.where)
        elif is_wide:
            lines += [_Line(name, {"stock": x}, row.where, place) for place, x in own.items()]
        else:
            lines.append(_Line(name, own, row.where, row.cell("location") * has_locations))
    if unnamed:
        log.warning("These rows have no id or SKU, and are not read:%s", listing(unnamed))
    if not (sheet := _sheet(lines)):
        raise InputError(
            f"{path} has nothing to set: it needs rows with an id or a SKU, and a cell such as "
            f"stock or price; {tables.described(names)}"
        )
    return sheet


def _renamed(names: Sequence[str]) -> columns.Renamed:
    """WooCommerce's own words for a SKU count over its ID. A `code` beside an id is the owner's."""
    skus = {
        name: "sku" for name in names if name in ("artikelnummer", "ugs") and "sku" not in names
    }
    return columns.renamed(names, _COLUMNS, _KNOWN, {}) | skus


def cleaned(cells: Mapping[str, Mapping[str, object]]) -> Sheet:
    """The same for cells that a program gives, where None or "" makes one blank."""
    lines = []
    for name, row in cells.items():
        own = {column.strip().lower(): _text(column, value) for column, value in row.items()}
        lines.append(_Line(composed(name), own, repr(name)))
    return _sheet(lines)


def _text(column: str, value: object) -> str:
    text = "" if value is None else str(value).strip()
    if key(column) in _READ and not isinstance(value, str) and re.fullmatch(r"\d+\.\d{3}", text):
        return f"{text}0"  # The number 1.299 cannot be 1,299.
    return text


def _name(row: Row) -> str:
    """A size without a SKU gets a name that no item has, so it never stands for its product."""
    if sku := row.cell(*_SKU):
        return sku.removeprefix("'")  # Shopify guards digits with one.
    options = [row.cell(f"option{n}_value") for n in (1, 2, 3)]
    sizes = [x for x in options if x and x.lower() != "default title"]
    name = row.cell(*_NAME)
    return name and " / ".join([name, *sizes])


def _sheet(lines: Sequence[_Line]) -> Sheet:
    found = [Row(line.cells.items(), line.where) for line in lines]
    prices = pricing.prices([_offer(row) for row in found], datetime.date.today())
    sheet: Sheet = {}
    stocks: dict[str, dict[str, str]] = {}  # By name, and then by location.
    for line, row, price in zip(lines, found, prices, strict=True):
        for column, cell in _cells(line, row, price).items():
            if column == "stock":
                earlier = stocks.setdefault(line.name, {}).setdefault(line.location, cell)
            else:
                earlier = sheet.setdefault(line.name, {}).setdefault(column, cell)
            if earlier != cell:
                raise InputError(f"{line.where}: this id has another {column} on an earlier line")
    for name, its in stocks.items():
        sheet.setdefault(name, {})["stock"] = _added(list(its.values()))
    return sheet


def _offer(row: Row) -> Offer:
    for text in (row.cell(*_PRICE), row.cell(*_SALE)):
        if text and not any(map(str.isdigit, text)):
            raise InputError(f"{row.where}: {text[:50]!r} is not a price")
    start, _, end = row.cell(_PERIOD).partition("/")
    dates = row.cell(*_FROM) or start.strip(), row.cell(*_TO) or end.strip()
    return Offer(row.where, price=row.cell(*_PRICE), sale_price=row.cell(*_SALE), sale_dates=dates)


def _cells(line: _Line, row: Row, price: str) -> dict[str, str]:
    """One line under the catalogue's names."""
    cells = {name: cell for name, cell in line.cells.items() if key(name) not in _READ}
    blanked = {key(name) for name, cell in line.cells.items() if not cell}
    currency = row.cell("currency").upper() or pricing.currency(row.cell(*_PRICE, *_SALE))
    for name, names, cell in (
        ("price", _PRICE, price),
        ("currency", ["currency"], pricing.currency(currency) or currency),
        ("stock", [*_QUANTITY, *_STATUS], availability.as_cell(_stock(row))),
    ):
        if cell or blanked.intersection(names):
            cells[name] = cell
    return cells


def _stock(row: Row) -> availability.Stock:
    quantity = row.cell(*_QUANTITY)
    if key(quantity) == "not_stocked":  # At one of Shopify's locations.
        return 0
    stock = availability.of_cells(quantity, row.cell(*_STATUS), row.cell(*_BACKORDERS))
    if isinstance(stock, str):
        column = next(name for name in (*_STATUS, *_QUANTITY) if row.get(name) == stock)
        problem = f"{stock[:50]!r} under '{column}' is not a quantity, in or out"
        raise InputError(f"{row.where}: {problem}")
    return stock


def _added(stocks: Sequence[str]) -> str:
    if len(stocks) == 1:
        return stocks[0]
    return "in" if "in" in stocks else str(sum(int(x) for x in stocks if x.isdecimal()))
