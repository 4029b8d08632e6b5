"""Reading and validating a catalogue's tables. The format is in docs/catalogue.md."""

import dataclasses
import itertools
import logging
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from ..errors import InputError, listing
from ..files import tables
from ..files.spelling import Numbers
from .items import ItemTable, number_of, read_items
from .kinds import BOTTOM, PAIR, TOP, kind_named, other_side
from .outfits import Blank, Members, Outfit, read_blanks, read_fakes, read_feedback, read_outfits
from .rows import SPLITS, CatalogueTables, Cells, SplitColumn, split_named

TABLES = tuple(
    "items variants pairs outfits purchases comments candidates blanks fakes feedback".split()
)
MISSING = "missing-pictures.csv"  # In these two, imports list what they left out.
LEFT_OUT = "left-out.csv"
_CANDIDATE_COLUMNS = ("split", "query_kind", "query", "candidate", "label")
_LABELS = {"1": True, "1.0": True, "true": True, "0": False, "0.0": False, "false": False}

Pair = tuple[int, int]  # The numbers of a top and a bottom.
Asked = tuple[str, int]  # A split, and the number of the query item.

log = logging.getLogger("jaxnor")


@dataclasses.dataclass(frozen=True)
class Catalogue:
    """A pair's split is None where its table has no such column, or a blank one."""

    items: ItemTable
    pairs: dict[Pair, str | None] = dataclasses.field(default_factory=dict)
    comments: dict[Pair, list[str]] = dataclasses.field(default_factory=dict)
    candidates: dict[Asked, dict[int, bool]] = dataclasses.field(default_factory=dict)
    outfits: dict[str, Outfit] = dataclasses.field(default_factory=dict)
    blanks: list[Blank] = dataclasses.field(default_factory=list)
    fakes: list[Outfit] = dataclasses.field(default_factory=list)
    feedback: dict[Members, bool] = dataclasses.field(default_factory=dict)  # Whether it was kept.

    def add_pair(self, pair: Pair, split: str | None) -> None:
        """A pair in two splits goes to the later, so a held-out one is never trained on."""
        if split and (earlier := self.pairs.get(pair)):
            split = max(split, earlier, key=SPLITS.index)
        self.pairs[pair] = split

    def pairs_in(self, outfit: Members) -> Iterator[Pair]:
        """Each of an outfit's tops with each of its bottoms."""
        sides = ([n for n in outfit if self.items.kinds[n] == kind] for kind in (TOP, BOTTOM))
        return itertools.product(*sides)  # type: ignore[return-value]


def read_catalogue(
    folder: Path, without: Collection[str] = (), *, whole_outfits: bool = False
) -> Catalogue:
    """Reads the tables, leaving out the items in `without` and the rows that name them.

    Unless `whole_outfits` is set, it reads only tops and bottoms. Their pairs are those of
    `pairs.csv` or, without that table, those inside the outfits.
    """
    if not without and folder.is_dir():
        _warn_of_unused_tables(folder)
    items = read_items(folder)
    items = items.select(n for n, name in enumerate(items.ids) if name not in without)
    rows = CatalogueTables(folder, Numbers(list(without)))
    catalogue = Catalogue(items)
    rows.each("pairs", (TOP, BOTTOM), partial(_add_pair, catalogue, SplitColumn()))
    rows.each("candidates", _CANDIDATE_COLUMNS, partial(_add_candidate, catalogue))
    if whole_outfits:
        catalogue.outfits.update(read_outfits(rows, items))
        catalogue.blanks.extend(read_blanks(rows, items, catalogue.outfits))
        catalogue.fakes.extend(read_fakes(rows, items))
        catalogue.feedback.update(read_feedback(rows, items))
        return catalogue
    for outfit in () if catalogue.pairs else read_outfits(rows, items).values():
        for pair in catalogue.pairs_in(outfit.items):
            catalogue.add_pair(pair, outfit.split)
    if not catalogue.pairs:
        raise InputError(
            f"{folder} needs a pairs.csv or an outfits.csv with at least one usable pair of a top "
            "and a bottom. `--config outfits` works without any"
        )
    rows.each("comments", (TOP, BOTTOM, "comment"), partial(_add_comment, catalogue))
    return _tops_and_bottoms(catalogue, quiet=bool(without))


def _warn_of_unused_tables(folder: Path) -> None:
    if unused := [x for x in tables.unused(folder, TABLES) if x not in (MISSING, LEFT_OUT)]:
        known = f"A catalogue's are named {', '.join(f'{name}.csv' for name in TABLES)}"
        log.warning("These tables in %s are not used. %s:%s", folder, known, listing(unused))


def _pair(items: ItemTable, row: Cells) -> Pair:
    top, bottom = (number_of(items.numbers, items.kinds, row[x], x) for x in (TOP, BOTTOM))
    return top, bottom


def _add_pair(catalogue: Catalogue, splits: SplitColumn, row: Cells) -> None:
    catalogue.add_pair(_pair(catalogue.items, row), splits.named(row.get("split", "")))


def _add_comment(catalogue: Catalogue, row: Cells) -> None:
    if (pair := _pair(catalogue.items, row)) not in catalogue.pairs:
        raise InputError(f"{row['top']!r} with {row['bottom']!r} is not in pairs.csv")
    if row["comment"]:
        catalogue.comments.setdefault(pair, []).append(row["comment"])


def _add_candidate(catalogue: Catalogue, row: Cells) -> None:
    items = catalogue.items
    split = split_named(row["split"])
    kind = kind_named(row["query_kind"])
    label = _LABELS.get(row["label"].lower())
    if split == "train" or kind not in PAIR or label is None:
        given = ", ".join(repr(row[name]) for name in ("split", "query_kind", "label"))
        raise InputError(
            f"needs a split of valid or test, a kind of top or bottom, and 0 or 1, not {given}"
        )
    query = number_of(items.numbers, items.kinds, row["query"], kind)
    candidate = number_of(items.numbers, items.kinds, row["candidate"], other_side(kind))
    labels = catalogue.candidates.setdefault((split, query), {})
    if labels.setdefault(candidate, label) != label:
        raise InputError(f"{row['candidate']!r} has both labels for {row['query']!r}")


def _tops_and_bottoms(catalogue: Catalogue, *, quiet: bool) -> Catalogue:
    kept = catalogue.items.kinds.are(*PAIR)
    if kept.all():
        return catalogue
    if not quiet:
        others = ", ".join(name for name in catalogue.items.kinds.names if name not in PAIR)
        log.warning(
            f"This model pairs tops with bottoms, so {(~kept).sum()} items are left out: {others}. "
            "`--config outfits` uses every kind."
        )
    new = (np.cumsum(kept) - 1).tolist()
    return Catalogue(
        catalogue.items.select(np.flatnonzero(kept)),
        {(new[top], new[bottom]): x for (top, bottom), x in catalogue.pairs.items()},
        {(new[top], new[bottom]): x for (top, bottom), x in catalogue.comments.items()},
        {
            (split, new[query]): {new[item]: label for item, label in labels.items()}
            for (split, query), labels in catalogue.candidates.items()
        },
    )
