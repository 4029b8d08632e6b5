"""Each epoch's validation, shared among all devices of all processes.

Every device reads its share of the items, from the resident inputs if there are any. The features
are gathered on all of them, and each scores its share of the lists. Only scores reach the host.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.data_pipeline.prepare.batches import fetched
from jaxnor.data_pipeline.prepare.questions import NONE
from jaxnor.data_pipeline.prepare.vocabulary import Vocabulary, sentence
from jaxnor.evaluation import rouge
from jaxnor.evaluation.holdout import FEWEST_VALID, Holdout, Outcome, headline
from jaxnor.evaluation.outfits import Judge
from jaxnor.jobs.recommender.inputs import ItemInputs
from jaxnor.model.arrays import Array
from jaxnor.model.interface import Inputs, Items, take
from jaxnor.runtime.hardware import default_tuning
from jaxnor.runtime.placement import DEVICES
from jaxnor.scoring import grouping
from jaxnor.scoring.scorer import MOST_PAIRS, Scorer
from jaxnor.training.resident import Resident

COMMENTED = 128  # The most pairs whose comments are written after each epoch.
TOTAL = "total"  # AUC plus ROUGE-L, so that the chosen epoch can both rank and write.


def items_of(holdout: Holdout) -> np.ndarray:
    """The numbers of the items in its `headline` questions, in order."""
    asked = vars(holdout.questions).values() if holdout.questions else holdout.listed()
    return np.setdiff1d(np.concatenate([x.ravel() for x in asked]), NONE).astype(np.int32)


def _dealt(values: np.ndarray, most: int) -> np.ndarray:
    """[device, turn, value] with at most so many values in a turn. The last value fills up."""
    devices = jax.device_count()
    turns = -(-len(values) // (devices * most))
    size = -(-len(values) // (devices * turns))
    return values.take(np.arange(devices * turns * size), mode="clip").reshape(devices, turns, size)


def _local(dealt: np.ndarray) -> np.ndarray:
    """This process's devices' part, as [turn, device, ...]."""
    return np.split(dealt, jax.process_count())[jax.process_index()].swapaxes(0, 1)


@dataclasses.dataclass
class Embedding:
    """Called with weights, it gives every device the features of `items`, in order."""

    scorer: Scorer
    items: np.ndarray
    resident: Resident
    resident_items: np.ndarray  # In order.
    inputs: ItemInputs  # Reads the items if `resident` is empty.

    def __post_init__(self) -> None:
        def embed(params: Any, streamed: Inputs, kept: Resident, rows: Array, *rest: Array) -> Any:
            return self.scorer.compiled["embed"](params, streamed | kept.rows(rows), *rest)

        self._embed = jax.pmap(embed, DEVICES, in_axes=(None, 0, 0, 0, 0, 0))
        self._gather = jax.pmap(_table, DEVICES, out_axes=None)

    def __call__(self, params: Any) -> Items:
        """A row for each item, and then some that fill up."""
        parts: list[Items] = []
        for numbers in _local(_dealt(self.items, default_tuning().embedded)):
            streamed = fetched(None if self.resident.inputs else self.inputs, numbers)
            rows = np.searchsorted(self.resident_items, numbers).astype(np.int32)
            kinds = self.inputs.kinds[numbers]
            parts.append(self._embed(params, streamed, self.resident, rows, numbers, kinds))
            jax.block_until_ready(parts[-3:-2])  # Streamed inputs must not pile up.
        return self._gather(parts)


@dataclasses.dataclass
class Commenting:
    """Called with weights and their `Embedding`, it gives the comments' ROUGE-L F."""

    scorer: Scorer
    vocabulary: Vocabulary
    rows: np.ndarray  # Of each pair's top and bottom, in the embedding.
    references: list[list[str]]

    @classmethod
    def of(cls, holdout: Holdout, embedding: Embedding, words: Vocabulary) -> "Commenting | None":
        """None if the model writes no comments, or the split has none."""
        usable = np.flatnonzero(np.isin(holdout.pairs, embedding.items).all(axis=1))
        if not (embedding.scorer.model.spec.vocabulary and len(usable)):
            return None
        chosen = np.random.default_rng(0).permutation(usable)[:COMMENTED]
        rows = np.searchsorted(embedding.items, holdout.pairs[chosen])
        return cls(embedding.scorer, words, rows, [holdout.references[at] for at in chosen])

    def __call__(self, params: Any, table: Items) -> float:
        self.scorer.params = jax.device_put(jax.device_get(params))
        local = jax.tree.map(lambda x: x.addressable_data(0), table)
        sides = (jax.device_get(take(local, rows)) for rows in self.rows.T)
        written = np.asarray(self.scorer.comment(*sides).words)
        comments = (sentence(self.vocabulary.decode(row)) for row in written)
        cases = list(zip(comments, self.references, strict=True))
        return rouge.mean(rouge.of_cases(cases, rouge.rule_for(self.references)))["rouge-l"]["f"]


@dataclasses.dataclass
class Validation:
    """Called with weights, by all processes together, it gives each of them the `headline`."""

    holdout: Holdout
    embedding: Embedding
    # What measures any questions on whole outfits, given how to make a judge of a scorer.
    ask: Callable[[Holdout, Callable[[Scorer], Judge]], dict[str, float]] | None = None
    commenting: Commenting | None = None

    def __post_init__(self) -> None:
        def scores(params: Any, table: Items, blocks: tuple) -> Array:
            return jax.lax.all_gather(self.embedding.scorer.within(params, table, *blocks), DEVICES)

        self._score = jax.pmap(scores, DEVICES, in_axes=(None, None, 0), out_axes=None)

    def __call__(self, params: Any) -> dict[str, float]:
        questions = self.holdout.questions
        if not len(self.embedding.items) or (questions and len(questions.real) < FEWEST_VALID):
            return {}
        table = self.embedding(params)
        if questions:
            return self._ask(params, table)
        found = headline(self._rank(params, table).summary)
        if self.commenting:
            found["rouge-l"] = self.commenting(params, table)
            found[TOTAL] = found["auc"] + found["rouge-l"]
        return found

    def _rows(self, outfits: np.ndarray) -> np.ndarray:
        return np.where(outfits == NONE, NONE, np.searchsorted(self.embedding.items, outfits))

    def _ask(self, params: Any, table: Items) -> dict[str, float]:
        params = jax.device_put(jax.device_get(params))
        table = jax.device_get(table)

        def judge_of(scorer: Scorer) -> Judge:
            scorer.params = params
            return Judge(lambda outfits: scorer.score(table, self._rows(outfits)))

        assert self.ask
        return self.ask(self.holdout, judge_of)

    def _rank(self, params: Any, table: Items) -> Outcome:
        places, turns = self._plan
        found = np.stack([self._score(params, table, turn) for turn in turns], axis=1)
        return self.holdout.rank(found.ravel()[at] for at in places)

    @functools.cached_property
    def _plan(self) -> tuple[list[np.ndarray], list[Any]]:
        """Where each direction's scores will lie, and this process's blocks for each turn."""
        listed = self.holdout.listed()
        tops, bottoms = self._rows(np.concatenate(listed)).T
        order = np.argsort(tops, stable=True)
        shares = _dealt(order, MOST_PAIRS)
        tops, bottoms = (x[shares.reshape(-1, shares.shape[-1])] for x in (tops, bottoms))
        blocks = grouping.alike(tops, bottoms), grouping.alike(bottoms, tops)
        blocks = jax.tree.map(lambda x: _local(x.reshape(*shares.shape[:2], *x.shape[1:])), blocks)
        turns = [take(blocks, turn) for turn in range(shares.shape[1])]
        return np.split(np.argsort(order), [len(listed[0])]), turns


def _table(parts: list[Items]) -> Items:
    mine = jax.tree.map(lambda *each: jnp.concatenate(each), *parts)

    def whole(x: Array) -> Array:
        if x.size:
            return jax.lax.all_gather(x, DEVICES, tiled=True)
        return jnp.zeros((jax.lax.axis_size(DEVICES) * len(x), *x.shape[1:]), x.dtype)

    return jax.tree.map(whole, mine)
