"""Stock from a table of its own, as Shopify exports it for a shop with several locations."""

from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError
from . import availability, sheets
from .lookup import loosely
from .products import Offer, Product

_ASK = (
    "Give Shopify's inventory export (Products > Inventory > Export) with --inventory FILE, or to "
    "`jaxnor index` with --update FILE"
)


def apply(
    products: Sequence[Product], source: Path, table: Path | None, is_live: bool
) -> list[str]:
    """Gives the variants their stock. Returns notes for the summary.

    What the shop counts is never on sale without a count. If it `is_live`, none at all is refused.
    """
    sold = [x for product in products if product.on_sale for x in product.variants if x.on_sale]
    counted = [offer for offer in sold if offer.is_counted]
    is_needed = bool(counted) and all(offer.stock is None for offer in counted)
    sheet = sheets.read(table) if table else {}
    stocks = {loosely(name): cells["stock"] for name, cells in sheet.items() if cells.get("stock")}
    said = [(offer, cell) for offer in sold if (cell := _stock_of(offer, stocks))]
    notes = [f"Stock: {len(said):,} of {len(sold):,} variants' is from {table}."] * bool(table)
    if is_needed and not said:
        if is_live or table:
            nor = f", nor has {table} any for it" * bool(table)
            raise InputError(f"{source} has no quantities{nor}, so nothing was changed. {_ASK}")
        notes.append(f"The export has no quantities, so nothing that it counts is on sale. {_ASK}.")
    for offer, cell in said:
        runs_out = offer.is_counted is not False or not availability.is_sold_out(cell)
        offer.stock = availability.read(cell) if runs_out else True
    missing = [offer for offer in counted if offer.stock is None and is_needed]
    if missing and said:
        example = missing[0].sku or missing[0].aliases[0]
        notes.append(f"{len(missing):,} that it lacks count as sold out, such as {example[:80]!r}.")
    for offer in missing:
        offer.stock = False
    return notes


def _stock_of(offer: Offer, stocks: dict[str, str]) -> str:
    names = (loosely(name) for name in (offer.sku, *offer.aliases) if name) if stocks else ()
    return next((stocks[name] for name in names if name in stocks), "")
