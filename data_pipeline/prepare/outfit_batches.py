"""What a batch of whole outfits holds. Its own items are each other's negatives."""

import collections
from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Int

from ..catalogue.items import ItemTable
from .batches import Arrays, BatchSpec
from .epochs import Epochs
from .questions import NONE, Outfits, packed

MOST_OTHERS = 64  # For each slot. Past that, a known completion can turn up as a negative.


class OutfitBatches(Epochs):
    """The keys of a batch are the fields of `jaxnor.model.set_model.OutfitBatch`.

    An outfit of more than `slots` items gives a fresh sample of them at each visit.
    """

    unit = "outfits"

    def __init__(
        self,
        spec: BatchSpec,
        outfits: Outfits,
        rejected: Int[np.ndarray, "look look_slot"],
        items: ItemTable,
        slots: int,
        fetch: Callable[[np.ndarray], Arrays] | None = None,
    ) -> None:
        self._liked = len(outfits)
        outfits = packed(row[row != NONE] for part in (outfits, rejected) for row in part)
        super().__init__(len(outfits), spec.size, spec.seed)
        self._spec, self._outfits, self._slots, self._fetch = spec, outfits, slots, fetch
        self._kinds, self._pools = items.kinds.numbers, items.pools.astype(np.int32)
        self._groups = items.groups[outfits[:, 0]]
        self._rests, self._completions = _completions(outfits, self._liked)

    def _shuffle(self, epoch: int) -> np.ndarray:
        """Outfits of one group share their batches, so that each item has more rivals."""
        rng = np.random.default_rng([self._spec.seed, 2, epoch])
        order, size = super()._shuffle(epoch), self._spec.size
        order = order[
            np.argsort(rng.permutation(self._groups.max() + 1)[self._groups[order]], stable=True)
        ]
        whole = len(order) // size * size
        return np.concatenate(
            [rng.permutation(order[:whole].reshape(-1, size)).ravel(), order[whole:]]
        )

    def __call__(self, step: int) -> dict[str, Any]:
        """This process's rows of a step. Rows that pad an epoch's last batch have no items."""
        (chosen, real), (process, processes) = self.chosen(step), self._spec.shard
        present = (self._outfits[chosen] != NONE) & real[:, None]
        noise = np.random.default_rng([self._spec.seed, 1, step]).random(present.shape)
        slots = np.argsort(noise - present, axis=1)[:, : self._slots]
        mine = np.split(np.arange(len(chosen)), processes)[process]
        present, at = present[mine[:, None], slots[mine]], (chosen[mine, None], slots[mine])
        items = np.where(present, self._outfits[at], self._outfits[at[0], 0])
        inputs = self._fetch(items.ravel()) if self._fetch else {}
        return {
            "items": items,
            "present": present,
            "liked": chosen[mine] < self._liked,
            "kinds": self._kinds[items],
            "pools": self._pools[items],
            "others": self._completions[self._rests[at]],
            "inputs": {name: x.reshape(*items.shape, *x.shape[1:]) for name, x in inputs.items()},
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
    width = min(MOST_OTHERS, max((len(rows) for rows, _ in shared), default=1))
    rests, table = np.zeros_like(outfits), np.full((len(shared) + 1, width), NONE, np.int32)
    for number, at in enumerate(shared, 1):
        rests[at], table[number, : len(at[0])] = number, outfits[at][:width]
    return rests, table
