"""Which outfits are held out, and the candidate lists that their pairs are ranked in (4.1)."""

import dataclasses
import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from ..catalogue.items import ItemTable
from ..catalogue.kinds import BOTTOM, TOP
from ..catalogue.outfits import Members
from ..catalogue.reading import Asked, Catalogue, Pair
from ..catalogue.rows import SPLITS

HELD_OUT = {"valid": 1000, "test": 2000}  # The most that are drawn: the paper's numbers of queries.
DIRECTIONS = {"bottoms": TOP, "tops": BOTTOM}  # What is ranked, and the kind of its queries.
FAMILY = "#"  # Outfits whose names agree up to this sign are copies of one, and share a split.
TRIAL = "trial"  # In place of a split: the run neither trains on the outfit nor is measured by it.

Settled = tuple[tuple[tuple[str, ...], str], ...]  # Outfits by their sorted ids, with their splits.
Listed = np.ndarray  # One query's candidates, each as twice its number plus its label.

log = logging.getLogger("jaxnor")


@dataclasses.dataclass(frozen=True)
class Lists:
    """Candidate lists, end to end: query i owns `starts[i]:starts[i + 1]`."""

    queries: Int[np.ndarray, " query"]
    starts: Int[np.ndarray, " query_and_one"]
    candidates: Int[np.ndarray, " candidate"]
    labels: Bool[np.ndarray, " candidate"]

    def outfits(self, direction: str) -> Int[np.ndarray, "candidate 2"]:
        """Each candidate with its query, as a top and a bottom."""
        both = np.column_stack([self.queries.repeat(np.diff(self.starts)), self.candidates])
        return both if DIRECTIONS[direction] == TOP else both[:, ::-1]


class Splits(NamedTuple):
    """The split of each outfit, pairs included, and of each top and bottom that share one."""

    outfits: dict[Members, str]
    pairs: dict[Pair, str]
    queries: set[Asked]  # The items that rank a list of candidates.


def members(split_of: Mapping[Any, str], split: str) -> list[Any]:
    """The outfits of one split, in order."""
    return sorted(outfit for outfit, its in split_of.items() if its == split)


def assign(catalogue: Catalogue, seed: int, settled: Settled = ()) -> Splits:
    """The catalogue's own splits or, where it gives none, `settled` ones and then drawn ones."""
    numbers = catalogue.items.numbers
    known = {
        tuple(sorted(numbers[name] for name in ids)): split
        for ids, split in settled
        if all(name in numbers for name in ids)
    }
    pairs = {pair: split for pair, split in catalogue.pairs.items() if split}
    queries = {(s, item) for pair, s in pairs.items() if s != "train" for item in pair}
    if not pairs:
        pairs, queries = _by_query(catalogue, np.random.default_rng(seed))
        kept = {x: known[key] for x in pairs if (key := tuple(sorted(x))) in known}
        queries |= {(s, item) for pair, s in kept.items() if s != "train" for item in pair}
        pairs = {pair: split for pair, split in (pairs | kept).items() if split != TRIAL}
    outfits = _by_family(catalogue, pairs, known, np.random.default_rng([seed, 2]))
    # Training comes last: a pair that a training outfit holds is no question.
    for outfit, split in sorted(outfits.items(), key=lambda entry: entry[1] == "train"):
        pairs |= dict.fromkeys(catalogue.pairs_in(outfit), split)
    added = (pair for pair, s in pairs.items() if s != "train" and pair not in catalogue.pairs)
    queries |= {(pairs[pair], item) for pair in added for item in pair}
    return Splits(outfits, pairs, queries)


def _held_out(keys: set, rng: np.random.Generator, earlier: Sequence[str] = ()) -> dict[Any, str]:
    """A tenth of the keys for each held-out split, as far as the `earlier` ones leave room."""
    waiting = rng.permutation(sorted(keys)).tolist()
    counts = {x: min(most - earlier.count(x), len(keys) // 10) for x, most in HELD_OUT.items()}
    return {waiting.pop(): split for split, count in counts.items() for _ in range(count)}


def _by_query(catalogue: Catalogue, rng: np.random.Generator) -> tuple[dict[Pair, str], set[Asked]]:
    """Holds out some tops and some bottoms, with all their pairs."""
    held = _held_out({top for top, _ in catalogue.pairs}, rng)
    held |= _held_out({bottom for _, bottom in catalogue.pairs}, rng)
    pairs = {x: max((held.get(n, "train") for n in x), key=SPLITS.index) for x in catalogue.pairs}
    # What fixed lists ask about must not be trained on, wherever the draw put it.
    for (split, query), labels in sorted(catalogue.candidates.items(), reverse=True):
        for other in (item for item, label in labels.items() if label):
            pairs |= {x: split for x in ((query, other), (other, query)) if x in pairs}
    return pairs, {(split, item) for item, split in held.items()}


def _by_family(
    catalogue: Catalogue,
    pairs: dict[Pair, str],
    known: Mapping[Members, str],
    rng: np.random.Generator,
) -> dict[Members, str]:
    """Each outfit's split, pairs included. One that falls in two splits goes to the later.

    A look that a user kept is trained on, and one that a user rejected is not. A `known` outfit
    stays where it is, and its family's new ones join it.
    """
    family = {name: name.partition(FAMILY)[0] for name in catalogue.outfits}
    outfits = catalogue.outfits
    earlier = {family[name]: known[x.items] for name, x in outfits.items() if x.items in known}
    drawn = dict.fromkeys(family.values(), "train") | earlier
    drawn |= _held_out(drawn.keys() - earlier.keys(), rng, list(earlier.values()))
    drawn |= {family[blank.outfit]: blank.split for blank in reversed(catalogue.blanks)}
    listed = [
        (x.items, x.split or known.get(x.items, drawn[family[name]])) for name, x in outfits.items()
    ]
    listed += [(tuple(sorted(pair)), split) for pair, split in pairs.items()]
    listed += [(look, "train") for look, kept in catalogue.feedback.items() if kept]
    listed = [(x, s) for x, s in listed if s != "train" or catalogue.feedback.get(x, True)]
    found = dict(sorted(listed, key=lambda entry: (*SPLITS, TRIAL).index(entry[1])))
    return {outfit: split for outfit, split in found.items() if split != TRIAL}


def candidate_lists(
    catalogue: Catalogue, splits: Splits, negatives: int, seed: int, renumber: np.ndarray
) -> dict[str, dict[str, Lists]]:
    """By split and direction: the catalogue's own lists or, for a split without any, drawn ones.

    A list that lacks positives or negatives cannot be scored and is left out.
    """
    lists = {
        query: np.array([2 * item + label for item, label in labels.items()], np.int32)
        for query, labels in catalogue.candidates.items()
    }
    fixed = {split for split, _ in lists}
    wanted = sorted(query for query in splits.queries if query[0] not in fixed)
    lists.update(_drawn(catalogue.items, splits.pairs, wanted, negatives, seed))
    usable = sorted(query for query, listed in lists.items() if np.ptp(listed & 1))
    if left_out := len(lists) - len(usable):
        log.warning("%d queries lack a positive or a negative and are left out.", left_out)

    def joined(split: str, kind: str) -> Lists:
        """In an order that does not depend on the order of any file."""
        queries = [n for its, n in usable if its == split and catalogue.items.kinds[n] == kind]
        rows = [np.sort(lists[split, query]) for query in queries]
        listed = np.concatenate([np.zeros(0, np.int32), *rows])
        starts = np.cumsum([0, *map(len, rows)])
        return Lists(renumber[queries], starts, renumber[listed >> 1], (listed & 1).astype(bool))

    return {split: {d: joined(split, kind) for d, kind in DIRECTIONS.items()} for split in HELD_OUT}


def _drawn(
    items: ItemTable, splits: dict[Pair, str], queries: list[Asked], negatives: int, seed: int
) -> Iterator[tuple[Asked, Listed]]:
    """Negatives come from the groups of a query's positives and are paired with it in no split."""
    partners: dict[int, dict[int, str]] = {query: {} for _, query in queries}
    for pair, split in splits.items():
        for query, other in (pair, pair[::-1]):
            if query in partners:
                partners[query][other] = split
    pool_of = items.pools
    order = np.argsort(pool_of, stable=True)
    names, starts = np.unique(pool_of[order], return_index=True)
    pools = dict(zip(names.tolist(), np.split(order, starts[1:]), strict=True))
    rng = np.random.default_rng([seed, 1])
    for split, query in queries:
        paired = partners[query]
        if positives := [item for item, its in paired.items() if its == split]:
            parts = [pools[name] for name in sorted(set(pool_of[positives].tolist()))]
            pool = parts[0] if len(parts) == 1 else np.concatenate(parts)
            drawn = rng.choice(pool, min(len(pool), negatives + len(paired)), replace=False)
            unpaired = [2 * item for item in drawn.tolist() if item not in paired][:negatives]
            yield (split, query), np.array(unpaired + [2 * n + 1 for n in positives], np.int32)
