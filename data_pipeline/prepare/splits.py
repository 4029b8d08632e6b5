"""Which pairs are held out, and the candidate lists that they are ranked in (section 4.1)."""

import dataclasses
import logging
from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool, Int

from ..catalogue.items import ItemTable
from ..catalogue.kinds import TOP
from ..catalogue.reading import Catalogue, Pair, Query

PAPER_QUERIES = {"valid": 1000, "test": 2000}
# A direction is named for what is ranked; the value says whether its queries are tops.
DIRECTIONS = {"bottoms": True, "tops": False}

Listed = np.ndarray  # One query's candidates, each as twice its number plus its label.

log = logging.getLogger("jaxnor")


@dataclasses.dataclass(frozen=True)
class Lists:
    """Candidate lists, end to end: query i owns `starts[i]:starts[i + 1]`."""

    queries: Int[np.ndarray, " query"]
    starts: Int[np.ndarray, " query_and_one"]
    candidates: Int[np.ndarray, " candidate"]
    labels: Bool[np.ndarray, " candidate"]

    def query_of_each(self) -> Int[np.ndarray, " candidate"]:
        """The query that each candidate is listed for."""
        return np.repeat(self.queries, np.diff(self.starts))

    def share(self, number: int, shares: int) -> tuple["Lists", slice]:
        """One of several runs of whole queries, and where its candidates lie among all."""
        first, last = (len(self.queries) * n // shares for n in (number, number + 1))
        place, starts = slice(self.starts[first], self.starts[last]), self.starts[first : last + 1]
        return Lists(
            self.queries[first:last], starts - starts[0], self.candidates[place], self.labels[place]
        ), place


def assign(catalogue: Catalogue, seed: int) -> tuple[dict[Pair, str], set[Query]]:
    """Each pair's split, and the query items of the held-out splits."""
    given = {pair: split for pair, split in catalogue.pairs.items() if split}
    if given:
        return given, {(s, item) for pair, s in given.items() if s != "train" for item in pair}
    rng = np.random.default_rng(seed)
    held_out: dict[int, str] = {}
    for side in (0, 1):
        items = rng.permutation(sorted({pair[side] for pair in catalogue.pairs})).tolist()
        tenth = len(items) // 10
        for split, most in PAPER_QUERIES.items():
            held_out |= {items.pop(): split for _ in range(min(most, tenth))}
    splits = {}
    for pair in catalogue.pairs:
        wanted = {held_out.get(item) for item in pair}
        splits[pair] = "test" if "test" in wanted else "valid" if "valid" in wanted else "train"
    # What fixed lists ask about must not be trained on, wherever the draw put it.
    for (split, query), labels in sorted(catalogue.candidates.items(), reverse=True):
        for other in (item for item, label in labels.items() if label):
            pair = (query, other) if catalogue.items.kinds[query] == TOP else (other, query)
            if pair in splits:
                splits[pair] = split
    return splits, {(split, item) for item, split in held_out.items()}


def candidate_lists(
    catalogue: Catalogue, splits: dict[Pair, str], queries: set[Query], negatives: int, seed: int
) -> dict[Query, Listed]:
    """The catalogue's own lists and, for a split that has none, drawn ones.

    A list that lacks positives or negatives cannot be scored and is left out.
    """
    lists: dict[Query, Listed | None] = {
        query: np.array([2 * item + label for item, label in labels.items()], np.int32)
        if len(set(labels.values())) == 2
        else None
        for query, labels in catalogue.candidates.items()
    }
    fixed = {split for split, _ in lists}
    wanted = sorted(query for query in queries if query[0] not in fixed)
    lists.update(_drawn(catalogue.items, splits, wanted, negatives, seed))
    usable = {query: listed for query, listed in lists.items() if listed is not None}
    if len(usable) < len(lists):
        log.warning(
            "%d queries lack a positive or a negative and are left out.", len(lists) - len(usable)
        )
    return usable


def _drawn(
    items: ItemTable, splits: dict[Pair, str], queries: list[Query], negatives: int, seed: int
) -> Iterator[tuple[Query, Listed | None]]:
    """Negatives come from the groups of the query's positives and are paired with it in no split.

    A resumed run must find the same lists, so the order of the draws cannot change.
    """
    partners: dict[int, dict[int, str]] = {query: {} for _, query in queries}
    for pair, split in splits.items():
        for query, other in (pair, pair[::-1]):
            if query in partners:
                partners[query][other] = split
    keys = items.pools
    order = np.argsort(keys, stable=True).astype(np.int32)
    names, starts = np.unique(keys[order], return_index=True)
    pools, key_of = (
        dict(zip(names.tolist(), np.split(order, starts[1:]), strict=True)),
        keys.tolist(),
    )
    rng, is_free = np.random.default_rng([seed, 1]), np.ones(len(items), bool)
    for split, query in queries:
        positives = [item for item, its in partners[query].items() if its == split]
        if not positives:
            continue
        parts = [pools[key] for key in sorted({key_of[item] for item in positives})]
        pool = parts[0] if len(parts) == 1 else np.concatenate(parts)
        paired = np.fromiter(partners[query], int)
        drawn = pool[rng.choice(len(pool), min(len(pool), negatives + len(paired)), replace=False)]
        is_free[paired] = False
        unpaired = drawn[is_free[drawn]][:negatives]
        is_free[paired] = True
        listed = np.concatenate(
            [2 * unpaired, [2 * item + 1 for item in positives]], dtype=np.int32
        )
        yield (split, query), listed if len(unpaired) else None


def pack(lists: dict[int, Listed], renumber: np.ndarray) -> Lists:
    """Lists by query as arrays, in an order that does not depend on the order of any file."""
    rows = [np.sort(lists[query]) for query in sorted(lists)]
    listed = np.concatenate([np.zeros(0, np.int32), *rows])
    return Lists(
        renumber[np.array(sorted(lists), int)],
        np.cumsum([0, *map(len, rows)]),
        renumber[listed >> 1],
        (listed & 1).astype(bool),
    )
