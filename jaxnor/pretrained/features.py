"""A pretrained backbone's features of pictures: cached raw, then projected to 49 x 64."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.prepare import colours, garments
from jaxnor.data_pipeline.stores.feature_cache import Arrays, FeatureCache
from jaxnor.model.backbone import REGION_WIDTH, BackboneSpec, Head, Trunk, pool_regions
from jaxnor.model.interface import OutfitModel
from jaxnor.pretrained import weights
from jaxnor.runtime.chunks import padded
from jaxnor.runtime.hardware import default_tuning
from jaxnor.runtime.placement import DEVICES, local_sharding

FITTED_ON = 1024  # Pictures; the projection is fitted to the first of them by hash.
CHUNK = 256  # Items read at a time. Also the most that a killed feature computation loses.

ReadPixels = Callable[[Sequence[int]], np.ndarray]  # By position in a list of hashes.


def pictures_at_once() -> int:
    """How many go through the backbone together, over all of this process's devices."""
    return default_tuning().backbone_pictures * jax.local_device_count()


def _forward(spec: BackboneSpec, whole: bool, params: Any, pictures: jax.Array) -> dict[str, Any]:
    tokens = Trunk(spec).apply({"params": params}, pictures)
    features: dict[str, Any] = {"tokens": tokens}
    if whole:
        patches, summary = Head(spec).apply({"params": params}, tokens)  # type: ignore[misc]
        features = {"regions": pool_regions(patches), "summary": summary}
    return {name: x.astype("float16") for name, x in features.items()}


class BackboneFeatures:
    """Turns pictures into a model's inputs. The weights are read only when a picture needs them.

    `projection` maps each raw feature to its input by `x @ kernel + bias`; see `fit`. With
    `finds_garment`, the colours are the garment's alone, without a floor or a person's skin.
    """

    def __init__(
        self,
        name: str,
        spec: BackboneSpec,
        digest: str,
        projection: Arrays,
        cache_dir: Path,
        *,
        finds_garment: bool = False,
    ) -> None:
        self.name, self.spec, self.digest, self.projection = name, spec, digest, projection
        self.cache_dir, self.finds_garment = cache_dir, finds_garment
        self._compiled = jax.jit(functools.partial(_forward, spec), static_argnums=0)

    @classmethod
    def named(
        cls,
        name: str,
        size: int,
        dtype: str,
        tuned_blocks: int,
        cache_dir: Path,
        *,
        finds_garment: bool = False,
    ) -> "BackboneFeatures":
        """Finds or downloads a backbone. It has no projection yet."""
        found = weights.load(weights.locate(name, cache_dir), size, dtype)
        if tuned_blocks > found.spec.depth:
            raise InputError(f"backbone.tuned_blocks is more than {name}'s {found.spec.depth}")
        spec = dataclasses.replace(found.spec, tuned_blocks=tuned_blocks)
        name = str(Path(name).resolve()) if Path(name).is_dir() else name
        features = cls(name, spec, found.digest, {}, cache_dir, finds_garment=finds_garment)
        features.params = jax.device_put(found.params, local_sharding())
        return features

    @functools.cached_property
    def params(self) -> Any:
        """The backbone's weights, which must be the ones that the run was trained with."""
        folder = weights.locate(self.name, self.cache_dir)
        found = weights.load(folder, self.spec.picture_size, self.spec.dtype)
        if found.digest != self.digest:
            raise InputError(f"{folder} is not the version of {self.name} that the run used")
        return jax.device_put(found.params, local_sharding())

    def _raw(self, hashes: Sequence[str], read: ReadPixels, whole: bool, keep: bool) -> Arrays:
        spec, histogram, counted = self.spec, colours.histogram, "colours"
        if self.finds_garment:
            histogram, counted = garments.histogram, f"garment-colours-v{garments.VERSION}"
        tallied: dict[int, np.ndarray] = {}

        def network(positions: list[int]) -> Arrays:
            size, parts = 1 if len(hashes) == 1 else pictures_at_once(), []
            sharding = local_sharding(*[DEVICES] * (size > 1))
            for start in range(0, len(positions), size):
                some = positions[start : start + size]
                pixels = read(some)
                sent = jax.device_put(padded(pixels, size), sharding)
                parts.append(self._compiled(whole, self.params, sent))
                # While the devices work, the host counts colours and reads the next pictures.
                tallied.update(zip(some, map(histogram, pixels), strict=True))
                parts[-2:-1] = jax.device_get(parts[-2:-1])
            return jax.tree.map(lambda *each: np.concatenate(each)[: len(positions)], *parts)

        def histograms(positions: list[int]) -> Arrays:
            if rest := [at for at in positions if at not in tallied]:
                tallied.update(zip(rest, map(histogram, read(rest)), strict=True))
            return {"colours": np.stack([tallied[at] for at in positions])}

        name = f"{self.digest[:16]}-{spec.picture_size}-{spec.dtype}"
        name += "" if whole else f"-before-last-{spec.tuned_blocks}"
        parts = ((name, network), (f"{counted}-{spec.picture_size}", histograms))
        return {
            key: x
            for part, compute in parts
            for key, x in FeatureCache(self.cache_dir, part)
            .fetch(hashes, compute, keep=keep)
            .items()
        }

    def raw(self, hashes: Sequence[str], read: ReadPixels) -> Arrays:
        """The frozen backbone's pooled regions and summary, and the colour histogram."""
        return self._raw(hashes, read, whole=True, keep=True)

    def fit(self, sample: Arrays) -> None:
        """Standardises summaries and colours, and takes the regions' principal components."""
        regions = sample["regions"].reshape(-1, self.spec.width).astype(np.float32)
        variances, axes = np.linalg.eigh(np.cov(regions.T))
        # Halfway to white: the first few components would otherwise drown the rest.
        leading = np.maximum(variances[::-1][:REGION_WIDTH], 1e-6)
        axes = axes[:, ::-1][:, :REGION_WIDTH] / (leading**0.25 * np.sqrt(leading).mean() ** 0.5)
        summary, histograms = sample["summary"].astype(np.float32), sample["colours"]
        spread = (histograms - histograms.mean(axis=0)).std() + 1e-4
        kernels = {
            "regions": (regions, np.pad(axes, ((0, 0), (0, REGION_WIDTH - len(leading))))),
            "summary": (summary, np.diag(1 / (summary.std(axis=0) + 1e-3))),
            "colours": (histograms, np.eye(histograms.shape[1]) / spread),
        }
        for name, (x, kernel) in kernels.items():
            self.projection[f"{name}.kernel"] = np.ascontiguousarray(kernel, np.float32)
            self.projection[f"{name}.bias"] = (-x.mean(axis=0) @ kernel).astype(np.float32)

    def __call__(
        self, hashes: Sequence[str], read: ReadPixels, *, keep: bool = True, regions: bool = True
    ) -> Arrays:
        """The model's inputs. With `keep`, new raw features go into the cache."""
        inputs = self._raw(hashes, read, not self.spec.tuned_blocks, keep)
        if not regions:
            del inputs["regions"]
        for name in inputs.keys() - {"tokens"}:
            product = inputs[name].astype(np.float32) @ self.projection[f"{name}.kernel"]
            inputs[name] = (product + self.projection[f"{name}.bias"]).astype(np.float16)
        return inputs

    def tuned_params(self, like: Any) -> Any:
        """The first weights of `TunedBlocks`: with them it gives the frozen features."""
        layers = {
            name: {part: self.projection[f"{name}.{part}"] for part in ("kernel", "bias")}
            for name in ("regions", "summary")
        }
        return layers | {"head": jax.device_get({name: self.params[name] for name in like["head"]})}


def picture_inputs(
    model: OutfitModel,
    backbone: BackboneFeatures | None,
    hashes: Sequence[str],
    read: ReadPixels,
    *,
    keep: bool = True,
) -> Arrays:
    """The inputs that come from pictures, for a model of any kind."""
    if backbone:
        return backbone(hashes, read, keep=keep, regions=not model.whole_outfits)
    if model.reads == "pictures" and model.spec.pictures:
        return {"pictures": read(range(len(hashes)))}
    return {}
