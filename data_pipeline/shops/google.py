"""A Google Merchant Center feed: an item for each variant, joined by `item_group_id`."""

import re
from collections.abc import Iterator
from pathlib import Path

from . import rows, taxonomy, xml_feeds
from .products import Product, Variant, useful
from .rows import Row

SIGNATURE = ("id", "title", "image_link")
_REPEATED = """additional_image_link lifestyle_image_link product_type product_detail
    product_highlight related_product gtin shipping tax promotion_id certification
    included_destination excluded_destination shopping_ads_excluded_country""".split()
_WORN_WITH = re.compile(r"(?:often_bought_with|accessory|part_of_set):(?:id|gtin):([^,\s]+)", re.I)
_AVAILABLE = {"in_stock": True, "instock": True, "backorder": True, "preorder": True}
_AVAILABLE |= {"limited_availability": True, "out_of_stock": False, "outofstock": False}


def read(path: Path) -> Iterator[Product]:
    """Takes text, a workbook, RSS or Atom."""
    is_xml = xml_feeds.is_xml(path)
    by_id: dict[str, list[Row]] = {}
    for row in xml_feeds.read(path) if is_xml else rows.read(path, SIGNATURE, _REPEATED):
        by_id.setdefault(row.needed("id"), []).append(row)
    groups: dict[str, list[Row]] = {}
    for name, its in sorted(by_id.items()):
        row = rows.merged(its, name, ("title", "image_link", "price", "availability"))
        groups.setdefault(row.cell("item_group_id", "id"), []).append(row)
    for name, its in groups.items():
        whole = rows.merged(its)
        yield Product(
            name,
            {"title": _title(whole), "feed_ids": "|".join(row["id"] for row in its)},
            [_variant(row) for row in its],
            categories=taxonomy.paths(
                *rows.parts(whole.cell("product_type"), r",(?=[^,]*>)"),
                whole.cell("google_product_category"),
            ),
            links=[name for row in its for name in _WORN_WITH.findall(row.cell("related_product"))],
        )


def _title(row: Row) -> str:
    """Without the size, which Google asks to have in a variant's title."""
    title = rows.unescaped(row.cell("title"))
    if size := re.escape(row.cell("size")):
        return re.sub(rf"(?i)[ ,/|(-]{{1,3}}(?:size:? )?{size}\)?(?=$|,| [/|-] )", "", title)
    return title


def _variant(row: Row) -> Variant:
    # Two dates with a slash between them. A spreadsheet leaves such a cell alone.
    start, _, end = row.cell("sale_price_effective_date").partition("/")
    options = {"colour": row.cell("color", "colour"), "pattern": row.cell("pattern")}
    return Variant(
        row.where,
        sku=row["id"],
        aliases=(row.cell("mpn"), row.cell("gtin")),
        options=options | {"size": row.cell("size")} if "item_group_id" in row else {},
        attributes=useful(row.items(), "/") | {"title": _title(row), "link": row.cell("link")},
        picture=row.cell("image_link"),
        price=row.cell("price"),
        sale_price=row.cell("sale_price"),
        sale_dates=(start.strip(), end.strip()),
        stock=_AVAILABLE.get(row.word("availability")),
    )
