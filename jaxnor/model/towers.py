"""The ensemble of small networks that reads an item's frozen features."""

import flax.linen as nn
import jax

from jaxnor.model.arrays import Array, Float, Shaped
from jaxnor.model.backbone import Linear
from jaxnor.model.precision import einsum
from jaxnor.model.spec import ModelSpec


class Towers(nn.Module):
    """Small independent networks, side by side, each with its own hidden bias for each kind."""

    spec: ModelSpec
    count: int
    width: int

    @nn.compact
    def __call__(
        self, x: Float[Array, "item inputs"], kinds: Shaped[Array, " item"]
    ) -> Float[Array, "item tower width"]:
        spec = self.spec
        in_use = not self.has_rng("dropout")
        units = self.count * spec.tower_width
        x = Linear(units, spec.dtype, name="hidden")(nn.Dropout(spec.input_dropout)(x, in_use))
        x += self.param("kind", nn.initializers.zeros, (spec.kinds, units))[kinds.astype(int)]
        x = nn.Dropout(spec.hidden_dropout)(jax.nn.gelu(x), in_use)
        shape = (self.count, spec.tower_width, self.width)
        kernel = self.param("out", nn.initializers.lecun_normal(batch_axis=0), shape)
        return einsum("ith,thw->itw", x.reshape(len(x), self.count, -1), kernel, spec.dtype)
