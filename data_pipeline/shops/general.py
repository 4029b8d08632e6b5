"""Any table with a row for each product or variant, such as Wix's, Etsy's or a shop's own."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import InputError
from . import availability, columns, extras, pricing, rows, translations, words
from .products import Offer, Product, category_paths, other_options, slug, useful
from .rows import Row

SIGNATURE = ("title|product", "image")
COLUMNS = {role: role for role in columns.ROLES if role != "related"}
_READ = [*sorted(COLUMNS.keys() - {"description"}), translations.OTHER_NAMES]
READ = re.compile(rf"{'|'.join(_READ)}|attribute_\d+_(name|value_s)")
_HEADS = ("product", "parent", "variable", "configurable")  # Types of a row that is no variant.
_NOT_GARMENTS = ("digital", "service", "gift_card", "giftcard", "virtual", "downloadable")
_ROW_TYPES = (*_HEADS, *_NOT_GARMENTS, "variant", "variation", "simple", "physical", "child")
_LISTED = r"[;|]|,(?!\d)|(?<!\d),"  # The shoe size "38,5" is one value.
_WIX_MEDIA = "https://static.wixstatic.com/media/"


def read(path: Path, renamed: columns.Renamed) -> Iterator[Product]:
    """A variant names its product or its parent, or has no title and follows its product's row."""
    table = [row for row in rows.read(path, SIGNATURE, renamed=renamed) if not rows.is_total(row)]
    currency = next((pricing.currency(x) for x, role in renamed.items() if role == "price"), "")
    for name, its in _by_product(translations.originals(table)).items():
        yield _product(name, its, currency)


def _by_product(table: Sequence[Row]) -> dict[str, list[Row]]:
    parents = {row["parent"] for row in table if "parent" in row}
    is_linked = parents or any("product" in row for row in table)
    by_title = not is_linked and _repeats_titles(table)
    found: dict[str, list[Row]] = {}
    name = ""
    continues = False  # Whether a row without a title may belong to the product above it.
    for row in table:
        as_parent = next(filter(parents.__contains__, (row.cell("sku"), row.cell("id"))), "")
        if own := row.cell("product", "parent") or as_parent:
            name = own
        elif "title" in row:
            code = "" if by_title else next(iter(_skus(row)), row.cell("id"))
            name = code or slug(row["title"]) or row["title"]
        elif not (continues and (_options(row) or "sku" not in row)):
            name = row.cell("sku", "id", "image") or row.where
        found.setdefault(name, []).append(row)
        continues = "title" in found[name][0]
    return found


def _repeats_titles(table: Sequence[Row]) -> bool:
    """Whether it has a row for each size or colour, which only their title joins."""
    varied = [row for row in table if "title" in row and _options(row)]
    sizes = {(row["title"], row.cell("image")) for row in varied}
    colours = {(row["title"], row["colour"]) for row in varied if "colour" in row}
    return len(sizes) < len(varied) or len(dict(colours)) < len(colours)


def _skus(row: Row) -> list[str]:
    """A listing in several sizes may have all their SKUs in one cell."""
    if any(len(_values(cell)) > 1 for cell in _options(row).values()):
        return rows.parts(row.cell("sku"), "[,;|]")
    return [row["sku"]] if "sku" in row else []


def _values(cell: str) -> list[str]:
    """Wix writes a colour as "#000000:Black"."""
    return [re.sub(r"^#\w+:", "", value) for value in rows.parts(cell, _LISTED)]


def _options(row: Row, head: Row | None = None) -> dict[str, str]:
    found = {name: row[name] for name in ("colour", "pattern", "size") if name in row}
    for column, cell in row.items():
        if match := re.fullmatch(r"(attribute_\d+_)value_s", column):
            name = row.cell(f"{match[1]}name") or (head or row).cell(f"{match[1]}name")
            found[name or column] = cell
    return found


def _is_head(row: Row, its: Sequence[Row]) -> bool:
    """Whether other rows are its variants, and it is none itself."""
    if row.word("type") in _HEADS:
        return any(other.word("type") not in _HEADS for other in its)
    names = {row.cell("sku"), row.cell("id")}
    return "parent" not in row and any(other.get("parent") in names for other in its)


def _pictures(row: Row) -> list[str]:
    """Wix names a picture without its host."""
    listed = rows.pictures_in(row.cell("image"))
    return [_WIX_MEDIA * bool(re.fullmatch(r"\w+~mv2\w*\.\w+", x)) + x for x in listed]


def _product(name: str, its: Sequence[Row], currency: str) -> Product:
    heads = [row for row in its if _is_head(row, its)]
    head = (heads or [row for row in its if "title" in row] or its)[0]
    sold = [row for row in its if row not in heads and row.keys() - {"product", "image"}] or [head]
    _check_repeats(sold)
    return Product(
        name,
        _attributes(head) | {"title": rows.unescaped(head.cell("title", "product"))},
        [offer for row in sold for offer in _variants(row, head, bool(heads), currency)],
        aliases=(head.cell("sku"), head.cell("id"), *translations.other_names(head)),
        categories=_categories(head),
        pictures={picture: "" for row in (head, *its) for picture in _pictures(row)},
        extras=extras.unread(head.items(), READ),
        on_sale=not heads or _is_listed(head),
        is_garment=head.word("type") not in _NOT_GARMENTS,
        is_guessed=not any(row.cell("product", "parent") for row in its),
    )


def _check_repeats(sold: Sequence[Row]) -> None:
    """Rows that nothing tells apart must agree, or one of them would be lost."""
    alike: dict[tuple[str, ...], list[Row]] = {}
    for row in sold:
        name = row.cell("sku", "id", "title")
        alike.setdefault((name, row.cell("image"), *_options(row).values()), []).append(row)
    for (name, *_), its in alike.items():
        rows.merged(its, name, ("title", "price", "stock", "availability"))


def _attributes(row: Row) -> dict[str, str]:
    options = {name: "|".join(_values(cell)) for name, cell in _options(row).items()}
    found = useful([*options.items(), *row.items()], _LISTED)
    link = row.cell("link")
    if link and "page" in row and "/" not in link:  # Squarespace's two parts of an address.
        link = f"/{row['page'].strip('/')}/p/{link}"
    found |= {"link": link * ("/" in link), "title": rows.unescaped(row.cell("title"))}
    found["tags"] = "|".join(rows.parts(row.cell("tags"), _LISTED))
    return {name: cell for name, cell in found.items() if cell}


def _categories(row: Row) -> list[list[str]]:
    listed = rows.parts(row.cell("category"), r"[;|]|,(?! )|, (?=/|[^,]*>)")
    paths = category_paths(*(re.sub("(?<! )/(?! )", ">", x) if x[0] == "/" else x for x in listed))
    finer = [row.cell("subcategory"), row.cell("type") * (row.word("type") not in _ROW_TYPES)]
    return [path for x in paths or [[]] if (path := [*x, *filter(None, finer)])]


def _is_listed(row: Row) -> bool:
    """A status may say "sold out", which is for the stock to tell."""
    if words.meaning_of(row.cell("visibility"), "hidden", "no"):
        return False
    try:
        return bool(_stock_status(row)) or row.flag("published") is not False
    except InputError as error:
        advice = "if that column means something else, keep it as in --column label=NAME"
        raise InputError(f"{error}; {advice}") from error


def _stock_status(row: Row) -> str:
    status = row.cell("published")
    if words.meaning_of(status, "in", "to_order", "out"):
        return status
    return ""


def _variants(row: Row, head: Row, has_head: bool, currency: str) -> Iterator[Offer]:
    listed = {name: _values(cell) for name, cell in _options(row, head).items()}
    options = {name: values[0] for name, values in listed.items() if len(values) == 1}
    sizes = next((x for name, x in listed.items() if columns.role_of(name) == "size"), [])
    stocked = row if row.cell("stock", "availability") or not has_head else head
    status = stocked.cell("availability") or _stock_status(row)
    stock = availability.of_cells(stocked.cell("stock"), status, stocked.cell("backorders"))
    priced = row if "price" in row else head
    if len(skus := _skus(row) or [row.cell("id")]) > 1 and isinstance(stock, int):
        stock = stock > 0  # It is their total.
    if (mode := head.word("discount_mode")) not in ("", "percent", "amount"):
        raise InputError(f"{head.where}: the discount {mode[:50]!r} is not a percent or an amount")
    start, _, end = priced.cell("sale_period").partition("/")
    others = other_options({name: "|".join(values) for name, values in listed.items()})
    for sku in skus:
        yield Offer(
            row.where,
            sku=sku,
            aliases=(row.cell("id"),),
            options=options,
            attributes=_attributes(row),
            extras=extras.unread([*row.items(), *others], READ),
            categories=_categories(row),
            size="|".join(sizes) * (len(sizes) > 1),
            picture=next(iter(_pictures(row)), ""),
            price=priced.cell("price"),
            sale_price=priced.cell("sale_price") * (priced.flag("on_sale") is not False),
            sale_dates=(
                priced.get("sale_start", start.strip()),
                priced.get("sale_end", end.strip()),
            ),
            surcharge=row.cell("surcharge"),
            discount=head.cell("discount") + "%" * (mode == "percent" and "discount" in head),
            currency=row.cell("currency") or head.cell("currency") or currency,
            stock=stock,
            on_sale=_is_listed(row if "title" in row or "published" in row else head),
        )
