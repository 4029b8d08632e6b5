"""What the editor takes from a pretrained backbone: the parser's tokens and a perceptual loss."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from jaxnor.config.compute import tuning
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.data_pipeline.stores.feature_cache import FeatureCache
from jaxnor.model.backbone import BackboneSpec, Head, Trunk
from jaxnor.model.editor.perception import perception
from jaxnor.model.editor.texture import Perceive
from jaxnor.pretrained import weights
from jaxnor.runtime.chunks import in_chunks

PIXEL_PATCH = 8  # Without a backbone, a token is a patch of this many pixels a side.


def _patch_tokens(spec: BackboneSpec, middle: int, params: Any, pictures: jax.Array) -> jax.Array:
    """The last block's tokens, after those that the first `middle` blocks give."""
    weights, rest = {"params": params}, spec.depth - (middle or spec.depth)
    split = dataclasses.replace(spec, tuned_blocks=rest)
    early = Trunk(split).apply(weights, pictures)
    heads = [Head(spec), Head(split)] if rest else [Head(spec)]
    return jnp.concatenate([head.apply(weights, early)[0] for head in heads], -1).astype("float16")


class EditorBackbone:
    """The config's backbone, read when first needed. `digest` is what a run was trained with."""

    def __init__(self, config: ConfigDict, digest: str | None = None) -> None:
        self._config, self._expected, self.name = config, digest, config.backbone.name
        for side in () if self.name else ("parsed_size", "close_up_width"):
            if config.data[side] % PIXEL_PATCH:
                raise InputError(
                    f"without a backbone, data.{side} must be a multiple of {PIXEL_PATCH}"
                )

    def _load(self, size: int, setting: str, width: int = 0) -> weights.Pretrained:
        folder = weights.locate(self.name, default_cache())
        found = weights.load(folder, size, tuning(self._config).dtype, setting, width)
        if self._expected not in (None, found.digest):
            raise InputError(f"{folder} is not the version of {self.name} that the run used")
        return found

    @functools.cached_property
    def _reader(self) -> tuple[str, Callable[[np.ndarray], jax.Array]]:
        data, middle = self._config.data, self._config.backbone.middle_block
        found = self._load(data.parsed_size, "data.parsed_size", data.close_up_width)
        if middle >= found.spec.depth:
            raise InputError(f"backbone.middle_block must be below its {found.spec.depth} blocks")
        compiled = jax.jit(functools.partial(_patch_tokens, found.spec, middle))
        return found.digest, functools.partial(compiled, jax.device_put(found.params))

    @property
    def digest(self) -> str:
        """The SHA-256 of the backbone's weights, or nothing."""
        return self._reader[0] if self.name else ""

    def tokens(self, scenes: np.ndarray) -> np.ndarray:
        """The parser's input, [picture, row, column, feature]."""
        if self.name:
            many = tuning(self._config).parsed_pictures
            return in_chunks(self._reader[1], 1 if len(scenes) == 1 else many, scenes)
        count, (rows, columns) = len(scenes), np.array(scenes.shape[1:3]) // PIXEL_PATCH
        patches = scenes.reshape(count, rows, PIXEL_PATCH, columns, -1).swapaxes(2, 3)
        return (patches.reshape(count, rows, columns, -1) / 127.5 - 1).astype(np.float16)

    def cached_tokens(
        self, keys: Sequence[str], read: Callable[[list[int]], np.ndarray]
    ) -> np.ndarray:
        """The same, computed once for each key. `read` gives the scenes at some positions."""
        if not self.name:
            return self.tokens(read(list(range(len(keys)))))
        return self._cache.fetch(keys, lambda at: {"tokens": self.tokens(read(at))})["tokens"]

    @functools.cached_property
    def _cache(self) -> FeatureCache:
        data, middle = self._config.data, self._config.backbone.middle_block
        name = f"{self.digest[:16]}-{data.parsed_size}-{tuning(self._config).dtype}"
        name += f"-{data.close_up_width}-{middle}" if data.close_up_width or middle else ""
        return FeatureCache(default_cache(), f"{name}-patches")

    def perceive(self) -> Perceive | None:
        """The perceptual loss's features, if it is on."""
        texture = self._config.texture
        if not (self.name and texture.perceptual):
            return None
        found = self._load(texture.perceptual_size, "texture.perceptual_size")
        depth = min(texture.perceptual_blocks, found.spec.depth)
        return perception(dataclasses.replace(found.spec, depth=depth), found.params)
