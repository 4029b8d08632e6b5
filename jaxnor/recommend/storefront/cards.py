"""An item as a shopper sees it, with nothing that the shop keeps to itself."""

import contextlib
import dataclasses
import re
import urllib.parse
from collections.abc import Mapping

from jaxnor.data_pipeline.catalogue.items import values_in
from jaxnor.data_pipeline.catalogue.variants import Variant
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.shops.availability import is_sold_out
from jaxnor.recommend.stylist.traits import label
from jaxnor.storage.index import Index
from jaxnor.storage.rulebook import Rulebook

PICTURE_SIDE = 800  # Of our copy, for a shop whose pictures are files.
PICTURES = "pictures"
_WEB = re.compile(r"(?i)https?://[^\s/\\]\S*")
_PATH = re.compile(r"/(?![/\\])[^\s\\]*")
_LETTERED = re.compile(r"(\d)?(x*)([sml])")
_IN_WORDS = {"small": "s", "medium": "m", "large": "l", "extra": "x"}


@dataclasses.dataclass(frozen=True)
class Size:
    """One that is in stock. An item that comes in no sizes has one, with a blank name."""

    sku: str
    size: str
    price: str


@dataclasses.dataclass(frozen=True)
class Card:
    """What is not known is blank. It is not `available` if it is sold out or has left the shop."""

    id: str
    kind: str
    available: bool
    product: str
    title: str
    colour: str
    link: str  # A web address, or a path on the shop's own site.
    pictures: list[str]  # To be tried in turn: the shop's own address, and then our copy's path.
    price: str
    currency: str
    sizes: list[Size]


def card(index: Index, number: int, book: Rulebook, *, is_listed: bool = True) -> Card:
    """`book` has the address and the currency, for an export that lacks them."""
    cells = index.attributes_of(number)
    kind = index.kinds[number]
    available = is_listed and not is_sold_out(cells.get("stock", ""))
    variants = index.variants_of(number) or [
        Variant(sku) for sku in values_in(cells.get("skus", "")) or [index.ids[number]]
    ]
    price = cells.get("price", "")
    # The owner's correction of a price shows in the item's, and is meant for all of its sizes.
    is_corrected = price not in {variant.price for variant in variants}
    sizes = [
        Size(x.sku, x.size, price if is_corrected else x.price or price)
        for x in variants
        if available and x.is_available
    ]
    address = cells.get("image_link", "").replace(" ", "%20")
    own = [_of_width(address)] if _WEB.fullmatch(address) else []
    return Card(
        id=index.ids[number],
        kind=kind,
        available=available,
        product=cells.get("product", ""),
        title=cells.get("title") or _described(kind, cells),
        colour=label(cells, "colour").replace("|", " and "),
        link=_link(cells.get("link", ""), book.address),
        pictures=[*own, f"{PICTURES}/{index.hash(number)}.jpg"],
        price=price,
        currency=cells.get("currency", "").upper() or book.currency,
        sizes=sorted(sizes, key=lambda size: _size_order(size.size)),
    )


def picture(index: Index, number: int) -> bytes:
    """A JPEG of the shop's own file, or the thumbnail if that file is gone or has changed."""
    with contextlib.suppress(InputError, OSError):
        path = index.picture_file(number)
        content = pictures.read_bytes(path) if path else b""
        if content and pictures.content_hash(content) == index.hash(number):
            decoded = pictures.decode(content, least_side=PICTURE_SIDE)
            return pictures.thumbnail(decoded, PICTURE_SIDE)
    return index.thumbnail(number)


def _described(kind: str, cells: Mapping[str, str]) -> str:
    pattern = label(cells, "pattern")
    words = [label(cells, "colour"), pattern * (pattern not in ("plain", "solid"))]
    name = " ".join(filter(None, [*words, cells.get("type") or kind]))
    return name.replace("|", " and ").capitalize()


def _link(link: str, address: str) -> str:
    """It is a shop's text, so nothing but a web address or a path is passed on."""
    link = link.replace(" ", "%20")
    if _PATH.fullmatch(link):
        return address.rstrip("/") + link
    return link if _WEB.fullmatch(link) else ""


def _of_width(address: str) -> str:
    """Shopify's exports name the largest picture, and its servers make a smaller one if asked."""
    if not address.startswith("https://cdn.shopify.com/") or "width=" in address:
        return address
    return f"{address}{'&' if urllib.parse.urlsplit(address).query else '?'}width={PICTURE_SIDE}"


def _size_order(size: str) -> tuple:
    """XS before S, and 8 before 10."""
    words = re.findall(r"[^\W\d_]+|\d+", size.lower().partition("/")[0])
    if lettered := _LETTERED.fullmatch("".join(_IN_WORDS.get(word, word) for word in words)):
        count, extras, letter = lettered.groups()
        return 0, [(1 + int(count or len(extras))) * ("sml".index(letter) - 1)], size
    numbers = re.findall(r"[0-9]{1,9}(?:\.[0-9]+)?", size.replace(",", "."))
    return 1, list(map(float, numbers)), size
