"""All that differs in training by the sort of model, in one table."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.data_pipeline.demo import looks, wardrobe
from jaxnor.data_pipeline.prepare.batches import Batches, BatchSpec, Fetch, OutfitBatches
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.prepare.epochs import Epochs
from jaxnor.evaluation.holdout import headline
from jaxnor.jobs.recommender import mixing
from jaxnor.jobs.recommender.inputs import ItemInputs
from jaxnor.model.interface import Batch, OutfitModel, take
from jaxnor.model.set_model import SetModel
from jaxnor.model.whole_outfits import OutfitBatch, WholeOutfitModel
from jaxnor.runtime.placement import DEVICES
from jaxnor.scoring.scorer import Scorer
from jaxnor.training import step


class Objective(NamedTuple):
    """How the models of one sort are fed, started, chosen and finished."""

    unit: str  # What a row of a batch is called.
    demo: ModuleType  # The catalogue to use without `--data`.
    batches: Callable[[BatchSpec, Dataset, Fetch], Epochs]
    drawing: Callable[..., Callable[[], Any]]  # It returns what draws random weights.
    chosen_by: str  # The figure of the validation's `headline` that picks the best epoch.
    fewest: int = 1  # With fewer training outfits nothing is trained, if it needs over one.
    fused: bool = False  # See `Task`.
    asking: Callable[[Any], Any] = lambda _: None  # From the scorer, `Validation.ask`.
    finish: Callable[..., OutfitModel] = lambda scorer, *_: scorer.model  # The model to store.
    described: Callable[[Any], str] = lambda _: ""  # What `finish` chose, for the report.


def _pairs(spec: BatchSpec, data: Dataset, fetch: Fetch) -> Batches:
    counts = np.array([len(texts) if spec.max_comments else 0 for texts in data.comments["train"]])
    return Batches(spec, data.pairs["train"], data.items.groups, data.words, counts, fetch)


def _outfits(spec: BatchSpec, data: Dataset, fetch: Fetch) -> OutfitBatches:
    return OutfitBatches(spec, data.outfits["train"], data.rejected, data.items, fetch)


def _from_loss(model: OutfitModel, spec: BatchSpec, inputs: ItemInputs) -> Callable[[], Any]:
    """Under one `jit`, the model is traced once for both its shapes and its weights."""
    example = take(Batch(**_pairs(spec, inputs.dataset, None)(0)), np.s_[:1])
    example = example._replace(inputs=take(inputs.example(3), None))
    draw = jax.jit(functools.partial(step.initial_params, model, spec.seed))
    return functools.partial(draw, example)


def _from_embed(model: OutfitModel, spec: BatchSpec, inputs: ItemInputs) -> Callable[[], Any]:
    """This needs no batch, and a catalogue may have no outfits to make one of."""
    first = np.zeros(1, np.int32)
    init = jax.jit(functools.partial(model.init, method="embed"))
    return lambda: init(jax.random.key(spec.seed), inputs.example(1), first, first)["params"]


def _from_all(model: OutfitModel, spec: BatchSpec, inputs: ItemInputs) -> Callable[[], Any]:
    """A model may make its weights in any of its methods."""
    slots: Any = np.zeros((1, 2), np.int32)
    present = slots == 0
    rows = take(inputs.example(2), None)
    example = OutfitBatch(slots, present, present[:, 0], slots, slots, slots[..., None], rows)

    def every_method(bound: Any, batch: OutfitBatch) -> None:
        bound(batch)
        items = bound.embed_batch(batch)
        bound.score(items, batch.present)
        bound.query(items.vector, batch.present, batch.kinds[:, 0], jnp.zeros((1, 3)))

    def draw(batch: OutfitBatch) -> Any:
        keys = dict.fromkeys(("params", "dropout"), jax.random.key(spec.seed))
        return model.init(keys, batch, method=every_method)["params"]

    on_a_device = jax.vmap(draw, axis_name=DEVICES, out_axes=None)
    return functools.partial(jax.jit(on_a_device), take(example, None))


def _as_trained(scorer: Scorer) -> Callable[..., dict[str, float]]:
    return lambda holdout, judge_of: headline(holdout.ask(judge_of(scorer)).summary)


_OF_OUTFITS = Objective(
    "outfit", looks, _outfits, _from_all, "mean", fused=True, asking=_as_trained
)
_OBJECTIVES: dict[type, Objective] = {
    OutfitModel: Objective("pair", wardrobe, _pairs, _from_loss, "auc"),
    WholeOutfitModel: _OF_OUTFITS,
    SetModel: _OF_OUTFITS._replace(
        drawing=_from_embed,
        fewest=50,
        asking=mixing.AsServed,
        finish=mixing.chosen,
        described=mixing.described,
    ),
}


def objective_of(model: type[OutfitModel]) -> Objective:
    """That of the nearest class that it extends."""
    return next(_OBJECTIVES[base] for base in model.__mro__ if base in _OBJECTIVES)
