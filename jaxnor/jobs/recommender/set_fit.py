"""What is particular to the training of the set model."""

import functools
import logging
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.prepare.outfit_batches import OutfitBatches
from jaxnor.data_pipeline.prepare.questions import NONE, Questions
from jaxnor.evaluation import outfits
from jaxnor.evaluation.holdout import Holdout
from jaxnor.jobs.recommender import mixing
from jaxnor.jobs.recommender.model_fit import ModelFit
from jaxnor.jobs.recommender.validation import Embedding
from jaxnor.model.interface import Items, OutfitModel, take
from jaxnor.model.set_model import OutfitBatch
from jaxnor.scoring.judge import ModelJudge

FEWEST_OUTFITS = 50  # With fewer to train on, the scorer that needs no training answers alone.

log = logging.getLogger("jaxnor")


class SetFit(ModelFit):
    """It trains on outfits, and is judged by the mean of compatibility AUC and FITB."""

    @classmethod
    def steps_per_epoch(cls, config: ConfigDict, dataset: Dataset) -> int:
        enough = len(dataset.outfits["train"]) >= FEWEST_OUTFITS
        return super().steps_per_epoch(config, dataset) if enough else 0

    def batches(self, streamed: bool) -> OutfitBatches:
        dataset, fetch = self._dataset, self._inputs if streamed else None
        slots = self._config.data.max_items
        return OutfitBatches(
            self._batch_spec(),
            dataset.outfits["train"],
            dataset.rejected,
            dataset.items,
            slots,
            fetch,
        )

    def _draw(self) -> Callable[[], Any]:
        first, key = np.zeros(1, np.int32), jax.random.key(self._config.seed)
        init = jax.jit(functools.partial(self._model.init, method="embed"))
        inputs = self._inputs(first)
        return lambda: init(key, inputs, first, first)["params"]

    def _validated(self, valid: Holdout) -> np.ndarray:
        every = np.concatenate([x.ravel() for x in vars(valid.questions).values()])
        return np.unique(every[every != NONE])

    def _validation(
        self, valid: Holdout, embedding: Embedding
    ) -> Callable[[Any], dict[str, float]]:
        rows = {
            name: np.where(x == NONE, NONE, np.searchsorted(embedding.items, x))
            for name, x in vars(valid.questions).items()
        }

        def validate(params: Any) -> dict[str, float]:
            if len(rows["real"]) < mixing.FEWEST_VALID:
                return {}
            table = jax.device_get(embedding(params))
            self._scorer.params = jax.device_put(jax.device_get(params))
            judge = ModelJudge(self._scorer, table, self._inputs.kinds[embedding.items])
            parts = outfits.per_question(
                Questions(**rows), judge, valid.popularity[embedding.items], None
            )
            means = outfits.summary(parts) or {}
            found = {name: means[name] for name in ("auc", "fitb") if means.get(name) is not None}
            return found | {"mean": float(np.mean(list(found.values())))} if found else {}

        return validate

    def _particulars(self) -> dict[str, Any]:
        return {"batch_type": OutfitBatch, "chosen_by": "mean", "fused": True}

    @functools.cached_property
    def _every_item(self) -> Items:
        return super()._features(np.arange(len(self._dataset.items)))

    def _features(self, numbers: np.ndarray) -> Items:
        return take(self._every_item, numbers)

    def _finished(self) -> OutfitModel:
        has_trained = bool(self.steps_per_epoch(self._config, self._dataset))
        mix = mixing.chosen(self._scorer, self._every_item, self._dataset, has_trained=has_trained)
        log.info("The scorer is %s.", mixing.described(mix))
        return self._model.clone(mix=mix)
