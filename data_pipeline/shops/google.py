"""A Google Merchant Center feed: an item for each variant, joined by `item_group_id`."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import defusedxml
from defusedxml import ElementTree

from ..errors import InputError
from ..files import tables
from . import rows
from .products import Offer, Product, category_paths, useful
from .rows import Row

SIGNATURE = ("id", "title", "image_link")
_REPEATED = """additional_image_link lifestyle_image_link product_type product_detail
    product_highlight related_product gtin shipping tax promotion_id certification
    included_destination excluded_destination shopping_ads_excluded_country""".split()
_WORN_WITH = re.compile(r"(?:often_bought_with|accessory|part_of_set):(?:id|gtin):([^,\s]+)", re.I)
_AVAILABLE = {"in_stock": True, "instock": True, "backorder": True, "preorder": True}
_AVAILABLE |= {"limited_availability": True, "out_of_stock": False, "outofstock": False}
_RELATION = ("relationship_type", "identifier_type", "identifier")


def read(path: Path) -> Iterator[Product]:
    """Takes text, a workbook, RSS or Atom."""
    by_id: dict[str, list[Row]] = {}
    for row in _xml_rows(path) if is_xml(path) else rows.read(path, SIGNATURE, _REPEATED):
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
            categories=category_paths(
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


def _variant(row: Row) -> Offer:
    # Two dates with a slash between them. A spreadsheet leaves such a cell alone.
    start, _, end = row.cell("sale_price_effective_date").partition("/")
    options = {"colour": row.cell("color", "colour"), "pattern": row.cell("pattern")}
    return Offer(
        row.where,
        sku=row["id"],
        aliases=(row.cell("mpn"), row.cell("gtin")),
        options=options | {"size": row.cell("size")} if "item_group_id" in row else {},
        attributes=useful(row.items(), "/") | {"title": _title(row), "link": row.cell("link")},
        size=row.cell("size"),
        picture=row.cell("image_link"),
        price=row.cell("price"),
        sale_price=row.cell("sale_price"),
        sale_dates=(start.strip(), end.strip()),
        stock=_AVAILABLE.get(row.word("availability")),
    )


def is_xml(path: Path) -> bool:
    """By its suffix or, for a feed that was downloaded without one, its first character."""
    tables.check_file(path)
    with path.open("rb") as file:
        start = file.read(100).lstrip(b"\xef\xbb\xbf \t\r\n")
    return path.suffix.lower() in (".xml", ".rss", ".atom") or start.startswith(b"<")


def _xml_rows(path: Path) -> Iterator[Row]:
    """Entities are refused, so a feed can neither read other files nor grow as it is parsed."""
    number = 0
    try:
        with path.open("rb") as file:
            for _, element in ElementTree.iterparse(file):
                if _name(element) in ("item", "entry"):
                    number += 1
                    yield Row(_cells(element).items(), f"{path}, item {number}")
                    element.clear()
    except defusedxml.DefusedXmlException as error:
        raise InputError(f"{path} declares XML entities, which are not read") from error
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"{path} is not valid XML: {error}") from error


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2].lower()


def _cells(item: Element) -> dict[str, str]:
    """Google's own elements win over the feed format's, such as Atom's `id`."""
    of_format: dict[str, list[str]] = {}
    of_google: dict[str, list[str]] = {}
    for element in item:
        if text := _text(element):
            found = of_google if "base.google.com" in element.tag else of_format
            found.setdefault(_name(element), []).append(text)
    return {name: ", ".join(texts) for name, texts in (of_format | of_google).items()}


def _text(element: Element) -> str:
    if _name(element) == "related_product" and len(element):
        texts = {_name(part): (part.text or "").strip() for part in element}
        return ":".join(texts.get(name, "") for name in _RELATION)
    href = element.get("href", "") if element.get("rel", "alternate") == "alternate" else ""
    return " ".join((element.text or "").split()) or href
