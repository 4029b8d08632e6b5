"""From a shop's export to a catalogue, or to today's version of an earlier one."""

import datetime
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..catalogue.reading import LEFT_OUT
from ..errors import InputError, listing
from ..files import tables
from . import corrections, folder, items, outfits, platforms
from . import orders as order_tables
from . import related as related_tables
from .colourways import Colourway, collapse
from .folder import Cells, Memory
from .items import See
from .locating import Located

ENOUGH_OUTFITS = 300
_FIRST = "id kind image product title colour type gender price stock link".split()


def convert(
    platform: str | None,
    source: Path,
    out: Path,
    *,
    images: Path | None = None,
    orders: Path | None = None,
    related: Path | None = None,
    see: See | None = None,
) -> str:
    """Writes or updates the catalogue in `out`. Returns a summary to print.

    Without a platform, the header tells. `see` is asked only where words do not settle a kind.
    """
    if images and not images.is_dir():
        raise InputError(f"{images} is not a folder")
    platform, products = platforms.read(platform, source)
    colourways = collapse(products, datetime.date.today())
    finder = outfits.Finder(colourways)
    baskets, notes = _baskets(orders, platform, finder) if orders else (None, [])
    related = related or related_tables.beside(source)
    links = related_tables.read(related) if related else None
    notes += [f"Links are read from {related}."] * bool(related)
    with folder.opened(out, platform) as memory:
        own_rows = corrections.note(out, memory)
        own_outfits = corrections.own_outfits(out, memory)
        images = images or _images(source, out, memory)
        located, seen = items.complete(colourways, out, images, memory, see)
        rows = _corrected(colourways, own_rows, memory)
        left_out = [item for item in colourways if item.left_out]
        if not memory.shown:
            reasons = [f"{item.id} ({item.picture}): {item.left_out}" for item in left_out]
            raise InputError(f"every item of {source} is left out:{listing(reasons)}")
        if (baskets is None and memory.baskets) or (links is None and memory.links):
            notes.append("Orders and links that an earlier import read are kept.")
        memory.baskets = memory.baskets if baskets is None else baskets
        memory.links = memory.links if links is None else links
        memory.images = os.path.relpath(images.resolve(), out.resolve()) if images else ""
        exported = [[product.name, name] for product in products for name in product.links]
        members, counts = _outfits(rows, exported, finder, own_outfits, memory)
        written: dict[str, folder.Table] = {
            "items.csv": _item_table(rows),
            "outfits.csv": (("outfit", "item"), members),
            LEFT_OUT: (("id", "title", "reason", "picture"), [_listed(x) for x in left_out]),
        }
        folder.commit(out, written, memory)
    return "\n".join(
        _contents(out, platform, rows)
        + _sources(colourways, images, located, seen, memory)
        + _omissions(left_out, out)
        + notes
        + counts
    )


def _images(source: Path, out: Path, memory: Memory) -> Path | None:
    """The last import's folder of pictures, or else `images` beside the export."""
    places = [(out / memory.images).resolve()] * bool(memory.images) + [source.parent / "images"]
    return next((place for place in places if place.is_dir()), None)


def _baskets(
    path: Path, platform: str, finder: outfits.Finder
) -> tuple[list[list[str]], list[str]]:
    orders, undone = order_tables.read(path, platform)
    found = {line: finder.one(line) for lines in orders for line in lines}
    notes = [f"{path}: {len(orders) + undone:,} orders, of which {undone:,} cancelled or refunded."]
    if unknown := sorted(line[0] for line, name in found.items() if name is None):
        notes.append(
            f"{len(unknown):,} of their {len(found):,} SKUs name no single colourway, "
            f"such as {unknown[0][:80]!r}."
        )
    baskets = (sorted({name for line in lines if (name := found[line])}) for lines in orders)
    return sorted(basket for basket in baskets if len(basket) > 1), notes


def _corrected(
    colourways: Sequence[Colourway], own_rows: dict[str, Cells], memory: Memory
) -> dict[str, Cells]:
    """The rows of items.csv. The memory takes note of them."""
    imported = {item.id: {c: x for c, x in item.cells.items() if x} for item in colourways}
    corrections.expire(memory, imported)
    memory.imported, memory.shown = imported, [item.id for item in colourways if not item.left_out]
    return {name: row for name, row in own_rows.items() if name not in imported} | {
        name: imported[name] | memory.corrections.get(name, {}) | {"id": name}
        for name in memory.shown
    }


def _outfits(
    rows: outfits.Items,
    links: list[list[str]],
    finder: outfits.Finder,
    own: list[list[str]],
    memory: Memory,
) -> tuple[list[tuple[str, str]], list[str]]:
    """The rows of outfits.csv, and the summary's lines about them."""
    bought = outfits.from_baskets(memory.baskets, rows)
    linked = outfits.from_links(links + memory.links, finder, rows, set(bought[0].values()))
    sources = {"Orders": bought, "Links": linked}
    memory.waiting = [row for row in own if row[1] not in rows]
    members = {(name, item) for name, item in own if item in rows}
    lines = []
    for source, (found, skipped) in sources.items():
        members |= {(name, item) for name, its in found.items() for item in its}
        if found or skipped:
            lines.append(
                f"{source}: {outfits.independent(found):,} give outfits, "
                f"{len(found):,} counting each choice of items or colours"
                + f"; skipped: {_counted(skipped)}" * bool(skipped)
                + "."
            )
    total = outfits.independent(name for name, _ in members)
    verdict = (
        "enough to learn from"
        if total >= ENOUGH_OUTFITS
        else f"few to learn from: below about {ENOUGH_OUTFITS}, a scorer that needs no training "
        "usually carries the answers"
    )
    return sorted(members), [*lines, f"Outfits: {total:,}. That is {verdict}."]


def _item_table(rows: Mapping[str, Cells]) -> folder.Table:
    used = {column for row in rows.values() for column, cell in row.items() if cell}
    columns = [column for column in _FIRST if column in used] + sorted(used - set(_FIRST))
    return columns, [[rows[name].get(column, "") for column in columns] for name in sorted(rows)]


def _listed(item: Colourway) -> list[str]:
    return [tables.inert(x) for x in (item.id, item.cells["title"], item.left_out, item.picture)]


def _counted(counts: Counter[str]) -> str:
    ordered = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    return ", ".join(f"{count:,} {name}" for name, count in ordered if count)


def _contents(out: Path, platform: str, rows: Mapping[str, Cells]) -> list[str]:
    products = {row.get("product") or name for name, row in rows.items()}
    return [
        f"{out}: {len(rows):,} items of {len(products):,} products, from {platform}.",
        f"Kinds: {_counted(Counter(row['kind'] for row in rows.values()))}.",
    ]


def _sources(
    colourways: Sequence[Colourway],
    images: Path | None,
    located: Located,
    seen: int,
    memory: Memory,
) -> list[str]:
    places = {
        f"in {images}": located.local,
        "fetched": located.fetched,
        "fetched earlier": located.kept,
    }
    counts = {
        "Kinds chosen by the picture": seen,
        "Colourways without a picture of their own, which show their product's": sum(
            item.shares_picture and not item.left_out for item in colourways
        ),
        "Items that keep corrections made by hand": sum(
            bool(memory.corrections.get(name)) for name in memory.shown
        ),
    }
    lines = [f"{what}: {count:,}." for what, count in counts.items() if count]
    return [f"Pictures: {_counted(Counter(places)) or 'your own'}.", *lines]


def _omissions(left_out: Sequence[Colourway], out: Path) -> list[str]:
    reasons = Counter(item.left_out.partition(":")[0] for item in left_out)
    return [f"Left out: {_counted(reasons)}; see {out / LEFT_OUT}."] * bool(left_out)
