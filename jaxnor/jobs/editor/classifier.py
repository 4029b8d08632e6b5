"""The classifier's inputs, and the measures of it and of its edits (supplement, section IV)."""

import dataclasses
import functools
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.jobs.editor import classifier_training
from jaxnor.model.editor import fashionability
from jaxnor.model.editor.codes import OutfitCodes
from jaxnor.runtime.chunks import in_chunks
from jaxnor.storage.run_folder import RunFolder

SWAPS = {"train": 32, "valid": 4, "test": 4}  # Donors drawn for each garment, within its split.
MOST_NEGATIVES = 3240  # The paper's number, as reported by others.
SENSITIVITY = (5, 20)  # Other sizes of the ground-truth set.

_score = jax.jit(fashionability.score)


class ClassifierStage:
    """`codes` has each stage's codes of all photos.

    `train` sets `params`, and `ablation`, which is the paper's Table 1 on `valid`.
    """

    def __init__(self, config: ConfigDict, codes: dict, worn: np.ndarray, splits: dict) -> None:
        self._config = config
        self._codes = codes
        self._worn = worn
        self._splits = splits
        self.params: Any = None
        self.ablation: dict[str, float | None] = {}
        self.outfits, self.scale = self._scaled("texture")
        self._swaps = {name: self.outfits[x].swaps(SWAPS[name], 0) for name, x in splits.items()}

    def _scaled(self, stage: str) -> tuple[OutfitCodes, np.ndarray]:
        parts = self._codes[stage], self._codes["shape"], self._worn
        scale = OutfitCodes.of(*parts)[self._splits["train"]].spread(parts[0].shape[-1])
        scale = scale if self._config.classifier.standardise else np.ones_like(scale)
        return OutfitCodes.of(*parts, scale), scale

    def train(self, run: RunFolder) -> None:
        """Trains one on each kind and size of code, with the same negatives."""
        for name, codes in self._variants().items():
            is_main = codes is self.outfits.codes
            folder = "classifier" if is_main else f"classifier-{name.replace(' ', '-')}"
            given = codes[self._splits["train"]], self._swaps["train"]
            params = classifier_training.train(self._config, run, folder, *given)
            valid = OutfitCodes(codes, self._worn)[self._splits["valid"]]
            self.ablation[name] = balanced_accuracy(params, valid, self._swaps["valid"])
            if is_main:
                self.params = params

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

    def _variants(self) -> dict[str, np.ndarray]:
        size = self._config.shape.code
        variants = {f"shape {size}": self.outfits.codes[..., -size:]}
        for stage in sorted(self._codes.keys() - {"shape"}, reverse=True):
            codes = (self.outfits if stage == "texture" else self._scaled(stage)[0]).codes
            name = f"texture {codes.shape[-1] - size}"
            variants |= {name: codes[..., :-size], f"{name} and shape {size}": codes}
        return variants


def scores(params: Any, codes: np.ndarray) -> np.ndarray:
    """The classifier's logit for any number of outfits."""
    return in_chunks(functools.partial(_score, params), 256, codes)


def balanced_accuracy(params: Any, outfits: OutfitCodes, swaps: np.ndarray) -> float | None:
    """The mean of the shares of real and of spoiled outfits that are judged rightly."""
    if not len(swaps):
        return None
    real = scores(params, outfits.codes[outfits.worn.any(axis=1)]) > 0
    spoiled = scores(params, outfits.spoiled(swaps).codes) <= 0
    return float((real.mean() + spoiled.mean()) / 2)


def ground_truth(held: OutfitCodes, swap: np.ndarray) -> np.ndarray:
    """The swapped label's garments in other held-out outfits, those most like the rest first.

    The outfit itself and its donor are left out: the donor's garment would be at distance zero.
    """
    outfit, garment, donor = swap
    others = np.setdiff1d(np.flatnonzero(held.worn[:, garment]), (outfit, donor))
    gaps = np.delete(held.codes[others] - held.codes[outfit], garment, axis=1)
    return held.codes[others[np.argsort((gaps**2).sum(axis=(1, 2)), kind="stable")], garment]


@dataclasses.dataclass(frozen=True)
class Methods:
    """Fashion++ and its baselines, each of which mends an outfit with an inventory garment."""

    spec: fashionability.EditSpec
    params: Any  # The classifier's.
    inventory: OutfitCodes

    def edited(self, outfits: OutfitCodes, allowed: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each outfit: the garment edited, its code after each step, and whether it is fine."""
        free = np.broadcast_to(allowed[..., None], outfits.codes.shape)
        given = self.spec, self.params, outfits.codes, free, self.inventory.typical()
        garments, path, logits = jax.device_get(fashionability.edit(*given))
        return garments, path[np.arange(len(path)), 1:, garments], self.spec.is_fine(logits)

    def evaluate(self, held: OutfitCodes, swaps: np.ndarray, neighbours: int) -> dict | None:
        """Medians for each method, which is scored on the inventory garment that it retrieves.

        Improvement is the swapped garment's least distance to its ground truth before the edit,
        over that after; editing another garment, or calling the outfit fine, leaves it at 1.
        Change is the distance moved, less the distance to the nearest inventory garment.
        """
        usable = (held.worn.sum(axis=0) > 2) & self.inventory.worn.any(axis=0)
        is_usable = usable[swaps[:, 1]]
        swaps = np.random.default_rng(0).permutation(swaps[is_usable])[:MOST_NEGATIVES]
        if not len(swaps):
            return None
        spoiled = held.spoiled(swaps)
        sizes = sorted({neighbours, *SENSITIVITY})
        truths = [ground_truth(held, swap)[: sizes[-1]] for swap in swaps]

        def distance(codes: np.ndarray, size: int) -> np.ndarray:
            gaps = (x[:, None] - truth[:size] for x, truth in zip(codes, truths, strict=True))
            return np.stack([np.linalg.norm(x, axis=-1).min(axis=1) for x in gaps]) + 1e-9

        results: dict[str, Any] = {"negatives": len(swaps)}
        for method, (garments, wanted, fine) in self._proposals(spoiled, swaps[:, 1]).items():
            is_right = (garments == swaps[:, 1]) & ~fine
            before = spoiled.codes[np.arange(len(swaps)), garments, None]
            after = self._retrieved(garments, wanted)
            least = np.linalg.norm(self._retrieved(garments, before) - before, axis=-1)
            change = np.median(np.linalg.norm(after - before, axis=-1) - least, axis=0).tolist()
            gains = {
                size: np.where(is_right[:, None], distance(before, size) / distance(after, size), 1)
                for size in sizes
            }
            medians = {size: np.median(x, axis=0).tolist() for size, x in gains.items()}
            results[method] = {
                "improvement": medians[neighbours][-1],
                "change": change[-1],
                "improved": float((gains[neighbours][:, -1] > 1).mean()),
                "right_garment": float(is_right.mean()),
                "called_fine": float(fine.mean()),
                "improvement_by_set_size": {str(size): x[-1] for size, x in medians.items()},
            }
            if len(change) > 1:
                results[method]["by_step"] = {"improvement": medians[neighbours], "change": change}
        return results

    def _proposals(self, spoiled: OutfitCodes, swapped: np.ndarray) -> dict[str, tuple]:
        """Each method's answers, as `edited` gives them. Only the automatic one may decline."""
        never = np.zeros(len(swapped), bool)
        rng = np.random.default_rng(0)
        best = [self._best(outfit, g) for outfit, g in zip(spoiled.codes, swapped, strict=True)]
        drawn = [rng.choice(self.inventory.garments(garment)) for garment in swapped]
        own = spoiled.codes[np.arange(len(swapped)), swapped]
        return {
            "fashionpp": (*self.edited(spoiled, np.eye(4, dtype=bool)[swapped])[:2], never),
            "automatic": self.edited(spoiled, spoiled.worn & self.inventory.worn.any(axis=0)),
            "similarity_only": (swapped, own[:, None], never),
            "fashion_only": (swapped, np.stack(best)[:, None], never),
            "random": (swapped, np.stack(drawn)[:, None], never),
        }

    def _best(self, outfit: np.ndarray, garment: int) -> np.ndarray:
        """The inventory garment that gives an outfit its highest score."""
        options = self.inventory.garments(garment)
        tried = np.tile(outfit, (len(options), 1, 1))
        tried[:, garment] = options
        return options[scores(self.params, tried).argmax()]

    def _retrieved(self, garments: np.ndarray, wanted: np.ndarray) -> np.ndarray:
        """The inventory's nearest to each of the codes [outfit, step, code]."""
        pairs = zip(garments, wanted, strict=True)
        rows = np.stack([self.inventory.nearest(garment, x, 1)[:, 0] for garment, x in pairs])
        return self.inventory.codes[rows, garments[:, None]]
