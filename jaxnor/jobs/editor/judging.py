"""The classifier's training and evaluation, with the supplement's ablation."""

import dataclasses
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.data_pipeline.errors import InputError, TrainingError
from jaxnor.jobs.editor import improvement
from jaxnor.model.editor import fashionability
from jaxnor.model.editor.codes import Outfits

TRAINING_SWAPS = 32  # Donors drawn for each training garment.


class Judge:
    """`codes` has each stage's codes of all photos. Donors stay within their split."""

    def __init__(
        self,
        config: ConfigDict,
        codes: dict[str, np.ndarray],
        worn: np.ndarray,
        splits: dict[str, np.ndarray],
    ) -> None:
        self._config, self._codes, self._worn, self._splits = config, codes, worn, splits
        self.outfits, self.scale = self._scaled("texture")
        self._swaps = {
            split: self.outfits[numbers].swaps(
                TRAINING_SWAPS if split == "train" else improvement.SWAPS_EACH, 0
            )
            for split, numbers in splits.items()
        }

    def _scaled(self, stage: str) -> tuple[Outfits, np.ndarray]:
        parts = self._codes[stage], self._codes["shape"], self._worn
        scale = Outfits.of(*parts)[self._splits["train"]].spread(parts[0].shape[-1])
        scale = scale if self._config.classifier.standardise else np.ones_like(scale)
        return Outfits.of(*parts, scale), scale

    def fit(self, outfits: Outfits | None = None) -> Any:
        """A classifier's weights. It takes seconds, so it has no checkpoints."""
        config, codes = self._config, (outfits or self.outfits).codes[self._splits["train"]]
        spec = configs.section(fashionability.ClassifierSpec, config.classifier)
        params = jax.device_get(
            fashionability.fit(spec, jax.random.key(config.seed), codes, self._swaps["train"])
        )
        if not all(np.isfinite(x).all() for x in jax.tree.leaves(params)):
            raise TrainingError(
                "the classifier's weights are not finite; try a lower learning_rate"
            )
        return params

    def measure(self, params: Any, split: str) -> dict[str, Any]:
        """The classifier's accuracy and each method's edits."""
        config, held, swaps = self._config, self.outfits[self._splits[split]], self._swaps[split]
        spec, inventory = (
            configs.section(fashionability.EditSpec, config.edit),
            self.outfits[self._splits["train"]],
        )
        return {
            "classifier": {
                "balanced_accuracy": improvement.balanced_accuracy(params, held, swaps),
                "called_fine": improvement.called_fine(spec, params, inventory, held),
            },
            "edits": improvement.evaluate(
                spec, params, inventory, held, swaps, config.evaluation.neighbours
            ),
        }

    def ablation(self) -> dict[str, float | None]:
        """Table 1: validation accuracy from each kind and size of code, on the same negatives."""
        size, variants = self._config.shape.code, {}
        variants[f"shape {size}"] = self.outfits.codes[..., -size:]
        for stage in sorted(self._codes.keys() - {"shape"}, reverse=True):
            codes = self._scaled(stage)[0].codes
            name = f"texture {codes.shape[-1] - size}"
            variants |= {name: codes[..., :-size], f"{name} and shape {size}": codes}
        each = {name: dataclasses.replace(self.outfits, codes=x) for name, x in variants.items()}
        return {
            name: improvement.balanced_accuracy(
                self.fit(x), x[self._splits["valid"]], self._swaps["valid"]
            )
            for name, x in each.items()
        }


def check(worn: np.ndarray) -> None:
    """Refuses training photos from which no negative can be made."""
    if worn.sum(axis=0).max() < 2:
        raise InputError(
            "no top, skirt, pants or dress is in two training masks; check their labels"
        )
