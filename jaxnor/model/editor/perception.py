"""The features that the perceptual loss compares."""

from typing import Any

import jax

from jaxnor.model.backbone import BackboneSpec, Block, Trunk
from jaxnor.model.editor.texture import Perceive


def perception(spec: BackboneSpec, params: Any) -> Perceive:
    """The tokens after each of a backbone's `spec.depth` blocks, scaled to a spread of 1."""
    trunk, params = Trunk(spec), jax.device_put(params)  # Made here, it is no part of the GAN.

    @jax.named_scope("perception")
    def perceive(pictures: jax.Array) -> list[jax.Array]:
        shape = (len(pictures), spec.picture_size, spec.picture_size, 3)
        _, kept = trunk.apply(
            {"params": params},
            jax.image.resize(pictures.astype("float32"), shape, "bilinear"),
            capture_intermediates=lambda module, _: isinstance(module, Block),
        )
        outputs = (kept["intermediates"][f"block_{n}"]["__call__"][0][0] for n in range(spec.depth))
        return [jax.nn.standardize(x) for x in outputs]

    return perceive
