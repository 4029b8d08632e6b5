"""The features that the perceptual loss compares."""

from collections.abc import Callable
from typing import Any

import jax

from jaxnor.model.backbone import BackboneSpec, Block, Trunk

Perceive = Callable[[jax.Array], list[jax.Array]]  # From RGB pictures to features, shallow first.


def perception(spec: BackboneSpec, params: Any) -> Perceive:
    """The tokens after each of a backbone's `spec.depth` blocks, scaled to a spread of 1."""
    trunk = Trunk(spec)  # Made here, it is no part of the GAN.
    params = jax.device_put(params)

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
