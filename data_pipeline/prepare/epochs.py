"""Shuffled epochs through Grain. A batch is a pure function of the seed and its step number.

Grain maps steps to batches, prefetches them in threads and keeps their order. The shuffle and the
cut into batches stay here: its `batch` would fetch a row at a time, where a batch's negatives are
drawn together.
"""

import functools
from typing import Any

import grain
import jax
import numpy as np


class Epochs:
    """Batches of `size` out of `rows` examples. A subclass says what one holds, in `__call__`."""

    unit = "examples"

    def __init__(self, rows: int, size: int, seed: int) -> None:
        self._rows = rows
        self._size = size
        self._seed = seed
        self._order = functools.lru_cache(2)(self._shuffle)
        self.steps_per_epoch = -(-rows // size)

    def __call__(self, step: int) -> dict[str, Any]:
        """This process's share of a step."""
        raise NotImplementedError

    def _shuffle(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self._seed, 0, epoch]).permutation(self._rows)

    def chosen(self, step: int) -> tuple[np.ndarray, np.ndarray]:
        """A step's examples, and which of them are not the padding of an epoch's last batch."""
        epoch, number = divmod(step, self.steps_per_epoch)
        at = number * self._size + np.arange(self._size)
        return self._order(epoch).take(at, mode="wrap"), at < self._rows

    def rows_before(self, step: int) -> int:
        """How many examples the steps before this one hold."""
        epochs, steps = divmod(step, self.steps_per_epoch)
        return epochs * self._rows + steps * self._size

    def stacked(self, steps: range, length: int) -> dict[str, Any]:
        """Consecutive batches on a first axis, the last repeated up to `length`."""
        batches = [self(step) for step in steps]
        batches += batches[-1:] * (length - len(batches))
        return jax.tree.map(lambda *each: np.stack(each), *batches)

    def stream(
        self, start: int, epochs: int, per_dispatch: int, threads: int
    ) -> grain.IterDataset[tuple[range, dict[str, Any]]]:
        """Dispatches from step `start` on, made ahead by threads. None crosses an epoch's end.

        The step number is the pipeline's whole state: a checkpoint needs nothing else of it.
        """
        length = self.steps_per_epoch
        spans = [
            range(first, min(first + per_dispatch, (epoch + 1) * length))
            for epoch in range(start // length, epochs)
            for first in range(max(start, epoch * length), (epoch + 1) * length, per_dispatch)
        ]
        dispatches = grain.MapDataset.source(spans).map(
            lambda steps: (steps, self.stacked(steps, per_dispatch))
        )
        options = grain.ReadOptions(num_threads=threads, prefetch_buffer_size=2 * threads)
        return dispatches.to_iter_dataset(options)
