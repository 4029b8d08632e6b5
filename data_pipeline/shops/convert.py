"""From a shop's export to a catalogue, or to today's version of an earlier one."""

import datetime
import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from ..catalogue.reading import LEFT_OUT
from ..errors import InputError, listing
from ..files import tables
from . import folder, items, outfits, platforms
from . import related as related_tables
from .colourways import collapse
from .orders import read_baskets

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
    see: items.See | None = None,
) -> str:
    """Writes or updates the catalogue in `out`. Returns a summary to print.

    Without a platform, the header tells. `see` is asked only where words do not settle a kind.
    """
    if images and not images.is_dir():
        raise InputError(f"{images} is not a folder")
    platform, products = platforms.read(platform, source)
    colourways = collapse(products, datetime.date.today())
    index = outfits.ColourwayIndex(colourways)
    notes: list[str] = []
    baskets = read_baskets(orders, platform, index, notes) if orders else None
    links = None
    if related := related or related_tables.beside(source):
        links = related_tables.read(related)
        notes.append(f"Links are read from {related}.")

    with folder.opened(out, platform) as state:
        own_rows = state.note_corrections(out)
        own_outfits = state.own_outfits(out)
        last_images = [(out / state.images).resolve()] * bool(state.images)
        images = images or next(filter(Path.is_dir, [*last_images, source.parent / "images"]), None)
        located, seen = items.complete(colourways, out, images, state, see)
        shown = [item for item in colourways if not item.left_out]
        left_out = [
            (x.id, x.cells["title"], x.left_out, x.picture) for x in colourways if x.left_out
        ]
        if not shown:
            reasons = [f"{name} ({picture}): {why}" for name, _, why, picture in left_out]
            raise InputError(f"every item of {source} is left out:{listing(reasons)}")
        imported = {item.id: {c: x for c, x in item.cells.items() if x} for item in colourways}
        rows = {name: row for name, row in own_rows.items() if name not in imported}
        rows |= state.corrected(imported, [item.id for item in shown])

        if (baskets is None and state.baskets) or (links is None and state.links):
            notes.append("Orders and links that an earlier import read are kept.")
        state.baskets = state.baskets if baskets is None else baskets
        state.links = state.links if links is None else links
        state.images = os.path.relpath(images.resolve(), out.resolve()) if images else ""
        state.waiting = [row for row in own_outfits if row[1] not in rows]
        exported = [[product.name, name] for product in products for name in product.links]
        bought = outfits.from_baskets(state.baskets, rows)
        linked = outfits.from_links(exported + state.links, index, rows, set(bought[0].values()))
        members = {(name, item) for name, item in own_outfits if item in rows}
        members |= {(name, item) for name, its in (bought[0] | linked[0]).items() for item in its}

        inert = [list(map(tables.inert, row)) for row in left_out]
        written: dict[str, folder.Table] = {
            "items.csv": _item_table(rows),
            "outfits.csv": (("outfit", "item"), sorted(members)),
            LEFT_OUT: (("id", "title", "reason", "picture"), inert),
        }
        folder.commit(out, written, state)

    names = {row.get("product") or name for name, row in rows.items()}
    counts = {
        "Kinds chosen by the picture": seen,
        "Colourways without a picture of their own, which show their product's": sum(
            item.shares_picture for item in shown
        ),
        "Items that keep corrections made by hand": sum(
            bool(state.corrections.get(item.id)) for item in shown
        ),
    }
    causes = _counted(Counter(why.partition(":")[0] for _, _, why, _ in left_out))
    lines = [
        f"{out}: {len(rows):,} items of {len(names):,} products, from {platform}.",
        f"Kinds: {_counted(Counter(row['kind'] for row in rows.values()))}.",
        f"Pictures: {_counted(located.counts) or 'your own'}.",
        *(f"{what}: {count:,}." for what, count in counts.items() if count),
        causes and f"Left out: {causes}; see {out / LEFT_OUT}.",
        *notes,
        _yield_of("Orders", bought),
        _yield_of("Links", linked),
        _verdict(outfits.independent(name for name, _ in members)),
    ]
    return "\n".join(filter(None, lines))


def _item_table(rows: outfits.RowsById) -> folder.Table:
    used = {column for row in rows.values() for column, cell in row.items() if cell}
    columns = [column for column in _FIRST if column in used] + sorted(used - set(_FIRST))
    return columns, [[rows[name].get(column, "") for column in columns] for name in sorted(rows)]


def _counted(counts: Mapping[str, int]) -> str:
    ordered = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    return ", ".join(f"{count:,} {name}" for name, count in ordered if count)


def _yield_of(source: str, found: outfits.Found) -> str:
    names, skipped = found
    line = f"{source}: {outfits.independent(names):,} give outfits, {len(names):,} counting each "
    line += "choice of items or colours" + f"; skipped: {_counted(skipped)}" * bool(skipped)
    return f"{line}." if names or skipped else ""


def _verdict(count: int) -> str:
    if count >= ENOUGH_OUTFITS:
        return f"Outfits: {count:,}. That is enough to learn from."
    return (
        f"Outfits: {count:,}. That is few to learn from: below about {ENOUGH_OUTFITS}, a scorer "
        "that needs no training usually carries the answers."
    )
