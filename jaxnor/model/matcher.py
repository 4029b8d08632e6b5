"""From two items' features to the logit that they match (eq. 4 to 12)."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float
from jaxnor.model.attention import Attendable, MutualAttention
from jaxnor.model.interface import Items, Match
from jaxnor.model.precision import matmul
from jaxnor.model.spec import ModelSpec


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
