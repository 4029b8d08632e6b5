"""Training negatives: items that have a training pair, of the same kind and group."""

import numpy as np
from jaxtyping import Bool, Int

REJECTION_ROUNDS = 8


class Negatives:
    """Knows the training pairs, and draws pairs that are not among them."""

    def __init__(self, pairs: Int[np.ndarray, "pair 2"], groups: Int[np.ndarray, " item"]) -> None:
        self._groups, self._items = groups, len(groups)
        self._keys = np.sort(self._key(pairs[:, 0], pairs[:, 1]))
        # Trained items sorted by kind and group: an item's pool is a range of `_members`.
        trained = np.unique(pairs)
        pool = 2 * groups + np.isin(np.arange(len(groups)), pairs[:, 0])
        self._members = trained[np.argsort(pool[trained], stable=True)]
        self._first = np.searchsorted(pool[self._members], pool, "left")
        self._last = np.searchsorted(pool[self._members], pool, "right")

    def _key(self, one: np.ndarray, other: np.ndarray) -> np.ndarray:
        return np.minimum(one, other).astype(np.int64) * self._items + np.maximum(one, other)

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
        rows, side = np.arange(len(pairs)), rng.integers(2, size=len(pairs))
        replaced, kept = pairs[rows, side], pairs[rows, 1 - side]
        drawn, pending = replaced.copy(), rows
        for _ in range(REJECTION_ROUNDS):
            at = replaced[pending]
            drawn[pending] = self._members[rng.integers(self._first[at], self._last[at])]
            pending = pending[self.known(drawn[pending], kept[pending])]
            if not len(pending):
                break
        exists = np.ones(len(pairs), bool)
        for row in pending:
            exists[row] = False
            for trial in (side[row], 1 - side[row]):
                item = pairs[row, trial]
                pool = self._members[self._first[item] : self._last[item]]
                if len(free := pool[~self.known(pool, pairs[row, 1 - trial])]):
                    drawn[row], side[row], exists[row] = rng.choice(free), trial, True
                    break
        return drawn, side == 0, exists

    def rivals(self, pairs: Int[np.ndarray, "pair 2"]) -> Bool[np.ndarray, "pair 2 pair"]:
        """Which of a batch's bottoms can replace each pair's bottom, and which tops its top."""
        tops, bottoms = pairs.T
        free = ~self.known(tops[:, None], bottoms[None])
        same = [self._groups[side][:, None] == self._groups[side] for side in (bottoms, tops)]
        return np.stack([free & same[0], free.T & same[1]], axis=1)
