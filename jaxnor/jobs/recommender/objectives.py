"""All that differs in training by a model's `batch_type`, in one table."""

import functools
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxnor.data_pipeline.demo import looks, wardrobe
from jaxnor.data_pipeline.prepare.batches import Batches, BatchSpec, Fetch, OutfitBatches
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.prepare.epochs import Epochs
from jaxnor.jobs.recommender import mixing
from jaxnor.jobs.recommender.inputs import ItemInputs
from jaxnor.model.interface import Batch, OutfitModel, take
from jaxnor.model.set_model import OutfitBatch
from jaxnor.training import step


class Objective(NamedTuple):
    """How the models that train on one type of batch are fed, started, chosen and finished."""

    unit: str  # What a row of a batch is called.
    demo: ModuleType  # The catalogue to use without `--data`.
    batches: Callable[[BatchSpec, Dataset, Fetch], Epochs]
    drawing: Callable[..., Callable[[], Any]]  # It returns what draws random weights.
    chosen_by: str  # The figure of the validation's `headline` that picks the best epoch.
    fewest: int = 1  # With fewer training outfits, nothing is trained.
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
    example = example._replace(inputs=take(inputs(np.zeros(3, int)), None))
    draw = jax.jit(functools.partial(step.initial_params, model, spec.seed))
    return functools.partial(draw, example)


def _from_embed(model: OutfitModel, spec: BatchSpec, inputs: ItemInputs) -> Callable[[], Any]:
    """This needs no batch, and a catalogue may have no outfits to make one of."""
    first = np.zeros(1, np.int32)
    init = jax.jit(functools.partial(model.init, method="embed"))
    return lambda: init(jax.random.key(spec.seed), inputs(first), first, first)["params"]


OBJECTIVES: dict[type, Objective] = {
    Batch: Objective("pair", wardrobe, _pairs, _from_loss, "auc"),
    OutfitBatch: Objective(
        unit="outfit",
        demo=looks,
        batches=_outfits,
        drawing=_from_embed,
        chosen_by="mean",
        fewest=50,
        fused=True,
        asking=mixing.AsServed,
        finish=mixing.chosen,
        described=mixing.described,
    ),
}
