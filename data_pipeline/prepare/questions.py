"""Which whole outfits are held out, and the questions that are asked about them."""

import collections
import dataclasses
from collections.abc import Collection, Iterable, Sequence

import numpy as np
from jaxtyping import Int

from ..catalogue.outfits import Members
from ..catalogue.reading import Catalogue, Pair
from ..catalogue.rows import SPLITS

NONE = -1  # Fills the rest of a row of item numbers.
MOST_HELD_OUT = {"valid": 1000, "test": 2000}
WRONG_ANSWERS = 3
FAMILY = "#"  # Outfits whose names agree up to this sign are copies of one, and share a split.
_TRIES = 16  # Draws for each wrong answer, before a question makes do with fewer.

Outfits = Int[np.ndarray, "outfit slot"]


@dataclasses.dataclass(frozen=True)
class Questions:
    """One split's: tell `real` from `fakes`, and choose the answer that completes each `rest`."""

    real: Outfits
    fakes: Int[np.ndarray, "fake fake_slot"]
    rest: Int[np.ndarray, "blank rest_slot"]
    answers: Int[np.ndarray, "blank answer"]  # The right one is first.

    def completed(self) -> Outfits:
        """Each rest with each of its answers, blank by blank."""
        rest = np.repeat(self.rest, self.answers.shape[1], axis=0)
        return np.column_stack([self.answers.ravel(), rest])


def packed(outfits: Iterable[Sequence[int]], renumber: np.ndarray | None = None) -> Outfits:
    """Outfits of any lengths as the rows of one array."""
    rows = list(outfits)
    table = np.full((len(rows), max(map(len, rows), default=1)), NONE, np.int32)
    for row, members in zip(table, rows, strict=True):
        row[: len(members)] = members if renumber is None else renumber[list(members)]
    return table


def parts_of(outfits: Outfits, size: int, rng: np.random.Generator, *, or_longer: bool) -> Outfits:
    """Of the outfits with at least `size` items: so many at random or, with `or_longer`, all."""
    long = outfits[(outfits != NONE).sum(axis=1) >= size]
    if or_longer:
        return long
    chosen = np.argsort(rng.random(long.shape) + (long == NONE))[:, :size]
    return np.take_along_axis(long, chosen, axis=1)


def assign(catalogue: Catalogue, pairs: dict[Pair, str], seed: int) -> dict[Members, str]:
    """Each outfit's split, pairs included. One that falls in two splits goes to the later.

    A look that a user kept is trained on, and one that a user rejected is not.
    """
    family = {name: name.partition(FAMILY)[0] for name in catalogue.outfits}
    drawn = dict.fromkeys(sorted(set(family.values())), "train")
    waiting = np.random.default_rng([seed, 2]).permutation(list(drawn)).tolist()
    for split, most in MOST_HELD_OUT.items():
        drawn |= {waiting.pop(): split for _ in range(min(most, len(drawn) // 10))}
    drawn |= {family[blank.outfit]: blank.split for blank in reversed(catalogue.blanks)}
    listed = [(x.items, x.split or drawn[family[name]]) for name, x in catalogue.outfits.items()]
    listed += [(tuple(sorted(pair)), split) for pair, split in pairs.items()]
    listed += [(look, "train") for look, kept in catalogue.feedback.items() if kept]
    listed = [
        (x, split) for x, split in listed if split != "train" or catalogue.feedback.get(x, True)
    ]
    return dict(sorted(listed, key=lambda entry: SPLITS.index(entry[1])))


def ask(
    catalogue: Catalogue, splits: dict[Members, str], split: str, seed: int, renumber: np.ndarray
) -> Questions:
    """The catalogue's own blanks and fakes or, where a split has none, drawn ones."""
    real = sorted(outfit for outfit, its in splits.items() if its == split)
    draw = _StandIns(catalogue, real, splits, np.random.default_rng([seed, 3, SPLITS.index(split)]))
    fakes = [fake.items for fake in catalogue.fakes if fake.split == split]
    blanks = [
        (catalogue.outfits[blank.outfit].items, blank.missing, blank.wrong)
        for blank in catalogue.blanks
        if blank.split == split
    ]
    fakes = fakes or list(filter(None, map(draw.fake, real)))
    blanks = blanks or [
        (x, item, wrong) for x in real for item in x if (wrong := draw.wrong(x, item))
    ]
    return Questions(
        packed(real, renumber),
        packed(fakes, renumber),
        packed(([n for n in outfit if n != missing] for outfit, missing, _ in blanks), renumber),
        packed(((missing, *wrong) for _, missing, wrong in blanks), renumber),
    )


class _StandIns:
    """Draws items of the same kind and group as another, as often as the split uses them.

    Popularity then gives no answer away. A split with too few to choose from draws among all.
    """

    def __init__(
        self,
        catalogue: Catalogue,
        outfits: Sequence[Members],
        known: Collection[Members],
        rng: np.random.Generator,
    ) -> None:
        self._pool_of, self._known, self._rng = catalogue.items.pools.tolist(), known, rng
        used, every = self._by_pool(n for x in outfits for n in x), range(len(self._pool_of))
        ample = {pool: its for pool, its in used.items() if len(set(its)) > 2 * WRONG_ANSWERS}
        self._pools = self._by_pool(every) | ample

    def _by_pool(self, items: Iterable[int]) -> dict[int, list[int]]:
        pools = collections.defaultdict(list)
        for item in items:
            pools[self._pool_of[item]].append(item)
        return dict(pools)

    def _like(self, item: int, count: int) -> list[int]:
        pool = self._pools[self._pool_of[item]]
        return [pool[at] for at in self._rng.integers(len(pool), size=count).tolist()]

    def wrong(self, outfit: Members, missing: int) -> Members:
        """Items that, in place of the missing one, make an outfit of no split."""
        rest = [item for item in outfit if item != missing]
        fresh = dict.fromkeys(
            n for n in self._like(missing, _TRIES * WRONG_ANSWERS) if n not in outfit
        )
        return tuple(n for n in fresh if tuple(sorted([*rest, n])) not in self._known)[
            :WRONG_ANSWERS
        ]

    def fake(self, outfit: Members) -> Members:
        """The outfit with every item drawn anew; empty if only real outfits come of that."""
        for drawn in zip(*(self._like(item, _TRIES) for item in outfit), strict=True):
            if len(set(drawn)) == len(outfit) and tuple(sorted(drawn)) not in self._known:
                return tuple(sorted(drawn))
        return ()
