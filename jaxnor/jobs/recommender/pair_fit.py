"""What is particular to the training of a pair model."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxnor.config import compute
from jaxnor.data_pipeline.prepare.batches import Batches
from jaxnor.evaluation.holdout import Holdout
from jaxnor.jobs.recommender import validation
from jaxnor.jobs.recommender.model_fit import ModelFit
from jaxnor.model.interface import Batch, take
from jaxnor.training import rooms, step


class PairFit(ModelFit):
    """It trains on pairs with their negatives and comments, and is judged by AUC."""

    def batches(self, streamed: bool) -> Batches:
        dataset = self._dataset
        counts = np.array([len(texts) for texts in dataset.comments["train"]])
        return Batches(
            self._batch_spec(),
            dataset.pairs["train"],
            dataset.items.groups,
            dataset.words,
            counts * bool(self._model.spec.vocabulary),
            self._inputs if streamed else None,
        )

    def _draw(self) -> Callable[[], Any]:
        """Under one `jit`, the model is traced once for both its shapes and its weights."""
        example = take(Batch(**self.batches(streamed=False)(0)), np.s_[:1])._replace(
            inputs=take(self._inputs(np.zeros(3, int)), None)
        )
        draw = jax.jit(functools.partial(step.initial_params, self._model, self._config.seed))
        return functools.partial(draw, example)

    def _validated(self, valid: Holdout) -> np.ndarray:
        return validation.items_of(valid)

    def _validation(self, valid: Holdout, embedding: validation.Embedding) -> validation.Validation:
        return validation.Validation(valid, embedding)

    def _particulars(self) -> dict[str, Any]:
        if not (self._model.spec.vocabulary and compute.tuning(self._config).rooms):
            return {}
        batches = self.batches(streamed=False)
        sample = [batches(number)["lengths"] for number in range(rooms.SAMPLED_STEPS)]
        return {"rooms": rooms.fitted(sample, jax.device_count(), self._dataset.words.shape[1])}
