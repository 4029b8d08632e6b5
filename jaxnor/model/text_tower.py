"""SigLIP's text tower, which puts a text in the space of the picture tower's summary."""

import dataclasses
from typing import Any

import flax.linen as nn
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float, Integer
from jaxnor.model.backbone import BackboneSpec, Linear, through_blocks


class TextTower(nn.Module):
    """Tokens to a unit vector. `spec` has the sizes of the text's blocks.

    SigLIP was trained on texts padded to one length, with no mask, and reads the last position.
    So the padding is part of the input, and a shorter one gives other vectors.
    """

    spec: BackboneSpec
    vocabulary: int
    outputs: int

    @nn.compact
    def __call__(self, tokens: Integer[Array, "n token"]) -> Float[Array, "n outputs"]:
        spec = self.spec
        x = nn.Embed(self.vocabulary, spec.width, name="words")(tokens)
        x += self.param("positions", nn.initializers.zeros, x.shape[1:])[None]
        x, _ = through_blocks(spec, x, range(spec.depth))
        x = Linear(self.outputs, spec.dtype, name="head")(nn.LayerNorm(name="norm")(x[:, -1]))
        return x / jnp.linalg.norm(x, axis=-1, keepdims=True)


@dataclasses.dataclass(frozen=True)
class TextVectors:
    """The tower as a function of its weights and some tokens."""

    tower: TextTower

    def __call__(self, params: Any, tokens: Integer[Array, "n token"]) -> dict[str, Any]:
        return {"vector": self.tower.apply({"params": params}, tokens)}
