"""Mutual attention (eq. 3 to 7), split into work for each item and work for each pair."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float
from jaxnor.model.precision import matmul
from jaxnor.model.spec import ModelSpec


class Attendable(NamedTuple):
    """An item's terms of eq. 4, which hold whatever it is paired with."""

    regions: Float[Array, "*item region feature"]  # f
    keys: Float[Array, "*item region feature"]  # Wa f
    query: Float[Array, "*item feature"]  # Ua g


class MutualAttention(nn.Module):
    """One set of weights serves both directions. Switched off, it weighs all regions equally."""

    spec: ModelSpec

    def setup(self) -> None:
        if self.spec.mutual_attention:
            width = 2 * self.spec.channels
            xavier = nn.initializers.xavier_uniform()
            self.w_a = self.param("w_a", xavier, (width, width))
            self.u_a = self.param("u_a", xavier, (width, width))
            self.v_a = self.param("v_a", xavier, (width, 1))

    def prepare(self, regions: Float[Array, "*item region feature"]) -> Attendable:
        """Eq. 3, and both products inside eq. 4."""
        regions = regions.astype(jnp.float32)
        summary = regions.mean(axis=-2)
        if not self.spec.mutual_attention:
            return Attendable(regions, regions, summary)
        keys = matmul(regions, self.w_a, self.spec.dtype)
        return Attendable(regions, keys, matmul(summary, self.u_a, self.spec.dtype))

    def __call__(
        self, item: Attendable, partner: Attendable
    ) -> tuple[Float[Array, " feature"], Float[Array, " region"]]:
        """Eq. 4 to 6 for one pair: the item's features as its partner weighs them, and alpha."""
        if self.spec.mutual_attention:
            # Without the barrier, XLA shares v_a's broadcast between directions, and so stores it.
            v_a, query = jax.lax.optimization_barrier((self.v_a.T, partner.query[None]))
            energy = (jnp.tanh(item.keys + query) * v_a).sum(axis=-1)
        else:
            energy = jnp.zeros(len(item.regions))
        # Fused with what follows, the sum above runs three times slower on a CPU.
        weights = jax.nn.softmax(jax.lax.optimization_barrier(energy))
        return (weights[:, None] * item.regions).sum(axis=0), weights
