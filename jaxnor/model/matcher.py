"""From two items' regions, by mutual attention, to the logit that they match (eq. 3 to 12)."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float
from jaxnor.model.interface import Items, Match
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


class Side(NamedTuple):
    """All that can be computed of a top, or of a bottom, before its partner is known."""

    picture: Attendable | None
    latent: Float[Array, "*item latent"]
    shared: Float[Array, "*item hidden"]  # The latent factors' part of eq. 11.


class Matcher(nn.Module):
    """The matching decoder. As in the paper's equations, no layer has a bias."""

    spec: ModelSpec
    latent_width: int

    def setup(self) -> None:
        spec = self.spec
        xavier = nn.initializers.xavier_uniform()
        self.visual_width = spec.item_width * spec.pictures
        if spec.pictures:
            self.attention = MutualAttention(spec)
            self.w_p = self.param("w_p", xavier, (2 * spec.channels, spec.item_width))
        shape = (self.visual_width + self.latent_width, spec.match_width)
        self.w_s = self.param("w_s", xavier, shape)
        self.u_s = self.param("u_s", xavier, shape)
        self.w_r = self.param("w_r", xavier, (spec.match_width, 2))

    def prepare(self, items: Items, is_top: bool) -> Side:
        """The work that is done once for an item."""
        kernel = (self.w_s if is_top else self.u_s)[self.visual_width :]
        picture = self.attention.prepare(items.regions) if self.spec.pictures else None
        return Side(picture, items.vector, matmul(items.vector, kernel, self.spec.dtype))

    def represent(self, top: Side, bottom: Side) -> tuple[Array, Array]:
        """Eq. 4 to 8 for one pair: visual vectors [2, m_v] and attention [2, L], top first."""
        if top.picture is None or bottom.picture is None:
            return jnp.zeros((2, 0)), jnp.zeros((2, 0))
        attended, weights = zip(
            self.attention(top.picture, bottom.picture),
            self.attention(bottom.picture, top.picture),
            strict=True,
        )
        visual = jax.nn.relu(matmul(jnp.stack(attended), self.w_p, self.spec.dtype))
        return visual, jnp.stack(weights)

    def __call__(self, top: Side, bottom: Side) -> Match:
        """Eq. 10 to 12 for one pair. The score is the difference of eq. 12's two logits."""
        visual, attention = self.represent(top, bottom)
        kernel = jnp.concatenate([self.w_s[: self.visual_width], self.u_s[: self.visual_width]])
        hidden = matmul(visual.ravel(), kernel, self.spec.dtype) + top.shared + bottom.shared
        score = (jax.nn.relu(hidden) * (self.w_r[:, 1] - self.w_r[:, 0])).sum()
        joined = jnp.concatenate([visual[0], top.latent, visual[1], bottom.latent])
        return Match(score, attention, joined)
