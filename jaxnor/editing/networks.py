"""From the editor's config to its Flax modules and their compiled inference."""

import dataclasses
import functools
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config.compute import tuning
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.photos.labels import Scheme
from jaxnor.model.editor.parser import Parser, ParserSpec
from jaxnor.model.editor.shape import ShapeSpec, ShapeVae
from jaxnor.model.editor.texture import Perceive, TextureGan, TextureSpec
from jaxnor.runtime.chunks import in_chunks

CHUNK = 16


def check(config: ConfigDict) -> None:
    """Refuses sizes that the networks cannot take."""
    unit = 2**config.texture.halvings
    if any(side % unit or side < max(8, 2 * unit) for side in frame(config)):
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
    for stage in ("parser", "shape", "texture"):
        if config[stage].batch_size % jax.device_count():
            raise InputError(
                f"{stage}.batch_size must be a multiple of the {jax.device_count()} devices"
            )


def frame(config: ConfigDict) -> tuple[int, int]:
    """The height and width of the generators' pictures."""
    return config.data.height, config.data.width


def build(config: ConfigDict, scheme: Scheme, perceive: Perceive | None = None) -> dict[str, Any]:
    """The modules, by the name of their stage."""
    shared = {"labels": len(scheme.labels), "dtype": tuning(config).dtype}
    texture = configs.section(TextureSpec, config.texture, **shared)
    mirrors = not config.data.close_up_width
    modules = {
        "parser": Parser(configs.section(ParserSpec, config.parser, mirrors=mirrors, **shared)),
        "shape": ShapeVae(configs.section(ShapeSpec, config.shape, frame=frame(config), **shared)),
        "texture": TextureGan(texture, perceive),
    }
    if (code := config.texture.ablation_code) not in (0, texture.code):
        smaller = dataclasses.replace(texture, code=code, contrast=False)
        modules["texture-ablation"] = TextureGan(smaller, perceive)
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
