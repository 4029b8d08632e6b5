"""Reading an export of order lines: what each order holds, on which day, and whose it is."""

import dataclasses
import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import InputError
from ..files import tables
from ..files.dates import plain_days
from ..files.spelling import bare
from . import columns, rows, shoppers, words
from .rows import Row

# By role, the usual names. Where a table has several, the first counts.
_NAMES = {
    "order": """order, order id, order number, order no, order nr, increment id, order increment id,
        order name, order reference, invoice, invoice no, invoice number, receipt id, bestellnummer,
        bestellnr, bestellung, bestell id, auftragsnummer, numéro de commande, n° de commande,
        commande, id commande, número de pedido, nº pedido, id pedido, pedido, numero ordine,
        numero d'ordine, ordine, número do pedido, encomenda, bestelnummer, ordernummer,
        bestelling, ordrenummer, tilausnumero, numer zamówienia, zamówienie, číslo objednávky""",
    "sku": """sku, lineitem sku, item sku, product sku, variant sku, product code, item code,
        stock code, article id, artikelnummer, artikelnr, art nr, ugs, référence, referencia,
        codice, código, varenummer, item, item number""",
    "title": """lineitem name, item name, product name, product title, item title, product, title,
        artikelname, produktname, artikel, produkt, nom du produit, nom de l'élément, produit,
        nombre del producto, producto, prodotto, nome prodotto, produto, productnaam""",
    "quantity": """quantity (- refund), net quantity, qty ordered, quantity, qty, lineitem quantity,
        item quantity, menge, anzahl, quantité, cantidad, quantità, quantidade, aantal, antal,
        ilość""",
    "date": """date, order date, created at, date created, paid at, purchase date, purchased on,
        sale date, invoice date, order created, datum, bestelldatum, date de commande,
        date de la commande, fecha, fecha del pedido, fecha de pedido, data, data ordine,
        data do pedido, besteldatum, orderdatum, dato, data zamówienia""",
    "status": """status, order status, post status, bestellstatus, statut, état de la commande,
        statut de la commande, estado del pedido, stato ordine, stato dell'ordine,
        status do pedido, orderstatus, status zamówienia""",
    "customer": "customer id",
}
_BARE = {role: [bare(rows.key(x)) for x in names.split(",")] for role, names in _NAMES.items()}
_READ = _NAMES.keys() - {"customer"}
_PACKED = re.compile(r"line_item(s|_\d+)")
_PAYMENT = ("financial_status", "payment_status", "zahlungsstatus", "zahlstatus")
_STATUS_OR_PLACE = ("state", "estado", "stato", "état")
_LINE_STATUS = ("line_status", "item_status", "line_item_status", "lineitem_fulfillment_status")
_BACK = re.compile(
    r"(qty|quantity)_(refunded|returned|cancell?ed)|(refund(ed)?|return(ed)?)_(qty|quantity)"
    r"|returned|refunded|retourniert|erstattet"
)


class Line(NamedTuple):
    """The names that an order gives one thing. The most exact code comes first."""

    codes: tuple[str, ...]
    title: str

    def __str__(self) -> str:
        return (*self.codes[:1], self.title)[0]


@dataclasses.dataclass
class Order:
    """`lines` has those that were bought and kept. `customer` must never be stored or shown."""

    number: str
    day: str  # As year-month-day, or blank.
    customer: str
    lines: list[Line]
    every_line: list[Line]
    is_undone: bool
    unknown_status: str


def read(path: Path, chosen: columns.Chosen, platform: str) -> tuple[list[Order], list[str]]:
    """The orders, and any dates that cannot be read."""
    renamed = _renamed(path, chosen)
    by_number: dict[str, list[Row]] = {}
    number = ""
    for row in rows.read(path, ["order"], renamed=renamed):
        if not rows.is_total(row):
            cell = unicodedata.normalize("NFKC", row.cell("order"))
            number = cell or number or row.needed("order")  # A blank one continues.
            by_number.setdefault(number, []).append(row)
    if _numbers_lines(renamed, list(by_number.values())):
        if "title" not in renamed.values():
            raise InputError(f"{path} only numbers its lines, and needs a column sku or item name")
        for row in (row for its in by_number.values() for row in its):
            row.pop("sku", "")
    every = [row for its in by_number.values() for row in its]
    statuses = ["status", *_PAYMENT, *(x for x in _STATUS_OR_PLACE if _holds_statuses(x, every))]
    dates = {
        number: next((row["date"] for row in its if "date" in row), "")
        for number, its in by_number.items()
    }
    days = plain_days(dates.values())
    found = [_order(x, its, days[dates[x]], statuses, platform) for x, its in by_number.items()]
    return found, [text for text, day in days.items() if text and not day]


def _renamed(path: Path, chosen: columns.Chosen) -> columns.Renamed:
    """By the first line that has an order's columns."""
    prefix = columns.OF_ORDERS
    own = {x.removeprefix(prefix): name for x, name in chosen.items() if x.startswith(prefix)}
    if unknown := sorted(own.keys() - _NAMES.keys()):
        raise InputError(f"an order's column is one of {', '.join(_NAMES)}, not {unknown[0]!r}")
    lines = [(names, _roles(names, own)) for names in rows.headers(path)]
    for names, roles in lines:
        has_items = roles.keys() & {"sku", "title"} or any(
            map(_PACKED.fullmatch, map(rows.key, names))
        )
        if has_items and roles.keys() >= {"order", *own}:
            roles["customer_id"] = roles.pop("customer", "")  # Which counts over any other.
            displaced = {name: f"other_{name}" for name in names if rows.key(name) in _READ}
            return displaced | {name: role for role, name in roles.items() if name}
    # Only a line that is surely a header is quoted, as any other may name a customer.
    seen = next((f"; {tables.described(names)}" for names, roles in lines if len(roles) > 1), "")
    raise InputError(
        f"{path} needs a row for each item of an order, with the columns order and sku{seen}. "
        "Name others as in --column orders.order=NAME --column orders.sku=NAME"
    )


def _roles(names: Sequence[str], own: columns.Chosen) -> dict[str, str]:
    """Each role's column, where it has one."""
    spelled = {bare(rows.key(name)): name for name in reversed(names) if name}
    found = {role: next(filter(None, map(spelled.get, usual)), "") for role, usual in _BARE.items()}
    if any(name.startswith("lineitem") for name in spelled):  # Shopify's.
        found["order"] = spelled.get("name") or found["order"]
    found |= {role: columns.named(names, name) or "" for role, name in own.items()}
    return {role: name for role, name in found.items() if name}


def _numbers_lines(renamed: columns.Renamed, orders: Sequence[list[Row]]) -> bool:
    """Whether the column that was taken for SKUs is one such as "Item #", and counts from 1."""
    if not any(
        role == "sku" and rows.key(x) in ("item", "item_number") for x, role in renamed.items()
    ):
        return False
    counts = (sorted(row.cell("sku") for row in its) for its in orders)
    return all(cells == sorted(str(n + 1) for n in range(len(cells))) for cells in counts)


def _holds_statuses(column: str, table: Sequence[Row]) -> bool:
    """It may instead be part of an address, where "OK" is Oklahoma."""
    cells = {row[column] for row in table if len(row.cell(column)) > 2}
    return any(_meaning(cell, "") for cell in cells)


@functools.lru_cache(4096)
def _meaning(status: str, platform: str) -> str:
    """ "bought", "undone", or a blank for one that is not understood."""
    status = re.sub(r"(?i)^wc-", "", status)
    if platform.startswith("magento") and status.lower() == "closed":  # By a refund.
        return "undone"
    if meaning := words.meaning_of(status, "bought", "undone"):
        return meaning
    return words.meaning_of(rows.key(status).partition("_")[0], "undone")  # "Cancelled by buyer".


def _order(number: str, its: list[Row], day: str, statuses: list[str], platform: str) -> Order:
    """A row without a status has its order's. Lines that were sent back are taken off."""
    whole = rows.merged(its)
    kept: Counter[Line] = Counter()
    every = []
    unknown = ""
    undone = 0
    for row in its:
        said = [cell for name in statuses if (cell := row.cell(name) or whole.cell(name))]
        meanings = [_meaning(cell, platform) for cell in said]
        is_undone = "undone" in meanings or bool(whole.cell("cancelled_at", "canceled_at"))
        undone += is_undone
        if said and not any(meanings) and not is_undone:
            unknown = said[0]
        is_undone |= _meaning(row.cell(*_LINE_STATUS), platform) == "undone"
        for line, count in _lines(row):
            every += [line] * (count > 0)
            kept[line] += -abs(count) if is_undone else count
    customer = next(filter(None, map(shoppers.customer_of, its)), "")
    return Order(number, day, customer, list(+kept), every, undone == len(its), unknown)


def _lines(row: Row) -> Iterator[tuple[Line, int]]:
    """WooCommerce's exporters pack a line into a cell, as `name:Cap|sku:C1|quantity:2`."""
    packed = [cell for name, cell in row.items() if _PACKED.fullmatch(name)]
    for text in (text for cell in packed for text in rows.parts(cell, r";(?=\s*\w+:)")):
        fields = (field.partition(":") for field in text.split("|"))
        named = (("title" if name.strip() == "name" else name, x.strip()) for name, _, x in fields)
        yield from _line(Row(named, row.where))
    if not packed:
        yield from _line(row)


def _line(row: Row) -> Iterator[tuple[Line, int]]:
    ordered = row.quantity("quantity")
    count = 1 if ordered is None else ordered
    for column in filter(_BACK.fullmatch, row):
        is_all_back = words.meaning_of(row[column], "yes")
        count -= abs(count) if is_all_back else abs(row.quantity(column) or 0)
    by_id = [f"id:{row[name]}" for name in ("variation_id", "product_id") if name in row]
    codes = tuple(filter(None, (row.cell("sku").removeprefix("'"), *by_id)))
    if codes or "title" in row:
        yield Line(codes, row.cell("title")), count
