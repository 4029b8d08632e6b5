"""From the editor's config to its Flax modules, its frozen backbone, and their compiled use."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config.compute import tuning
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.data_pipeline.photos.labels import Scheme
from jaxnor.data_pipeline.stores.feature_cache import FeatureCache
from jaxnor.model.editor.parser import Parser, PatchTokens
from jaxnor.model.editor.shape import ShapeVae
from jaxnor.model.editor.texture import Perceive, TextureGan, perception
from jaxnor.pretrained import weights
from jaxnor.runtime.chunks import in_chunks

STAGES = ("parser", "shape", "texture")
CHUNK = 16
PIXEL_PATCH = 8  # Without a backbone, a token is a patch of this many pixels a side.


def check(config: ConfigDict) -> None:
    """Refuses sizes that the networks cannot take."""
    unit = 2**config.texture.halvings
    if any(
        side % unit or side < max(8, 2 * unit) for side in (config.data.height, config.data.width)
    ):
        raise InputError(
            f"data.height and data.width must be multiples of {unit} (2 ** texture.halvings), "
            f"and at least {max(8, 2 * unit)}"
        )
    if config.parser.width % 2:
        raise InputError("parser.width must be even")
    if config.texture.shortcut and min(config.texture.code, config.texture.ablation_code or 3) < 3:
        raise InputError("texture.shortcut needs codes of at least 3 numbers")
    if config.texture.contrast and config.texture.code < 5:
        raise InputError("texture.contrast needs a code of at least 5 numbers")
    for stage in STAGES:
        if config[stage].batch_size % (devices := jax.device_count()):
            raise InputError(f"{stage}.batch_size must be a multiple of the {devices} devices")
    for side in ("parsed_size", "close_up_width"):
        if not config.backbone.name and config.data[side] % PIXEL_PATCH:
            raise InputError(f"without a backbone, data.{side} must be a multiple of {PIXEL_PATCH}")


def build(config: ConfigDict, scheme: Scheme, perceive: Perceive | None = None) -> dict[str, Any]:
    """The modules, by the name of their stage."""
    shared = {"labels": len(scheme.labels), "dtype": tuning(config).dtype}
    texture = configs.section(TextureGan, config.texture, perceive=perceive, **shared)
    frame = config.data.height, config.data.width
    mirrors = not config.data.close_up_width
    modules = {
        "parser": configs.section(Parser, config.parser, mirrors=mirrors, **shared),
        "shape": configs.section(ShapeVae, config.shape, frame=frame, **shared),
        "texture": texture,
    }
    if (code := config.texture.ablation_code) not in (0, texture.code):
        modules["texture-ablation"] = texture.clone(code=code, contrast=False)
    return modules


class Network:
    """A module whose methods run compiled, on host arrays with any number of rows."""

    def __init__(self, module: nn.Module, params: Any) -> None:
        self.params = params
        self._apply = jax.jit(module.apply, static_argnames="method")

    def __call__(self, method: str, *rows: np.ndarray) -> Any:
        """One row has its own compiled shape, and all other counts share a second."""
        function = functools.partial(self._apply, {"params": self.params}, method=method)
        return in_chunks(function, 1 if len(rows[0]) == 1 else CHUNK, *rows)


@dataclasses.dataclass
class Backbone:
    """Gives the parser's tokens and the perceptual loss's features. It is read when first used."""

    config: ConfigDict
    expected: str | None = None  # The digest that a run was trained with.

    @property
    def digest(self) -> str:
        """The SHA-256 of its weights, or nothing if the config names none."""
        return self._reader[0] if self.config.backbone.name else ""

    def tokens(self, scenes: np.ndarray) -> np.ndarray:
        """The parser's input, [picture, row, column, feature]."""
        if self.config.backbone.name:
            at_once = 1 if len(scenes) == 1 else tuning(self.config).parsed_pictures
            return in_chunks(self._reader[1], at_once, scenes)
        rows, columns = np.array(scenes.shape[1:3]) // PIXEL_PATCH
        patches = scenes.reshape(len(scenes), rows, PIXEL_PATCH, columns, -1).swapaxes(2, 3)
        return (patches.reshape(len(scenes), rows, columns, -1) / 127.5 - 1).astype(np.float16)

    def cached_tokens(self, keys: Sequence[str], read: Callable[..., np.ndarray]) -> np.ndarray:
        """The same, computed once for each key. `read` gives the scenes at a list of positions."""
        if not self.config.backbone.name:
            return self.tokens(read(list(range(len(keys)))))
        return self._cache.fetch(keys, lambda at: {"tokens": self.tokens(read(at))})["tokens"]

    def perceive(self) -> Perceive | None:
        """The perceptual loss's features, if it is on."""
        texture = self.config.texture
        if not (self.config.backbone.name and texture.perceptual):
            return None
        found = self._load(texture.perceptual_size, "texture.perceptual_size")
        depth = min(texture.perceptual_blocks, found.spec.depth)
        return perception(dataclasses.replace(found.spec, depth=depth), found.params)

    def _load(self, size: int, setting: str, width: int = 0) -> weights.Pretrained:
        name = self.config.backbone.name
        if self.expected is None:
            folder = weights.locate(name, default_cache())
        else:
            folder = weights.locate_same(name, self.expected, default_cache())
        return weights.load(folder, size, tuning(self.config).dtype, setting, width)

    @functools.cached_property
    def _reader(self) -> tuple[str, Callable[[np.ndarray], jax.Array]]:
        data = self.config.data
        found = self._load(data.parsed_size, "data.parsed_size", data.close_up_width)
        if (middle := self.config.backbone.middle_block) >= found.spec.depth:
            raise InputError(f"backbone.middle_block must be below its {found.spec.depth} blocks")
        after = (middle, found.spec.depth) if middle else (found.spec.depth,)
        compiled = jax.jit(PatchTokens(found.spec, after).apply)
        return found.digest, functools.partial(compiled, {"params": jax.device_put(found.params)})

    @functools.cached_property
    def _cache(self) -> FeatureCache:
        data = self.config.data
        name = f"{self.digest[:16]}-{data.parsed_size}-{tuning(self.config).dtype}"
        name += f"-{data.close_up_width}-{self.config.backbone.middle_block}-patches"
        return FeatureCache(default_cache(), name)
