"""What a training batch holds: pairs with their negatives and comments, or whole outfits."""

import collections
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from ..catalogue.items import ItemTable
from .epochs import Epochs
from .questions import NONE, Outfits, packed

REJECTION_ROUNDS = 8
MOST_OTHERS = 64  # For each slot. Past that, a known completion can turn up as a negative.

# Reads the inputs of items by number, to travel in the batch. None if they are on the devices.
Fetch = Callable[[np.ndarray], dict[str, np.ndarray]] | None


@dataclasses.dataclass(frozen=True)
class BatchSpec:
    """`shard` is this process's number and the number of processes."""

    seed: int
    size: int
    max_comments: int = 8
    max_items: int = 8  # A longer outfit gives a fresh sample of its items at each visit.
    rivals: bool = False
    shard: tuple[int, int] = (0, 1)

    def local(self, rows: np.ndarray) -> np.ndarray:
        """This process's rows of a step."""
        return np.split(rows, self.shard[1])[self.shard[0]]


def fetched(fetch: Fetch, items: np.ndarray) -> dict[str, np.ndarray]:
    """The inputs of an array of items, along its axes."""
    flat = fetch(items.ravel()) if fetch else {}
    return {name: x.reshape(*items.shape, *x.shape[1:]) for name, x in flat.items()}


class Negatives:
    """Draws pairs that are not training pairs, from trained items of the same kind and group."""

    def __init__(self, pairs: Int[np.ndarray, "pair 2"], groups: Int[np.ndarray, " item"]) -> None:
        self._groups = groups
        self._keys = np.sort(self._key(*pairs.T))
        # Trained items sorted by kind and group: an item's pool is a range of `_members`.
        trained = np.unique(pairs)
        pool = 2 * groups + np.isin(np.arange(len(groups)), pairs[:, 0])
        self._members = trained[np.argsort(pool[trained], stable=True)]
        self._first = np.searchsorted(pool[self._members], pool, "left")
        self._last = np.searchsorted(pool[self._members], pool, "right")

    def _key(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.minimum(one, other).astype(np.int64) * len(self._groups) + np.maximum(one, other)

    def known(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Whether each two items, in either order, are a training pair."""
        keys = self._key(one, other)
        return self._keys[np.searchsorted(self._keys, keys) % len(self._keys)] == keys

    def draw(
        self, pairs: Int[np.ndarray, "pair 2"], rng: np.random.Generator
    ) -> tuple[Int[np.ndarray, " pair"], Bool[np.ndarray, " pair"], Bool[np.ndarray, " pair"]]:
        """For each pair: an item to put in, whether it replaces the top, and whether one exists.

        A coin picks the side. Where the kept item is paired with that whole pool, the other side
        is replaced.
        """
        side = rng.integers(2, size=len(pairs))
        replaced, kept = np.where(side, pairs.T[::-1], pairs.T)
        drawn = replaced.copy()
        pending = np.arange(len(pairs))
        for _ in range(REJECTION_ROUNDS):
            at = replaced[pending]
            drawn[pending] = self._members[rng.integers(self._first[at], self._last[at])]
            pending = pending[self.known(drawn[pending], kept[pending])]
            if not len(pending):
                break
        for row in pending:
            for trial in (side[row], 1 - side[row]):
                item = pairs[row, trial]
                pool = self._members[self._first[item] : self._last[item]]
                if len(free := pool[~self.known(pool, pairs[row, 1 - trial])]):
                    drawn[row] = rng.choice(free)
                    side[row] = trial
                    break
        return drawn, side == 0, ~self.known(drawn, np.where(side, *pairs.T))

    def rivals(self, pairs: Int[np.ndarray, "pair 2"]) -> Bool[np.ndarray, "pair 2 pair"]:
        """Which of a batch's bottoms can replace each pair's bottom, and which tops its top."""
        tops, bottoms = pairs.T
        free = ~self.known(tops[:, None], bottoms[None])
        same = [self._groups[side][:, None] == self._groups[side] for side in (bottoms, tops)]
        return np.stack([free & same[0], free.T & same[1]], axis=1)


@dataclasses.dataclass(eq=False)
class Batches(Epochs):
    """The keys of a batch are the fields of `jaxnor.model.interface.Batch`."""

    spec: BatchSpec
    pairs: Int[np.ndarray, "pair 2"]
    groups: Int[np.ndarray, " item"]
    words: Int[np.ndarray, "comment word"]
    comment_counts: Int[np.ndarray, " pair"]
    fetch: Fetch = None

    unit = "pairs"

    def __post_init__(self) -> None:
        super().__init__(len(self.pairs), self.spec.size, self.spec.seed)
        self._starts = np.cumsum(self.comment_counts) - self.comment_counts
        self._slots = min(self.spec.max_comments, int(self.comment_counts.max()))
        self._negatives = Negatives(self.pairs, self.groups)

    def __call__(self, step: int) -> dict[str, Any]:
        """This process's rows of a step. Rows that pad an epoch's last batch have no weight."""
        chosen, real = self.chosen(step)
        pairs = self.pairs[chosen]
        rng = np.random.default_rng([self.spec.seed, 1, step])
        negatives, is_top, exists = self._negatives.draw(pairs, rng)
        no_rivals = np.zeros((len(pairs), 2, 0), bool)
        whole = {
            "items": np.column_stack([pairs, negatives]).astype(np.int32),
            "negative_is_top": is_top,
            "weight": real.astype(np.float32),
            "negative_weight": (real & exists).astype(np.float32),
            "words": self._comments(chosen, real, rng),
            "rivals": self._negatives.rivals(pairs) & real if self.spec.rivals else no_rivals,
        }
        lengths = np.count_nonzero(whole["words"], axis=-1).astype(np.int32)
        batch = {name: self.spec.local(x) for name, x in whole.items()}
        return batch | {"inputs": fetched(self.fetch, batch["items"]), "lengths": lengths}

    def _comments(
        self, chosen: np.ndarray, real: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        counts = self.comment_counts[chosen] * real
        picks = np.tile(np.arange(self._slots), (len(chosen), 1))
        for row in np.flatnonzero(counts > self._slots):
            picks[row] = rng.choice(counts[row], self._slots, replace=False)
        filled = picks < counts[:, None]
        return self.words[(self._starts[chosen, None] + picks) * filled] * filled[..., None]


@dataclasses.dataclass(eq=False)
class OutfitBatches(Epochs):
    """The keys of a batch are the fields of `OutfitBatch`. Its items are each other's negatives."""

    spec: BatchSpec
    liked: Outfits
    rejected: Int[np.ndarray, "look look_slot"]
    items: ItemTable
    fetch: Fetch = None

    unit = "outfits"

    def __post_init__(self) -> None:
        self._outfits = packed(row[row != NONE] for row in (*self.liked, *self.rejected))
        super().__init__(len(self._outfits), self.spec.size, self.spec.seed)
        self._pools = self.items.pools.astype(np.int32)
        self._groups = self.items.groups[self._outfits[:, 0]]
        self._rests, self._completions = _completions(self._outfits, len(self.liked))

    def _shuffle(self, epoch: int) -> np.ndarray:
        """Outfits of one group share their batches, so that each item has more rivals."""
        rng = np.random.default_rng([self.spec.seed, 2, epoch])
        order = super()._shuffle(epoch)
        turns = rng.permutation(self._groups.max() + 1)
        order = order[np.argsort(turns[self._groups[order]], stable=True)]
        whole, rest = np.split(order, [len(order) - len(order) % self.spec.size])
        return np.concatenate([rng.permutation(whole.reshape(-1, self.spec.size)).ravel(), rest])

    def __call__(self, step: int) -> dict[str, Any]:
        """This process's rows of a step. Rows that pad an epoch's last batch have no items."""
        chosen, real = self.chosen(step)
        present = (self._outfits[chosen] != NONE) & real[:, None]
        noise = np.random.default_rng([self.spec.seed, 1, step]).random(present.shape)
        slots = np.argsort(noise - present, axis=1)[:, : self.spec.max_items]
        present = np.take_along_axis(present, slots, axis=1)
        rows, slots, present = map(self.spec.local, (chosen[:, None], slots, present))
        items = self._outfits[rows, slots * present]
        return {
            "items": items,
            "present": present,
            "liked": rows[:, 0] < len(self.liked),
            "kinds": self.items.kinds.numbers[items],
            "pools": self._pools[items],
            "others": self._completions[self._rests[rows, slots]],
            "inputs": fetched(self.fetch, items),
        }


def _completions(outfits: Outfits, liked: int) -> tuple[Outfits, Int[np.ndarray, "rest other"]]:
    """For each slot a row number, and in that row the items that complete the rest of its outfit.

    Row 0 is empty, and serves every rest that only one item completes.
    """
    places = collections.defaultdict(list)
    for row, padded in enumerate(outfits[:liked].tolist()):
        outfit = sorted(item for item in padded if item != NONE)
        for slot, item in enumerate(padded[: len(outfit)]):
            places[tuple(other for other in outfit if other != item)].append((row, slot))
    shared = [tuple(np.array(its).T) for its in places.values() if len(its) > 1]
    rests = np.zeros_like(outfits)
    for number, at in enumerate(shared, 1):
        rests[at] = number
    return rests, packed([(NONE,), *(outfits[at][:MOST_OTHERS].tolist() for at in shared)])
