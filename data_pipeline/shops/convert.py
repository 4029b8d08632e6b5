"""From a shop's export to a catalogue, or to today's version of an earlier one."""

import datetime
import os
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

from ..catalogue.reading import LEFT_OUT
from ..catalogue.variants import COLUMNS, DAILY, Variant, all_set, derived
from ..errors import InputError, listing
from . import (
    availability,
    baskets,
    folder,
    items,
    losses,
    numbers,
    outfits,
    platforms,
    sights,
)
from . import columns as column_names
from . import inventory as inventories
from . import related as related_tables
from .colourways import Colourway, collapse, some_of
from .lookup import ColourwayIndex

ENOUGH_OUTFITS = 300
_TOO_FEW = (
    f"few to learn from: below about {ENOUGH_OUTFITS}, a scorer that needs no training usually "
    "carries the answers"
)
_LEFT_OUT_COLUMNS = ("id", "title", "reason", "picture")
_FIRST = "id kind image product title colour type gender price currency stock size link".split()

# By id: an item's cells and its variants, as far as they are known before any picture is read.
Offered = dict[str, tuple[Mapping[str, str], Sequence[Variant]]]


def convert(
    platform: str | None,
    source: Path,
    out: Path,
    *,
    images: Path | None = None,
    orders: Path | None = None,
    related: Path | None = None,
    inventory: Path | None = None,
    columns: Mapping[str, str] | None = None,
    see: sights.See | None = None,
    checks: bool = True,
    picture_hosts: Collection[str] = (),
    confirm: bool = False,
    is_served: bool = False,
    early: Callable[[Offered], None] | None = None,
) -> str:
    """Writes or updates the catalogue in `out`. Returns a summary to print.

    Without a platform, the header tells. `columns` joins those that earlier imports were given,
    and a blank name forgets one. Without `checks`, `see` is asked only what words do not settle.
    `early` gets the stock and prices before any picture is sought, and may refuse them. A catalogue
    that `is_served` is not written without the stock that its shop counts.
    """
    if images and not images.is_dir():
        raise InputError(f"{images} is not a folder")
    last = folder.last_state(out)
    chosen = {
        role: x for role, x in (last.columns | column_names.tidied(columns or {})).items() if x
    }
    platform, products, roles = platforms.read(platform, source, chosen, folder.platform_of(out))
    notes = [f"Columns: {', '.join(f'{role}={x!r}' for role, x in roles.items())}."] * bool(roles)
    is_live = is_served or bool(losses.on_sale({x: last.imported[x] for x in last.shown}))
    notes += inventories.apply(products, source, inventory, is_live)
    colourways, unread = collapse(products, datetime.date.today(), last.former)
    notes += unread
    notes += _unnamed(colourways) if platform == platforms.GENERAL else []
    links = None
    if related := related or related_tables.beside(source):
        links = related_tables.read(related)
        notes.append(f"Links are read from {related}.")

    with folder.opened(out, platform) as state:
        own_rows = state.note_corrections(out)
        state.columns = chosen
        index = ColourwayIndex(colourways, state.former)
        own_outfits = state.own_outfits(out)
        last_images = [(out / state.images).resolve()] * bool(state.images)
        images = images or next(filter(Path.is_dir, [*last_images, source.parent / "images"]), None)
        state.images = os.path.relpath(images.resolve(), out.resolve()) if images else ""
        if (orders is None and state.baskets) or (links is None and state.links):
            notes.append("Orders and links that an earlier import read are kept.")
        state.links = state.links if links is None else links
        state.expire(colourways)
        items.leave_out(colourways, state)
        offered: Offered = {name: (row, ()) for name, row in own_rows.items()}
        offered |= {x.id: _offered(x, state) for x in colourways if not x.left_out}
        if not confirm:
            shown = set(state.shown) - set(state.removed)
            before = {x: state.imported[x] | state.corrections.get(x, {}) for x in shown}
            losses.check(before, {name: cells for name, (cells, _) in offered.items()}, source)
        if early:
            early(offered)
        if orders:
            state.baskets, said = baskets.with_orders(
                state.baskets, orders, chosen, platform, index
            )
            notes += said

        places = items.complete(colourways, out, images, state, see, checks, picture_hosts)
        left_out = [item for item in colourways if item.left_out]
        if len(left_out) == len(colourways):
            reasons = [f"{item.id} ({item.picture}): {item.left_out}" for item in left_out]
            raise InputError(f"every item of {source} is left out:{listing(reasons)}")
        rows = state.corrected(colourways)
        sizes = [(name, *variant) for name in sorted(rows) for variant in offered[name][1]]
        rows |= {name: row for name, row in own_rows.items() if name not in state.imported}
        state.waiting = [row for row in own_outfits if row[1] not in rows]
        owners, ours = related_tables.owners(products, index, state, out)
        notes += [f"{ours:,} links are our own answers, and are not learned from."] * bool(ours)
        members = _outfit_rows(rows, own_outfits, owners, index, state, notes)
        listed = [(x.id, x.cells["title"], x.left_out, x.picture) for x in left_out]
        written: dict[str, folder.Table] = {
            "items.csv": _item_table(rows),
            "variants.csv": (COLUMNS, sizes),
            "outfits.csv": (("outfit", "item", "date"), members),
            "purchases.csv": (baskets.PURCHASE_COLUMNS, baskets.purchases(state.baskets)),
            LEFT_OUT: (_LEFT_OUT_COLUMNS, listed),
        }
        folder.commit(out, written, state)

    names = {row.get("product") or name for name, row in rows.items()}
    origin = "a table" if platform == platforms.GENERAL else platform
    lines = [
        f"{out}: {len(rows):,} items of {len(names):,} products, from {origin}.",
        f"Kinds: {_counted(Counter(row['kind'] for row in rows.values()))}.",
        f"Pictures: {_counted(places) or 'your own'}.",
    ]
    return "\n".join(lines + _to_check(colourways, state, out) + notes)


def _unnamed(colourways: Sequence[Colourway]) -> list[str]:
    """A table of the shop's own may have these under a name that is not known."""
    effects = {"price": "", "stock": ", so all is on sale"}
    return [
        f"No {role} was found{effect}. If a column has it, add --column {role}=NAME."
        for role, effect in effects.items()
        if not any(item.cells[role] for item in colourways)
    ]


def _offered(item: Colourway, state: folder.ImportState) -> tuple[dict, tuple[Variant, ...]]:
    """With any price or stock that the owner typed into items.csv."""
    variants = item.variants
    typed = {x: cell for x, cell in state.corrections.get(item.id, {}).items() if x in DAILY}
    for column, cell in typed.items():
        if column == "price":
            try:
                amount = numbers.Prices([cell]).amount(cell)
            except InputError as error:
                raise InputError(f"items.csv, {item.id!r}: {error}") from error
            cell = "" if amount is None else numbers.plain(amount)
        variants = all_set(
            variants, column, availability.plain(cell) if column == "stock" else cell
        )
    return derived(variants) | typed, variants


def _outfit_rows(
    rows: outfits.RowsById,
    own: list[list[str]],
    links: list[list[str]],
    index: ColourwayIndex,
    state: folder.ImportState,
    notes: list[str],
) -> list[tuple[str, str, str]]:
    """The rows of outfits.csv. What each source gave goes to `notes`."""
    bought = outfits.from_baskets((basket.items for basket in state.baskets.values()), rows)
    linked = outfits.from_links(links, index, rows, set(bought[0].values()))
    members = {(name, item) for name, item in own if item in rows}
    for source, (found, skipped) in {"Orders": bought, "Links": linked}.items():
        members |= {(name, item) for name, its in found.items() for item in its}
        if found or skipped:
            rest = f"; skipped: {_counted(skipped)}" * bool(skipped)
            notes.append(
                f"{source}: {outfits.independent(found):,} give outfits, "
                f"{len(found):,} counting each choice of items or colours{rest}."
            )
    total = outfits.independent(name for name, _ in members)
    verdict = "enough to learn from" if total >= ENOUGH_OUTFITS else _TOO_FEW
    notes.append(f"Outfits: {total:,}. That is {verdict}.")
    days = outfits.days_of(state.baskets.values())
    return sorted((name, item, days.get(name.partition("#")[0], "")) for name, item in members)


def _to_check(colourways: Sequence[Colourway], state: folder.ImportState, out: Path) -> list[str]:
    """The summary's lines on items that the user may want to look at."""
    shared = sum(item.shares_picture and not item.left_out for item in colourways)
    corrected = sum(bool(state.corrections.get(name)) for name in state.shown)
    shown = [item.cells for item in colourways if not item.left_out]
    counts = {
        "Kinds chosen by the picture": sum(x.get("kind_from") == "picture" for x in shown),
        "Doubtful kinds, which a run's report shows": sum(
            sights.doubt(x) is not None for x in shown
        ),
        "Colourways without a picture of their own, which show their product's": shared,
        "Items that keep corrections made by hand": corrected,
    }
    lines = [f"{what}: {count:,}." for what, count in counts.items() if count]
    if reasons := Counter(item.left_out.partition(":")[0] for item in colourways if item.left_out):
        lines.append(f"Left out: {_counted(reasons)}; see {out / LEFT_OUT}.")
    if misfiled := [item.id for item in colourways if item.left_out.startswith(items.MISFILED)]:
        lines.append(f"Their pictures contradict their words: {some_of(misfiled)}.")
    return lines


def _item_table(rows: outfits.RowsById) -> folder.Table:
    used = {column for row in rows.values() for column, cell in row.items() if cell}
    columns = [column for column in _FIRST if column in used] + sorted(used - set(_FIRST))
    return columns, [[rows[name].get(column, "") for column in columns] for name in sorted(rows)]


def _counted(counts: Mapping[str, int]) -> str:
    ordered = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    return ", ".join(f"{count:,} {name}" for name, count in ordered if count)
