"""A Google Merchant Center feed: an item for each variant, joined by `item_group_id`."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import defusedxml
from defusedxml import ElementTree

from ..errors import InputError
from ..files import tables
from ..files.packing import Part
from . import availability, columns, extras, rows, words
from .products import Offer, Product, attribute_named, category_paths, useful
from .rows import Row

SIGNATURE = ("id", "title", "image_link")
COLUMNS = {
    "title": "title",
    "image": "image_link",
    "sku": "id",
    "product": "item_group_id",
    "category": "product_type",
    "colour": "color|colour",
    "size": "size",
    "price": "price",
    "sale_price": "sale_price",
    "currency": "currency",
    "stock": "quantity",
    "availability": "availability",
    "published": "published",
    "link": "link",
}
LINKS = "related_product"
OURS = "often_bought_with:id:"  # How a link that we send begins.
READ = re.compile(
    "|".join([*COLUMNS.values(), LINKS, "google_product_category", "sale_price_effective_date"])
)
_REPEATED = """additional_image_link lifestyle_image_link product_type product_detail
    product_highlight related_product gtin shipping tax promotion_id certification
    included_destination excluded_destination shopping_ads_excluded_country""".split()
_WORN_WITH = re.compile(r"(?:often_bought_with|accessory|part_of_set):(?:id|gtin):(.+)", re.I)
_RELATION = ("relationship_type", "identifier_type", "identifier")


def read(path: Path, renamed: columns.Renamed) -> Iterator[Product]:
    """Takes text, a workbook, RSS or Atom."""
    by_id: dict[str, list[Row]] = {}
    for row in xml_rows(path, renamed) if is_xml(path) else _text_rows(path, renamed):
        by_id.setdefault(row.needed("id"), []).append(row)
    groups: dict[str, list[Row]] = {}
    for name, its in sorted(by_id.items()):
        row = rows.merged(its, name, ("title", "image_link", "price", "availability"))
        groups.setdefault(row.cell("item_group_id", "id"), []).append(row)
    for name, its in groups.items():
        whole = rows.merged(its)
        cells = {row["id"]: {LINKS: rows.parts(row.cell(LINKS), ",")} for row in its}
        linked = (_WORN_WITH.fullmatch(link) for own in cells.values() for link in own[LINKS])
        yield Product(
            name,
            {"title": _title(whole), "feed_ids": "|".join(row["id"] for row in its)},
            [_variant(row) for row in its],
            categories=_categories(whole),
            standard=category_paths(whole.cell("google_product_category")),
            links=[link[1] for link in linked if link],
            link_cells={name: own for name, own in cells.items() if own[LINKS]},
        )


def _text_rows(path: Path, renamed: columns.Renamed) -> Iterator[Row]:
    """A header may list an attribute's parts, as in "shipping(country:price)"."""
    names = rows.header(path, SIGNATURE, renamed)
    whole = {name: name.partition("(")[0] for name in names if re.search(r"\(.*:.*\)$", name)}
    repeated = [*_REPEATED, *map(rows.key, whole)]
    table = rows.read(path, SIGNATURE, repeated, whole | renamed)
    return (row for row in table if not rows.is_total(row) or "image_link" in row)


def _categories(row: Row) -> list[list[str]]:
    own = rows.parts(row.cell("product_type"), r",(?=[^,]*>)")
    return category_paths(*own, row.cell("google_product_category"))


def _title(row: Row) -> str:
    """Without the size, which Google asks to have in a variant's title."""
    title = rows.unescaped(row.cell("title"))
    if size := re.escape(row.cell("size")):
        return re.sub(rf"(?i)[ ,/|(-]{{1,3}}(?:size:? )?{size}\)?(?=$|,| [/|-] )", "", title)
    return title


def _variant(row: Row) -> Offer:
    # Two dates with a slash between them. A spreadsheet leaves such a cell alone.
    start, _, end = row.cell("sale_price_effective_date").partition("/")
    status = row.cell("published")  # Other catalogues take such a feed, and add one.
    options = {"colour": row.cell("color", "colour"), "pattern": row.cell("pattern")}
    return Offer(
        row.where,
        sku=row["id"],
        aliases=(row.cell("mpn"), row.cell("gtin")),
        options=options | {"size": row.cell("size")} if "item_group_id" in row else {},
        attributes=useful(row.items(), "/") | {"title": _title(row), "link": row.cell("link")},
        extras=extras.unread((x for x in row.items() if not attribute_named(x[0])), READ),
        categories=_categories(row),
        size=row.cell("size"),
        picture=next(iter(rows.pictures_in(row.cell("image_link"))), ""),
        price=row.cell("price"),
        sale_price=row.cell("sale_price"),
        sale_dates=(start.strip(), end.strip()),
        currency=row.cell("currency"),
        stock=availability.of_cells(row.cell("quantity"), row.cell("availability")),
        on_sale=not (status == "0" or words.meaning_of(status, "hidden", "no", "out")),
    )


def is_xml(path: Path) -> bool:
    """By its suffix or, for a feed that was downloaded without one, its first character."""
    part = tables.parts(path)[0]
    with part.open() as file:
        start = file.read(100).lstrip(b"\xef\xbb\xbf \t\r\n")
    return part.suffix in (".xml", ".rss", ".atom") or start.startswith(b"<")


def xml_rows(path: Path, renamed: columns.Renamed) -> Iterator[Row]:
    """Each item, with its elements as cells."""
    for part in tables.parts(path):
        for number, cells in enumerate(_items(part), 1):
            named = ((renamed.get(name, name), cell) for name, cell in cells.items())
            yield Row(named, f"{part}, item {number}")


def _items(path: Part) -> Iterator[dict[str, str]]:
    """Entities are refused, so a feed can neither read other files nor grow as it is parsed."""
    try:
        with path.open() as file:
            for _, element in ElementTree.iterparse(file):
                if _name(element) in ("item", "entry"):
                    yield _cells(element)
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
