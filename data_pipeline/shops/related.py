"""Links between products: the owner's, which are learned from, and ours, which are not."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ..files import tables
from ..files.json_files import read_versioned, write_json
from . import google, magento, rows, woocommerce
from .folder import ImportState
from .lookup import ColourwayIndex
from .products import Product

SENT = ".sent-links.json"
SENT_VERSION = 1
_PRODUCT = ("sku", "product", "handle", "url_handle", "id")
_LINKED = ("linked_sku", "linked_skus", "related", "related_sku")
_OF_PLATFORMS = ("related_skus", "crosssell_skus", "cross_sells")
_WRITTEN = (woocommerce.LINKS, magento.LINK_COLUMNS[0], google.LINKS)  # The columns that get ours.

Pair = tuple[str, str]  # A product, and a name of its partner.


def beside(export: Path) -> Path | None:
    """A `related.csv` next to the export, unless it is a file for a platform."""
    path = tables.find(export.parent, "related")
    return path if path and rows.header(path, ("|".join(_PRODUCT), "|".join(_LINKED))) else None


def read(path: Path) -> list[list[str]]:
    """Pairs of names. A cell may list several, between commas, semicolons, bars or line ends."""
    linked = (*_LINKED, *_OF_PLATFORMS)
    return [
        [row.needed(*_PRODUCT), name]
        for row in rows.read(path, ("|".join(_PRODUCT), "|".join(linked)))
        for column in linked
        for name in rows.parts(row.cell(column), r"[,;|\r\n]")
    ]


def sent(catalogue: Path) -> dict[Pair, str]:
    """The links that we wrote for the platform, each with the last day on which we did."""
    if not (catalogue / SENT).exists():
        return {}
    links = read_versioned(catalogue / SENT, "an imported shop", SENT_VERSION)["links"]
    return {(product, name): day for product, its in links.items() for name, day in its.items()}


def record(catalogue: Path, pairs: Mapping[Pair, str]) -> None:
    """Replaces them."""
    links: dict[str, dict[str, str]] = {}
    for (product, name), day in sorted(pairs.items()):
        links.setdefault(product, {})[name] = day
    write_json(catalogue / SENT, {"format_version": SENT_VERSION, "links": links})


def owners(
    products: Sequence[Product], index: ColourwayIndex, state: ImportState, catalogue: Path
) -> tuple[list[list[str]], int]:
    """The links to learn from, and how many others are ours. `state` gets what a file must keep."""
    ours = sent(catalogue)
    returned: set[Pair] = set()

    def is_ours(product: str, name: str) -> bool:
        found = ours.keys() & {(product, name), (product, index.product(name))}
        returned.update(found)
        return bool(found)

    state.own_links = {}
    own_pairs = set()
    for product in products:
        for row, cells in product.link_cells.items():
            state.own_links[row] = dict(cells)
            for column in cells.keys() & _WRITTEN:
                named = {x: x.removeprefix(google.OURS) for x in cells[column]}
                kept = [x for x, name in named.items() if not is_ours(product.name, name)]
                state.own_links[row][column] = kept
                own_pairs |= {(product.name, index.product(named[x])) for x in kept}
    every = [[product.name, name] for product in products for name in product.links] + state.links
    links = [[first, name] for first, name in every if not is_ours(index.product(first), name)]
    state.own_pairs = sorted(map(list, own_pairs))
    state.returned = sorted(map(list, returned))
    return links, len(set(map(tuple, every))) - len(set(map(tuple, links)))
