"""Whole outfits and their questions: what is left of them without the missing pictures."""

import collections
from collections.abc import Collection
from pathlib import Path

from ..catalogue.kinds import shown_order
from ..catalogue.outfits import MOST_ITEMS
from ..catalogue.rows import SPLITS
from ..errors import InputError
from ..files import tables
from .gathered import OWN_SPLIT, Blank, Gathered, Key, Outfit


def keep(found: Gathered, present: Collection[Key]) -> None:
    """Leaves out what cannot be used, and says so in `found.notes`."""
    if not _has_training_split(found):
        unused = " The published questions are not used." * bool(found.fakes or found.blanks)
        found.notes.append(OWN_SPLIT + unused)
        found.outfits = {name: Outfit("", x.items) for name, x in found.outfits.items()}
        found.fakes, found.blanks = {}, []
    asked = {x.split for x in found.fakes.values()} | {x.split for x in found.blanks}
    before = _counts(found)
    _keep_outfits(found, present, asked)
    found.fakes = {
        name: fake
        for name, fake in found.fakes.items()
        if len(fake.items) > 1 and all(item in present for item in fake.items)
    }
    _keep_blanks(found, present)
    after = _counts(found)
    for split in (split for split in SPLITS if split in asked):
        kept = (f"{after[key]:,} of {n:,} {key[1]}" for key, n in before.items() if key[0] == split)
        found.notes.append(f"Published {split} questions kept: {', '.join(kept)}")


def _has_training_split(found: Gathered) -> bool:
    return any(outfit.split == "train" for outfit in found.outfits.values())


def _counts(found: Gathered) -> collections.Counter[tuple[str, str]]:
    return collections.Counter(
        [(x.split, "true outfits") for x in found.outfits.values()]
        + [(x.split, "false outfits") for x in found.fakes.values()]
        + [(x.split, "blanks") for x in found.blanks]
    )


def _keep_outfits(found: Gathered, present: Collection[Key], asked: Collection[str]) -> None:
    """An outfit loses its pictureless items, unless it is a question: that would be another one."""
    kept, small = {}, 0
    for name, (split, items) in found.outfits.items():
        if len(items) > MOST_ITEMS:
            raise InputError(f"the outfit {name!r} passes the limit of {MOST_ITEMS} items")
        seen = frozenset(item for item in items if item in present)
        if split in asked and seen != items:
            continue
        if len(seen) > 1:
            kept[name] = Outfit(split, seen)
        else:
            small += 1
    found.outfits = kept
    if small:
        found.notes.append(f"{small:,} outfits have fewer than two pictures and are left out")


def _keep_blanks(found: Gathered, present: Collection[Key]) -> None:
    kept: dict[tuple[str, Key], Blank] = {}  # blanks.csv has one question for an outfit's item.
    for blank in found.blanks:
        seen = blank.outfit in found.outfits and all(item in present for item in blank.wrong)
        if seen and blank.missing and blank.wrong:
            kept.setdefault((blank.outfit, blank.missing), blank)
    found.blanks = list(kept.values())


def write(found: Gathered, folder: Path) -> str:
    """Writes every table but `items.csv`, with items in the order of their ids. Returns counts."""
    width = 3 if _has_training_split(found) else 2
    outfits = (
        (name, item, split)[:width]
        for name, (split, items) in found.outfits.items()
        for item in _ids(items)
    )
    tables.write(folder / "outfits.csv", ("outfit", "item", "split")[:width], outfits)
    if found.fakes:
        fakes = ((x.split, name, item) for name, x in found.fakes.items() for item in _ids(x.items))
        tables.write(folder / "fakes.csv", ("split", "outfit", "item"), fakes)
    if found.blanks:
        blanks = (
            (split, outfit, missing[1], item)
            for split, outfit, missing, wrong in found.blanks
            if missing
            for item in _ids(wrong)
        )
        tables.write(folder / "blanks.csv", ("split", "outfit", "missing", "wrong"), blanks)
    kinds = collections.Counter(kind for kind, _ in found.item_keys())
    each = ", ".join(f"{kind} {kinds[kind]:,}" for kind in sorted(kinds, key=shown_order))
    return f"{len(found.outfits):,} outfits of {kinds.total():,} items\nBy kind: {each}"


def _ids(items: Collection[Key]) -> list[str]:
    return sorted(name for _, name in items)
