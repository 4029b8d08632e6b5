"""Reading whole outfits, and the questions that a catalogue fixes about them."""

import logging
from typing import NamedTuple

from ..errors import InputError, listing
from ..files.spelling import composed
from .items import ItemTable, number_of
from .rows import CatalogueTables, Cells, SplitColumn, split_named

MOST_ITEMS = 32  # In an outfit.
_VERDICTS = {"keep": True, "reject": False}
_ANSWERS = ("missing", "wrong")

Members = tuple[int, ...]  # Item numbers, sorted.

log = logging.getLogger("jaxnor")


class Outfit(NamedTuple):
    """Its split is None where `outfits.csv` has no such column, or a blank one."""

    items: Members
    split: str | None


class Blank(NamedTuple):
    """A fill-in-the-blank question: which of `missing` and `wrong` completes the outfit?"""

    split: str
    outfit: str
    missing: int
    wrong: Members


def read_outfits(rows: CatalogueTables, items: ItemTable) -> dict[str, Outfit]:
    """`outfits.csv` by name. An item counts once, and an outfit of one is left out."""
    members: dict[str, set[int]] = {}
    splits: dict[str, str | None] = {}
    column = SplitColumn()

    def add(row: Cells) -> None:
        name = composed(row["outfit"])
        split = column.named(row.get("split", ""))
        if splits.setdefault(name, split) != split:
            raise InputError(f"the outfit {name!r} is in both {splits[name]} and {split}")
        _join(members.setdefault(name, set()), row, items)

    rows.each("outfits", ("outfit", "item"), add)
    if alone := [name for name, its in members.items() if len(its) < 2]:
        log.warning("These outfits have one item each, and are left out:%s", listing(alone))
    kept = sorted(members.keys() - alone)
    return {name: Outfit(tuple(sorted(members[name])), splits[name]) for name in kept}


def read_blanks(rows: CatalogueTables, items: ItemTable, outfits: dict[str, Outfit]) -> list[Blank]:
    """`blanks.csv`, in an order that does not depend on that of its rows."""
    wrong: dict[tuple[str, str, int], set[int]] = {}

    def add(row: Cells) -> None:
        name = composed(row["outfit"])
        split = _held_out(row["split"])
        missing, other = (number_of(items.numbers, items.kinds, row[x]) for x in _ANSWERS)
        if name not in outfits:
            if rows.left_out:  # It may have lost all its other items.
                return
            raise InputError(f"outfits.csv has no outfit {name!r} of two items or more")
        if outfits[name].split not in (None, split):
            raise InputError(f"the outfit {name!r} is in {outfits[name].split}, not in {split}")
        if missing not in outfits[name].items:
            raise InputError(f"{row['missing']!r} is not in the outfit {name!r}")
        if missing == other:
            raise InputError(f"{row['wrong']!r} is both the right and a wrong answer")
        wrong.setdefault((split, name, missing), set()).add(other)

    rows.each("blanks", ("split", "outfit", *_ANSWERS), add)
    return [Blank(*question, tuple(sorted(its))) for question, its in sorted(wrong.items())]


def read_fakes(rows: CatalogueTables, items: ItemTable) -> list[Outfit]:
    """`fakes.csv`: outfits that nobody put together."""
    members: dict[tuple[str, str], set[int]] = {}

    def add(row: Cells) -> None:
        name = _held_out(row["split"]), composed(row["outfit"])
        _join(members.setdefault(name, set()), row, items)

    rows.each("fakes", ("split", "outfit", "item"), add)
    return sorted(Outfit(tuple(sorted(x)), name[0]) for name, x in members.items() if len(x) > 1)


def read_feedback(rows: CatalogueTables, items: ItemTable) -> dict[Members, bool]:
    """`feedback.csv`: whether each look was kept, by its latest verdict.

    The server's items may have changed since, so a look with an unknown one is passed over.
    """
    looks: dict[tuple[str, bool], set[int]] = {}

    def add(row: Cells) -> None:
        if (kept := _VERDICTS.get(row["verdict"].lower())) is None:
            raise InputError(f"the verdict {row['verdict']!r} is neither keep nor reject")
        looks.setdefault((row["outfit"], kept), set()).add(items.numbers.get(row["item"], -1))

    rows.each("feedback", ("outfit", "item", "verdict"), add)
    usable = [name for name, x in looks.items() if -1 not in x and 1 < len(x) <= MOST_ITEMS]
    if unusable := len(looks) - len(usable):
        log.warning("%d looks in feedback.csv cannot be used with these items.", unusable)
    return {tuple(sorted(looks[name, kept])): kept for name, kept in usable}


def _join(members: set[int], row: Cells, items: ItemTable) -> None:
    before = len(members)
    members.add(number_of(items.numbers, items.kinds, row["item"]))
    if before == MOST_ITEMS < len(members):
        raise InputError(f"the outfit {row['outfit']!r} passes the limit of {MOST_ITEMS} items")


def _held_out(name: str) -> str:
    if (split := split_named(name)) == "train":
        raise InputError("a question's split is valid or test, not train")
    return split
