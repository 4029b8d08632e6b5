"""What a batch of pairs holds: negatives, comments and, if they are streamed, item inputs."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from jaxtyping import Int

from .epochs import Epochs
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


class Batches(Epochs):
    """The keys of a batch are the fields of `jaxnor.model.interface.Batch`.

    `fetch`, if given, reads the inputs of items by number, which then travel in the batch.
    """

    unit = "pairs"

    def __init__(
        self,
        spec: BatchSpec,
        pairs: Int[np.ndarray, "pair 2"],
        groups: Int[np.ndarray, " item"],
        words: Int[np.ndarray, "comment word"],
        comment_counts: Int[np.ndarray, " pair"],
        fetch: Callable[[np.ndarray], Arrays] | None = None,
    ) -> None:
        super().__init__(len(pairs), spec.size, spec.seed)
        self._spec, self._pairs, self._words, self._fetch = spec, pairs, words, fetch
        self._counts, self._starts = comment_counts, np.cumsum(comment_counts) - comment_counts
        self._slots = min(spec.max_comments, int(comment_counts.max()))
        self._negatives = Negatives(pairs, groups)

    def __call__(self, step: int) -> dict[str, Any]:
        """This process's rows of a step. Rows that pad an epoch's last batch have no weight."""
        spec, (chosen, real) = self._spec, self.chosen(step)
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
        lengths = np.count_nonzero(batch["words"], axis=-1).astype(np.int32)
        batch = {name: np.split(x, spec.shard[1])[spec.shard[0]] for name, x in batch.items()}
        items = batch["items"]
        inputs = self._fetch(items.ravel()) if self._fetch else {}
        inputs = {name: x.reshape(*items.shape, *x.shape[1:]) for name, x in inputs.items()}
        return batch | {"inputs": inputs, "lengths": lengths}

    def _comments(
        self, chosen: np.ndarray, real: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        counts = self._counts[chosen] * real
        picks = np.tile(np.arange(self._slots), (len(chosen), 1))
        for row in np.flatnonzero(counts > self._slots):
            picks[row] = rng.choice(counts[row], self._slots, replace=False)
        filled = picks < counts[:, None]
        return self._words[(self._starts[chosen, None] + picks) * filled] * filled[..., None]
