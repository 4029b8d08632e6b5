"""Telling which platform an export is from, and which of its columns is which."""

import itertools
import logging
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, listing
from . import columns, general, google, magento, rows, shopify, shopify_json, shoppers, woocommerce
from .columns import Chosen, Renamed
from .products import Product

MAGENTO_1 = "magento1"  # Read as "magento" is.
GENERAL = "products"  # Any other table.
_READERS: dict[str, Any] = {
    "shopify": shopify,
    "google": google,
    "woocommerce": woocommerce,
    "magento": magento,
    GENERAL: general,
}
NAMES = tuple(sorted(_READERS))
SAMPLED = 200  # Rows, whose cells may show what a column is.
_PICTURE = re.compile(r"(?i)\.(jpe?g|png|webp|avif|heic)\b")
_OPTIONAL = "sku, product, price, stock, colour, size, gender, category and link"

log = logging.getLogger("jaxnor")


class Export(NamedTuple):
    """Its products by name, and the roles of the columns whose names are not its platform's."""

    platform: str
    products: list[Product]
    roles: dict[str, str]


def read(platform: str | None, source: Path, chosen: Chosen, earlier: str | None = None) -> Export:
    """Without a platform, the header tells. The `earlier` import's is taken if it fits."""
    if platform not in (None, *NAMES):
        raise InputError(f"the platform {platform!r} is not one of {', '.join(NAMES)}")
    platform = None if platform == GENERAL else platform
    chosen = {role: x for role, x in chosen.items() if not role.startswith(columns.OF_ORDERS)}
    renamed: Renamed = {}
    if shopify_json.is_json(source):
        name = "shopify"
        listed = shopify_json.read(source)
    elif google.is_xml(source):
        name = "google"
        first = itertools.islice(google.xml_rows(source, {}), SAMPLED if chosen else 0)
        renamed = _renamed(name, sorted(set().union(*first)), chosen)
        listed = google.read(source, renamed)
    else:
        name, renamed = _recognised(source, chosen, platform, (earlier or "").removesuffix("1"))
        listed = _READERS[name].read(source, renamed)
    if platform and platform != name:
        raise InputError(f"{source} is an export from {name}, not from {platform}")
    products = sorted(listed, key=lambda product: product.name)
    if strays := {x.name: x.variants[0].where for x in products if _is_stray(x)}:
        places = listing([f"{where}: {name[:50]!r}" for name, where in strays.items()])
        log.warning("These rows have neither a title nor a picture, and are not read:%s", places)
    products = [product for product in products if product.name not in strays]
    if not products:
        raise InputError(f"{source} lists no products")
    role_of = {its.split("|")[0]: role for role, its in _READERS[name].COLUMNS.items()}
    roles = {role_of[new]: old for old, new in renamed.items() if new in role_of}
    is_old = name == "magento" and rows.header(source, magento.OF_VERSION_1)
    return Export(MAGENTO_1 if is_old else name, products, roles)


def _is_stray(product: Product) -> bool:
    """Such as a note under the table."""
    has_picture = product.pictures or any(variant.picture for variant in product.variants)
    return not product.attributes["title"] and not has_picture


def _renamed(platform: str, names: Sequence[str], chosen: Chosen) -> Renamed:
    reader = _READERS[platform]
    return columns.renamed(names, reader.COLUMNS, reader.READ, chosen)


def _recognised(
    source: Path, chosen: Chosen, asked: str | None, earlier: str
) -> tuple[str, Renamed]:
    """A table is a platform's if it has that one's own columns, or if it is said to be."""
    lines = rows.headers(source)
    marked = (
        (name, names)
        for name, reader in _READERS.items()
        for names in lines
        if rows.fits(names, (*reader.SIGNATURE, getattr(reader, "MARKS", "title")), {})
    )
    found, names = next(marked, (GENERAL, _likeliest(lines, chosen)))
    if found == GENERAL:
        if shoppers.are_named_in(names) and "image" not in {*chosen, *map(columns.role_of, names)}:
            raise InputError(f"{source} seems to list orders or customers; orders go with --orders")
        chosen = _by_content(source, names, chosen)
    if absent := [(x, name) for x, name in chosen.items() if not columns.named(names, name)]:
        role, name = absent[0]
        raise InputError(
            f"{source} has no column {name!r} for {role}. Name another, or forget it with "
            f"--column {role}= . Its columns are:{columns.samples(_sample(source, names), names)}"
        )
    is_woocommerce = found == GENERAL and _has_woocommerce_types(source, names, chosen)
    # A general table is any shop's. Another platform's is not, whatever else it may fit.
    said = [x for x in (asked, earlier) if x and found in (GENERAL, x)]
    for name in (*said, *["woocommerce"] * is_woocommerce, found):
        renamed = _renamed(name, names, chosen)
        if rows.fits(names, _READERS[name].SIGNATURE, renamed) and (name != GENERAL or not asked):
            return name, renamed
    raise InputError(_what_to_add(source, names, chosen, asked or GENERAL))


def _likeliest(lines: Sequence[list[str]], chosen: Chosen) -> list[str]:
    """The first line with the most names that are known or, with none, the most cells."""

    def weight(names: list[str]) -> tuple[int, int]:
        known = {columns.role_of(name) for name in names} - {""}
        known |= {role for role, name in chosen.items() if columns.named(names, name)}
        return len(known) * (len(names) > 1), len(names)

    widest = max(lines, key=len, default=[])
    best = max(lines, key=weight, default=[])
    return best if weight(best)[0] > 1 else widest


def _sample(source: Path, names: Sequence[str]) -> list[dict[str, str]]:
    signature = [rows.key(name) for name in names if rows.key(name)]
    if not signature:
        return []
    return [cells for _, cells in itertools.islice(rows.cells(source, signature), SAMPLED)]


def _by_content(source: Path, names: Sequence[str], chosen: Chosen) -> Chosen:
    """In any language, pictures are files, and WooCommerce's types are English."""
    sample = _sample(source, names)
    taken = {columns.named(names, name) for name in chosen.values()}
    filled = {x: [row[x] for row in sample if row.get(x)] for x in names if x and x not in taken}
    tests: dict[str, Callable[[str], object]] = {
        "image": _PICTURE.search,
        "type": _is_woocommerce_type,
    }
    found: dict[str, str] = {}
    for role in tests.keys() - chosen.keys() - set(map(columns.role_of, names)):
        fitting = [
            x for x, its in filled.items() if sum(map(bool, map(tests[role], its))) > len(its) / 2
        ]
        found |= {role: fitting[0]} if len(fitting) == 1 else {}
    return found | dict(chosen)


def _is_woocommerce_type(cell: str) -> bool:
    return cell.lower().partition(",")[0] in woocommerce.TYPES


def _has_woocommerce_types(source: Path, names: Sequence[str], chosen: Chosen) -> bool:
    renamed = _renamed("woocommerce", names, chosen)
    column = next((name for name in names if renamed.get(name, name) == "type"), "")
    cells = [row[column] for row in _sample(source, names) if row.get(column)]
    return sum(map(_is_woocommerce_type, cells)) > len(cells) / 2


def _what_to_add(source: Path, names: Sequence[str], chosen: Chosen, platform: str) -> str:
    if not (sample := _sample(source, names)):
        return f"{source} lists no products; {rows.described(source)}"
    reader = _READERS[platform]
    renamed = _renamed(platform, names, chosen)
    missing = [
        next(role for role, its in reader.COLUMNS.items() if its.split("|")[0] in either.split("|"))
        for either in reader.SIGNATURE
        if not rows.fits(names, [either], renamed)
    ]
    return (
        f"cannot tell which column of {source} is the {' or the '.join(missing)}. "
        f"Its columns, with a sample of each, are:{columns.samples(sample, names)}\n"
        f"Add {' '.join(f'--column {role}=NAME' for role in missing)}. "
        f"Name any of {_OPTIONAL} in the same way."
    )
