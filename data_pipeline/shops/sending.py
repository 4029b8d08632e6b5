"""The file that sets each product's partners on its platform, and changes nothing else.

A platform replaces a whole list, so the file repeats the owner's links from the last export. Ours
are recorded, so that the next import can tell them from the owner's.
"""

import datetime
import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..catalogue.items import values_in
from ..errors import InputError, listing
from ..files import tables
from ..files.folders import replacing
from . import folder, google, magento, platforms, related, woocommerce
from .folder import ImportState

MOST_FOR_GOOGLE = 30
DAYS_TO_LOAD = 30  # A link that no export has shown by then was never loaded, and is forgotten.
_INSTEAD = "Show looks with the product-page tag, or export without --platform"
_WITHDRAWN = {
    "shopify": "Shopify's product import also sets titles, and can publish a draft or bring back a "
    f"deleted product. {_INSTEAD} and set complementary products by the API's metafieldsSet",
    platforms.MAGENTO_1: "Magento 1's import either adds links for ever, or erases the owner's. "
    f"{_INSTEAD} and set them with its API's catalog_product_link",
    platforms.GENERAL: f"this shop's export is from no platform whose import is known. {_INSTEAD}",
}
_CLEAR = "__EMPTY__VALUE__"  # Magento's.

log = logging.getLogger("jaxnor")


class Partner(NamedTuple):
    """A product, and the SKUs on sale of its colourway that was chosen."""

    product: str
    skus: Sequence[str] = ()


Partners = Mapping[str, Sequence[Partner]]  # By product, best first.
Rows = Iterator[Sequence[str]]  # The header, and then the rows.


def check(platform: str, catalogue: Path | None) -> Path:
    """Returns the catalogue if a file can be written for this platform."""
    if platform not in (*_TABLES, *_WITHDRAWN):
        raise InputError(f"the platform {platform!r} is not one of {', '.join(_TABLES)}")
    if not (catalogue and (own := folder.platform_of(catalogue))):
        raise InputError(
            "a platform's file must keep the owner's links, which are known only to the catalogue "
            "that `jaxnor shop` or `jaxnor import` made of an export. Keep that beside the run, "
            "under its name with -catalogue added"
        )
    if own.removesuffix("1") != platform.removesuffix("1") and own != platforms.GENERAL:
        raise InputError(f"{catalogue} is from {own}, so {platform} would not know its products")
    if reason := _WITHDRAWN.get(own) or _WITHDRAWN.get(platform):
        raise InputError(f"no file is written, as {reason}")
    return catalogue


def write(platform: str, path: Path, catalogue: Path, partners: Partners) -> int:
    """Returns the number of our links in it."""
    with folder.opened(check(platform, catalogue), platform) as state:
        if state.own_links is None:
            raise InputError(f"import the shop's export into {catalogue} again, to read its links")
        today = datetime.date.today()
        oldest = (today - datetime.timedelta(DAYS_TO_LOAD)).isoformat()
        returned = set(map(tuple, state.returned))
        sent = {
            x: day for x, day in related.sent(catalogue).items() if day >= oldest or x in returned
        }
        file = _File(state, partners, list(sent))
        header, *table = _TABLES[platform](file)
        related.record(catalogue, sent | dict.fromkeys(file.written, today.isoformat()))
        with replacing(path) as scratch:
            tables.write(scratch, header, table, guard=False)
    if file.left_out:
        names = listing([ascii(name[:80]) for name in sorted(file.left_out)])
        log.warning(
            "These are left out, as a spreadsheet or %s would misread them:%s", platform, names
        )
    return file.count


class _File:
    """What one file is made from, and what went into it."""

    def __init__(
        self, state: ImportState, partners: Partners, sent: Sequence[related.Pair]
    ) -> None:
        self.own = state.own_links or {}
        self.cells = {row["product"]: row for row in state.imported.values() if "product" in row}
        self.earlier: dict[str, set[str]] = {}
        for product, partner in sent:
            self.earlier.setdefault(product, set()).add(partner)
        self.written: set[related.Pair] = set()
        self.left_out: set[str] = set()
        self.count = 0
        self._partners = partners
        self._owners = set(map(tuple, state.own_pairs))

    def products(self) -> list[str]:
        """Those of the last export that get links, or may have some to lose."""
        return sorted((self._partners.keys() | self.earlier.keys()) & self.cells.keys())

    def is_safe(self, *names: str, without: str = "") -> bool:
        """A formula cannot be guarded, as a platform would take the apostrophe for part of it."""
        unsafe = {x for x in names if tables.inert(x) != x or set(without).intersection(x)}
        self.left_out |= unsafe
        return not unsafe

    def ours(
        self, product: str, name: Callable[[Partner], str], most: int | None = None
    ) -> list[str]:
        """The names of the partners that the owner has not linked. A blank name leaves one out."""
        new = (
            x for x in self._partners.get(product, ()) if (product, x.product) not in self._owners
        )
        named = [(x, text) for x in new if x.product in self.cells and (text := name(x))][:most]
        self.written |= {(product, text) for x, its in named for text in (x.product, its)}
        self.count += len(named)
        return [text for _, text in named]


def _woocommerce(file: _File) -> Rows:
    """A blank cell would erase a SKU, and an unknown SKU would make a product. So ids are used."""
    if not file.own:
        raise InputError(
            "the export has no Cross-sells column, so the owner's would be erased. Import one that "
            "has it, and name it with --column related=NAME if need be"
        )
    numbers = {name: cells["id"][0] for name, cells in file.own.items()}
    by_id = all(numbers.values())

    def link(partner: Partner) -> str:
        if by_id:
            return f"id:{numbers[partner.product]}"
        return partner.product * file.is_safe(partner.product)

    yield "ID" if by_id else "SKU", "Cross-sells"
    for product in file.products():
        own = file.own[product][woocommerce.LINKS]
        name = numbers[product] if by_id else product
        if (by_id or name != f"id:{numbers[product]}") and file.is_safe(name, *own[:1]):
            ours = file.ours(product, link)
            if ours or product in file.earlier:
                yield name, ", ".join(x.replace(",", "\\,") for x in (*own, *ours))


def _magento(file: _File) -> Rows:
    """Add/Update only adds links, so a row clears the list first if one of ours has to go.

    Some versions then clear the cross-sells and up-sells too, so the next row repeats those.
    """
    yield "sku", "related_skus", "related_position", "crosssell_skus", "upsell_skus"
    for sku in file.products():
        own = file.own[sku]
        related_skus, crosssells, upsells = (own.get(x, []) for x in magento.LINK_COLUMNS)
        if not file.is_safe(sku, *related_skus[:1], *crosssells[:1], *upsells[:1]):
            continue
        ours = file.ours(sku, lambda x: x.product * file.is_safe(x.product, without=","))
        listed = [*related_skus, *ours]
        row = sku, ",".join(listed), ",".join(str(n + 1) for n in range(len(listed)))
        if file.earlier.get(sku, set()) <= set(listed):
            yield from [(*row, "", "")] * bool(ours)
        elif len(own) < len(magento.LINK_COLUMNS):
            raise InputError(
                f"links that were sent earlier must go, and the export lacks some of the columns "
                f"{', '.join(magento.LINK_COLUMNS)}, so the owner's would go too. Import one that "
                f"has them. If no earlier file was loaded, delete the catalogue's {related.SENT}"
            )
        else:
            yield sku, _CLEAR, "", "", ""
            yield *row, ",".join(crosssells), ",".join(upsells)


def _google(file: _File) -> Rows:
    """A supplemental data source, which names variants. It takes the place of the one before."""

    def link(partner: Partner) -> str:
        """Google asks for plain ids, and these marks would end one."""
        skus = sorted(partner.skus, key=lambda sku: not re.fullmatch(r"[\w-]+", sku))
        return next((sku for sku in skus if file.is_safe(sku, without=',:"\\')), "")

    yield "id", google.LINKS
    for product in file.products():
        variants = [
            x for x in values_in(file.cells[product].get("feed_ids", "")) if file.is_safe(x)
        ]
        own = {name: file.own.get(name, {}).get(google.LINKS, []) for name in variants}
        room = max(0, MOST_FOR_GOOGLE - max(map(len, own.values()), default=MOST_FOR_GOOGLE))
        ours = [google.OURS + sku for sku in file.ours(product, link, room)]
        for name in variants if ours else ():
            if file.is_safe(*own[name][:1]):
                yield name, ",".join([*own[name], *ours])


_TABLES: dict[str, Callable[[_File], Rows]] = {
    "woocommerce": _woocommerce,
    "magento": _magento,
    "google": _google,
}
