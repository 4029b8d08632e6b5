"""A pretrained backbone's features of pictures: cached raw, then projected for a model."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.pictures import Resize
from jaxnor.data_pipeline.stores.feature_cache import Arrays, FeatureCache
from jaxnor.model.backbone import REGION_WIDTH, BackboneSpec
from jaxnor.model.picture_features import PictureFeatures
from jaxnor.pretrained import weights
from jaxnor.pretrained.recipe import Recipe
from jaxnor.runtime.hardware import default_tuning
from jaxnor.runtime.placement import replicated
from jaxnor.runtime.streaming import Results, Rows, Streamer

FITTED_ON = 1024  # Pictures; the projection is fitted to the first of them by hash.
CHUNK = 256  # Items read at a time.
GIVEN = "given"  # The family of a backbone that is only a catalogue's embeddings.

ReadPixels = Callable[[Sequence[int]], np.ndarray]  # By position in a list of hashes.


@dataclasses.dataclass(eq=False)
class BackboneFeatures:
    """Turns pictures into a model's inputs. The weights are read only when a picture needs them.

    `projection` maps each raw feature to its input by `x @ kernel + bias`; see `fit`.
    `summary_only` is as in `PictureFeatures`.
    """

    name: str
    spec: BackboneSpec
    digest: str
    projection: Arrays
    cache_dir: Path
    recipe: Recipe
    summary_only: bool = False

    @classmethod
    def named(
        cls,
        name: str,
        size: int,
        dtype: str,
        tuned_blocks: int,
        cache_dir: Path,
        *,
        summary_only: bool = False,
        merges: bool | None = None,
        recipe: Recipe | None = None,
    ) -> "BackboneFeatures":
        """Finds or downloads a backbone. It has no projection yet, and by default a new recipe."""
        found = weights.load(weights.locate(name, cache_dir), size, dtype)
        if tuned_blocks > found.spec.depth:
            raise InputError(f"backbone.tuned_blocks is more than {name}'s {found.spec.depth}")
        spec = dataclasses.replace(found.spec, tuned_blocks=tuned_blocks)
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        recipe = recipe or Recipe.new(
            spec, found.digest, merges if summary_only and not tuned_blocks else False
        )
        features = cls(name, spec, found.digest, {}, cache_dir, recipe, summary_only)
        features.params = features._placed(found.params)
        return features

    @property
    def is_given(self) -> bool:
        """Whether it has no weights, and so reads no picture."""
        return self.spec.family == GIVEN

    @functools.cached_property
    def params(self) -> Any:
        """The backbone's weights, which must be the ones that the run was trained with."""
        if self.is_given:
            raise InputError(
                "this run learned from a catalogue's embeddings, so it reads no picture"
            )
        folder = weights.locate_same(self.name, self.digest, self.cache_dir)
        return self._placed(weights.load(folder, self.spec.picture_size, self.spec.dtype).params)

    def _placed(self, params: Any) -> Any:
        return replicated(params, "float32" if self.spec.tuned_blocks else self.spec.dtype)

    @property
    def resize(self) -> Resize:
        """How its pictures are decoded."""
        return Resize(self.spec.picture_size, self.recipe.reduced)

    @functools.cached_property
    def cache(self) -> FeatureCache:
        """Its name has all that the features depend on."""
        spec = self.spec
        decoded = "reduced" if self.recipe.reduced else "whole"
        kept = "_".join(map(str, self.recipe.kept)) or "all"
        made = "summary" if self.summary_only else "regions"
        name = f"{spec.picture_size}-{spec.dtype}-{decoded}-tuned{spec.tuned_blocks}-{kept}-{made}"
        return FeatureCache(self.cache_dir, f"{self.digest[:16]}-{name}")

    @functools.cached_property
    def plain(self) -> "BackboneFeatures":
        """The same backbone with no block tuned and no token merged."""
        spec = dataclasses.replace(self.spec, tuned_blocks=0)
        return self._with(spec=spec, recipe=Recipe(self.recipe.reduced))

    def uncached(self) -> "BackboneFeatures":
        """The same backbone with an empty cache, which is in memory alone."""
        other = self._with()
        other.cache = FeatureCache(None, "")
        return other

    def _with(self, **changes: Any) -> "BackboneFeatures":
        other = dataclasses.replace(self, **changes)
        other.params = self.params
        return other

    @functools.cached_property
    def _streamer(self) -> Streamer:
        params = self.params
        spec = self.spec.with_fused_attention(math.prod(self.spec.grid))
        network = PictureFeatures(spec, self.summary_only, self.recipe.kept)
        return Streamer(network, params, default_tuning().backbone_pictures)

    def stream(self, batches: Iterator[Rows]) -> Iterator[Results]:
        """The raw features of batches of keys and pixels, in any order."""
        for first in itertools.islice(batches, 1):
            yield from self._streamer.stream(itertools.chain([first], batches))

    def of_pixels(self, pixels: np.ndarray) -> Arrays:
        """Raw features, as the backbone gives them. The cache is neither read nor written."""
        return self._streamer(pixels)

    def raw(self, hashes: Sequence[str], read: ReadPixels) -> Arrays:
        """The same, through the cache."""
        return self.cache.fetch(hashes, lambda positions: self.of_pixels(read(positions)))

    def fit(self, sample: Arrays) -> None:
        """Standardises summaries and colours, and takes any regions' principal components."""
        summary = sample["summary"].astype(np.float32)
        histograms = sample["colours"].astype(np.float32)
        spread = (histograms - histograms.mean(axis=0)).std() + 1e-4
        kernels = {
            "summary": (summary, np.diag(1 / (summary.std(axis=0) + 1e-3))),
            "colours": (histograms, np.eye(histograms.shape[1]) / spread),
        }
        if "regions" in sample:
            regions = sample["regions"].reshape(-1, self.spec.width).astype(np.float32)
            kernels["regions"] = regions, _components(regions)
        for name, (x, kernel) in kernels.items():
            self.projection[f"{name}.kernel"] = np.ascontiguousarray(kernel, np.float32)
            self.projection[f"{name}.bias"] = (-x.mean(axis=0) @ kernel).astype(np.float32)

    def projected(self, raw: Arrays) -> Arrays:
        """The model's inputs."""
        inputs = dict(raw)
        for name in raw.keys() - {"tokens"}:
            x = raw[name].astype(np.float32)
            kernel = self.projection[f"{name}.kernel"]
            product = x @ kernel if name == "regions" else x * np.diag(kernel).copy()
            inputs[name] = (product + self.projection[f"{name}.bias"]).astype(np.float16)
        return inputs

    def tuned_params(self) -> Any:
        """The first weights of `TunedBlocks`: with them it gives the frozen features."""
        layers = {
            name: {part: self.projection[f"{name}.{part}"] for part in ("kernel", "bias")}
            for name in ("summary", "regions")[: 2 - self.summary_only]
        }
        frozen = {"patches", "positions", "class_token", "first_norm"}
        frozen |= {f"block_{at}" for at in range(self.spec.depth - self.spec.tuned_blocks)}
        return layers | {
            "head": jax.device_get({k: x for k, x in self.params.items() if k not in frozen})
        }


def _components(regions: np.ndarray) -> np.ndarray:
    """Halfway to white: the first few components would otherwise drown the rest."""
    variances, axes = np.linalg.eigh(np.cov(regions.T))
    leading = variances[::-1][:REGION_WIDTH]
    leading = np.maximum(leading, 1e-6)
    axes = axes[:, ::-1][:, :REGION_WIDTH] / (leading**0.25 * np.sqrt(leading).mean() ** 0.5)
    return np.pad(axes, ((0, 0), (0, REGION_WIDTH - len(leading))))
