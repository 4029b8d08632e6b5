"""Training batches through Grain. A batch is a pure function of the seed and its step number."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import grain
import numpy as np
from jaxtyping import Int

from .negatives import Negatives

Arrays = dict[str, np.ndarray]


@dataclasses.dataclass(frozen=True)
class BatchSpec:
    """`shard` is this process's number and the number of processes."""

    seed: int
    size: int
    max_comments: int = 8
    rivals: bool = False
    shard: tuple[int, int] = (0, 1)


class Batches:
    """The keys of a batch are the fields of `jaxnor.model.interface.Batch`.

    `fetch`, if given, reads the inputs of items by number, which then travel in the batch.
    """

    def __init__(
        self,
        spec: BatchSpec,
        pairs: Int[np.ndarray, "pair 2"],
        groups: Int[np.ndarray, " item"],
        words: Int[np.ndarray, "comment word"],
        comment_counts: Int[np.ndarray, " pair"],
        fetch: Callable[[np.ndarray], Arrays] | None = None,
    ) -> None:
        self._spec, self._pairs, self._words, self._fetch = spec, pairs, words, fetch
        self._counts, self._starts = comment_counts, np.cumsum(comment_counts) - comment_counts
        self._slots = min(spec.max_comments, int(comment_counts.max()))
        self._negatives = Negatives(pairs, groups)
        self._order = functools.lru_cache(2)(self._shuffle)
        self.steps_per_epoch = -(-len(pairs) // spec.size)

    def _shuffle(self, epoch: int) -> np.ndarray:
        return np.random.default_rng([self._spec.seed, 0, epoch]).permutation(len(self._pairs))

    def pairs_before(self, step: int) -> int:
        """How many positive pairs the steps before this one hold."""
        epochs, steps = divmod(step, self.steps_per_epoch)
        return epochs * len(self._pairs) + steps * self._spec.size

    def __call__(self, step: int) -> dict[str, Any]:
        """This process's rows of a step. Rows that pad an epoch's last batch have no weight."""
        spec = self._spec
        epoch, number = divmod(step, self.steps_per_epoch)
        at = number * spec.size + np.arange(spec.size)
        chosen, real = self._order(epoch).take(at, mode="wrap"), at < len(self._pairs)
        pairs, rng = self._pairs[chosen], np.random.default_rng([spec.seed, 1, step])
        negatives, is_top, exists = self._negatives.draw(pairs, rng)
        batch = {
            "items": np.column_stack([pairs, negatives]).astype(np.int32),
            "negative_is_top": is_top,
            "weight": real.astype(np.float32),
            "negative_weight": (real & exists).astype(np.float32),
            "words": self._comments(chosen, real, rng),
            "rivals": self._negatives.rivals(pairs) & real
            if spec.rivals
            else np.zeros((spec.size, 2, 0), bool),
        }
        batch = {name: np.split(x, spec.shard[1])[spec.shard[0]] for name, x in batch.items()}
        items = batch["items"]
        inputs = self._fetch(items.ravel()) if self._fetch else {}
        inputs = {name: x.reshape(*items.shape, *x.shape[1:]) for name, x in inputs.items()}
        return batch | {"inputs": inputs}

    def _comments(
        self, chosen: np.ndarray, real: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        counts = self._counts[chosen] * real
        picks = np.tile(np.arange(self._slots), (len(chosen), 1))
        for row in np.flatnonzero(counts > self._slots):
            picks[row] = rng.choice(counts[row], self._slots, replace=False)
        filled = picks < counts[:, None]
        return self._words[(self._starts[chosen, None] + picks) * filled] * filled[..., None]

    def stacked(self, steps: range, length: int) -> dict[str, Any]:
        """Consecutive batches on a first axis, the last repeated up to `length`."""
        batches = [self(step) for step in steps]
        batches += batches[-1:] * (length - len(batches))

        def stack(parts: Sequence[Any]) -> Any:
            if isinstance(parts[0], dict):
                return {name: stack([part[name] for part in parts]) for name in parts[0]}
            return np.stack(parts)

        return stack(batches)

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
