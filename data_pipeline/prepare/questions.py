"""Outfits as arrays, and the questions that are asked about those that are held out."""

import collections
import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Int

from ..catalogue.outfits import Members
from ..catalogue.reading import Catalogue
from ..catalogue.rows import SPLITS
from .splits import members

NONE = -1  # Fills the rest of a row of item numbers.
WRONG_ANSWERS = 3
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
    for row, outfit in zip(table, rows, strict=True):
        row[: len(outfit)] = outfit if renumber is None else renumber[list(outfit)]
    return table


def parts_of(outfits: Outfits, size: int, rng: np.random.Generator, *, or_longer: bool) -> Outfits:
    """Of the outfits with at least `size` items: so many at random or, with `or_longer`, all."""
    long = outfits[(outfits != NONE).sum(axis=1) >= size]
    if or_longer:
        return long
    chosen = np.argsort(rng.random(long.shape) + (long == NONE))[:, :size]
    return np.take_along_axis(long, chosen, axis=1)


def _by_pool(pool_of: list[int], items: Iterable[int]) -> dict[int, list[int]]:
    pools = collections.defaultdict(list)
    for item in items:
        pools[pool_of[item]].append(item)
    return pools


def ask(
    catalogue: Catalogue, splits: dict[Members, str], split: str, seed: int, renumber: np.ndarray
) -> Questions:
    """The catalogue's own blanks and fakes or, where a split has none, drawn ones.

    Wrong items have the kind and group of the right one, and are drawn as often as the split uses
    them, so popularity gives no answer away. A split with too few to choose from draws among all.
    """
    real = members(splits, split)
    rng = np.random.default_rng([seed, 3, SPLITS.index(split)])
    pool_of = catalogue.items.pools.tolist()
    used = _by_pool(pool_of, (item for outfit in real for item in outfit))
    pools = _by_pool(pool_of, range(len(pool_of)))
    pools |= {name: its for name, its in used.items() if len(set(its)) > 2 * WRONG_ANSWERS}

    def like(item: int, count: int) -> list[int]:
        pool = pools[pool_of[item]]
        return [pool[at] for at in rng.integers(len(pool), size=count).tolist()]

    def fake(outfit: Members) -> Members:
        """The outfit with every item drawn anew; empty if only real outfits come of that."""
        tries = (tuple(sorted(x)) for x in zip(*(like(n, _TRIES) for n in outfit), strict=True))
        return next((x for x in tries if len(set(x)) == len(x) and x not in splits), ())

    def wrong(outfit: Members, missing: int) -> Members:
        """Items that, in place of the missing one, make an outfit of no split."""
        rest = [item for item in outfit if item != missing]
        fresh = dict.fromkeys(n for n in like(missing, _TRIES * WRONG_ANSWERS) if n not in outfit)
        return tuple(n for n in fresh if tuple(sorted([*rest, n])) not in splits)[:WRONG_ANSWERS]

    fakes = [x.items for x in catalogue.fakes if x.split == split]
    fakes = fakes or list(filter(None, map(fake, real)))
    given = [blank for blank in catalogue.blanks if blank.split == split]
    blanks = [(catalogue.outfits[x.outfit].items, x.missing, x.wrong) for x in given]
    blanks = blanks or [(x, n, others) for x in real for n in x if (others := wrong(x, n))]
    return Questions(
        packed(real, renumber),
        packed(fakes, renumber),
        packed(([n for n in outfit if n != missing] for outfit, missing, _ in blanks), renumber),
        packed(((missing, *others) for _, missing, others in blanks), renumber),
    )
