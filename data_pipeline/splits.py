"""Which pairs are held out, and the candidate lists that they are ranked in (section 4.1)."""

import collections
import dataclasses
import logging

import numpy as np
from jaxtyping import Bool, Int

from .catalogue import Catalogue, Pair, Query

PAPER_QUERIES = {"valid": 1000, "test": 2000}
# A direction is named for what is ranked; the value says whether its queries are tops.
DIRECTIONS = {"bottoms": True, "tops": False}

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
            pair = (query, other) if catalogue.items.is_top[query] else (other, query)
            if pair in splits:
                splits[pair] = split
    return splits, {(split, item) for item, split in held_out.items()}


def candidate_lists(
    catalogue: Catalogue, splits: dict[Pair, str], queries: set[Query], negatives: int, seed: int
) -> dict[Query, dict[int, bool]]:
    """The catalogue's own lists and, for a split that has none, drawn ones.

    Negatives come from the groups of the query's positives and are paired with it in no split.
    A list that lacks positives or negatives cannot be scored and is left out.
    """
    items, lists = catalogue.items, dict(catalogue.candidates)
    fixed = {split for split, _ in lists}
    partners: dict[int, dict[int, str]] = collections.defaultdict(dict)
    for (top, bottom), split in splits.items():
        partners[top][bottom] = partners[bottom][top] = split
    pools = collections.defaultdict(list)
    for number, key in enumerate(zip(items.is_top.tolist(), items.groups.tolist(), strict=True)):
        pools[key].append(number)
    arrays = {key: np.array(pool) for key, pool in pools.items()}
    rng = np.random.default_rng([seed, 1])
    for split, query in sorted(queries):
        positives = [item for item, its in partners[query].items() if its == split]
        if split in fixed or not positives:
            continue
        keys = sorted({(bool(items.is_top[p]), int(items.groups[p])) for p in positives})
        pool = np.concatenate([arrays[key] for key in keys])
        drawn = rng.choice(pool, min(len(pool), negatives + len(partners[query])), replace=False)
        unpaired = [item for item in drawn.tolist() if item not in partners[query]][:negatives]
        lists[split, query] = dict.fromkeys(positives, True) | dict.fromkeys(unpaired, False)
    usable = {query: labels for query, labels in lists.items() if len(set(labels.values())) == 2}
    if len(usable) < len(lists):
        log.warning(
            "%d queries lack a positive or a negative and are left out.", len(lists) - len(usable)
        )
    return usable


def pack(lists: dict[int, dict[int, bool]], renumber: np.ndarray) -> Lists:
    """Lists by query as arrays, in an order that does not depend on the order of any file."""
    rows = [sorted(lists[query].items()) for query in sorted(lists)]
    return Lists(
        renumber[np.array(sorted(lists), int)],
        np.cumsum([0, *map(len, rows)]),
        renumber[np.array([item for row in rows for item, _ in row], int)],
        np.array([label for row in rows for _, label in row], bool),
    )
