"""Each epoch's validation, shared among all devices of all processes.

Every device reads its share of the items, from the resident inputs if there are any. The features
are gathered on all of them, and each scores its share of the pairs. Only scores reach the host.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.data_pipeline.prepare.splits import DIRECTIONS
from jaxnor.evaluation.holdout import Holdout, mean_of_directions
from jaxnor.jobs.recommender.inputs import ItemInputs
from jaxnor.model.arrays import Array
from jaxnor.model.interface import Inputs, Items, take
from jaxnor.runtime.hardware import default_tuning
from jaxnor.runtime.placement import DEVICES
from jaxnor.scoring import grouping
from jaxnor.scoring.scorer import MOST_PAIRS, Scorer
from jaxnor.training.resident import Resident


def items_of(holdout: Holdout) -> np.ndarray:
    """The numbers of all its queries and candidates, in order."""
    parts = [x for lists in holdout.lists.values() for x in (lists.queries, lists.candidates)]
    return np.unique(np.concatenate(parts)).astype(np.int32)


def _dealt(values: np.ndarray, most: int) -> np.ndarray:
    """[device, turn, value] with at most so many values in a turn. The last value fills up."""
    devices = jax.device_count()
    turns = -(-len(values) // (devices * most))
    size = -(-len(values) // (devices * turns))
    return values.take(np.arange(devices * turns * size), mode="clip").reshape(devices, turns, size)


def _local(dealt: np.ndarray) -> np.ndarray:
    """This process's devices' part, as [turn, device, ...]."""
    return np.split(dealt, jax.process_count())[jax.process_index()].swapaxes(0, 1)


class Embedding:
    """Called with weights, it gives every device the features of some items, in order.

    `held` lists the items in `resident`, in order. If that is empty, `inputs` reads them.
    """

    def __init__(
        self,
        scorer: Scorer,
        items: np.ndarray,
        resident: Resident,
        held: np.ndarray,
        inputs: ItemInputs,
    ) -> None:
        self.scorer, self.items = scorer, items
        self._resident, self._held, self._inputs = resident, held, inputs
        self._embed = jax.pmap(self._features, DEVICES, in_axes=(None, 0, 0, 0, 0, 0))
        self._gather = jax.pmap(_table, DEVICES, out_axes=None)

    def __call__(self, params: Any) -> Items:
        """A row for each item, and then some that fill up."""
        parts: list[Items] = []
        for numbers in _local(_dealt(self.items, default_tuning().embedded)):
            streamed = {} if self._resident.inputs else self._inputs(numbers.ravel())
            streamed = {k: x.reshape(*numbers.shape, *x.shape[1:]) for k, x in streamed.items()}
            rows = np.searchsorted(self._held, numbers).astype(np.int32)
            given = numbers, self._inputs.kinds[numbers], rows, streamed, self._resident
            parts.append(self._embed(params, *given))
            jax.block_until_ready(parts[-3:-2])  # Streamed inputs must not pile up.
        return self._gather(parts)

    def _features(
        self,
        params: Any,
        numbers: Array,
        kinds: Array,
        rows: Array,
        streamed: Inputs,
        resident: Resident,
    ) -> Items:
        inputs = streamed | resident.rows(rows)
        return self.scorer.compiled["embed"](params, inputs, numbers, kinds)


class Validation:
    """Called with weights, by all processes together, it gives each of them the same metrics."""

    def __init__(self, holdout: Holdout, embedding: Embedding) -> None:
        self._holdout, self._embedding = holdout, embedding
        self._scorer, self._items = embedding.scorer, embedding.items
        self._score = jax.pmap(self._scores, DEVICES, in_axes=(None, None, 0), out_axes=None)
        if len(self._items):
            self._plan()

    def _plan(self) -> None:
        pairs = []
        for direction, of_tops in DIRECTIONS.items():
            lists = self._holdout.lists[direction]
            both = [lists.queries.repeat(np.diff(lists.starts)), lists.candidates]
            pairs.append(np.searchsorted(self._items, both if of_tops else both[::-1]))
        tops, bottoms = np.concatenate(pairs, axis=1)
        self._order = np.argsort(tops, stable=True)
        shares = _dealt(self._order, MOST_PAIRS)
        flat = shares.reshape(-1, shares.shape[-1])
        blocks = (
            grouping.alike(tops[flat], bottoms[flat]),
            grouping.alike(bottoms[flat], tops[flat]),
        )
        blocks = jax.tree.map(lambda x: _local(x.reshape(*shares.shape[:2], *x.shape[1:])), blocks)
        self._turns = [take(blocks, turn) for turn in range(shares.shape[1])]

    def __call__(self, params: Any) -> dict[str, float]:
        """MAP, MRR and AUC, as the mean of both directions."""
        if not len(self._items):
            return {}
        table = self._embedding(params)
        found = np.stack([self._score(params, table, turn) for turn in self._turns], axis=1)
        scores = np.empty(len(self._order), np.float32)
        scores[self._order] = found.ravel()[: len(scores)]
        cut = len(self._holdout.lists[next(iter(DIRECTIONS))].candidates)
        by_query = dict(zip(DIRECTIONS.values(), np.split(scores, [cut]), strict=True))
        return mean_of_directions(self._holdout.rank(lambda _, tops: by_query[tops]).summary)

    def _scores(self, params: Any, table: Items, blocks: tuple) -> Array:
        return jax.lax.all_gather(self._scorer.within(params, table, *blocks), DEVICES)


def _table(parts: list[Items]) -> Items:
    mine = jax.tree.map(lambda *each: jnp.concatenate(each), *parts)

    def whole(x: Array) -> Array:
        if x.size:
            return jax.lax.all_gather(x, DEVICES, tiled=True)
        return jnp.zeros((jax.lax.axis_size(DEVICES) * len(x), *x.shape[1:]), x.dtype)

    return jax.tree.map(whole, mine)
