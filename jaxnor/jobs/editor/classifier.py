"""The classifier's training and evaluation, with the supplement's ablation."""

from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.data_pipeline.errors import TrainingError
from jaxnor.jobs.editor.improvement import Methods, balanced_accuracy
from jaxnor.model.editor import fashionability
from jaxnor.model.editor.codes import OutfitCodes

SWAPS = {"train": 32, "valid": 4, "test": 4}  # Donors drawn for each garment, within its split.


class ClassifierStage:
    """`codes` has each stage's codes of all photos."""

    def __init__(self, config: ConfigDict, codes: dict, worn: np.ndarray, splits: dict) -> None:
        self._config = config
        self._codes = codes
        self._worn = worn
        self._splits = splits
        self.outfits, self.scale = self._scaled("texture")
        self._swaps = {name: self.outfits[x].swaps(SWAPS[name], 0) for name, x in splits.items()}

    def _scaled(self, stage: str) -> tuple[OutfitCodes, np.ndarray]:
        parts = self._codes[stage], self._codes["shape"], self._worn
        scale = OutfitCodes.of(*parts)[self._splits["train"]].spread(parts[0].shape[-1])
        scale = scale if self._config.classifier.standardise else np.ones_like(scale)
        return OutfitCodes.of(*parts, scale), scale

    def fit(self, codes: np.ndarray) -> Any:
        """A classifier's weights. It takes seconds, so it has no checkpoints."""
        spec = configs.section(fashionability.ClassifierSpec, self._config.classifier)
        key = jax.random.key(self._config.seed)
        params = fashionability.fit(spec, key, codes[self._splits["train"]], self._swaps["train"])
        if not all(np.isfinite(x).all() for x in jax.tree.leaves(params)):
            raise TrainingError("the classifier's weights are not finite; lower its learning_rate")
        return jax.device_get(params)

    def measure(self, params: Any, split: str) -> dict[str, Any]:
        """The classifier's accuracy and each method's edits."""
        spec = configs.section(fashionability.EditSpec, self._config.edit)
        methods = Methods(spec, params, self.outfits[self._splits["train"]])
        held = self.outfits[self._splits[split]]
        return {
            "classifier": {
                "balanced_accuracy": balanced_accuracy(params, held, self._swaps[split]),
                "called_fine": float(methods.edited(held, held.worn)[2].mean()),
            },
            "edits": methods.evaluate(held, self._swaps[split], self._config.evaluation.neighbours),
        }

    def ablation(self) -> dict[str, float | None]:
        """Table 1: validation accuracy from each kind and size of code, on the same negatives."""
        size = self._config.shape.code
        variants = {f"shape {size}": self.outfits.codes[..., -size:]}
        for stage in sorted(self._codes.keys() - {"shape"}, reverse=True):
            codes = self._scaled(stage)[0].codes
            name = f"texture {codes.shape[-1] - size}"
            variants |= {name: codes[..., :-size], f"{name} and shape {size}": codes}
        accuracies = {}
        for name, codes in variants.items():
            valid = OutfitCodes(codes, self._worn)[self._splits["valid"]]
            accuracies[name] = balanced_accuracy(self.fit(codes), valid, self._swaps["valid"])
        return accuracies
