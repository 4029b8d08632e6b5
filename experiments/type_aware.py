"""The type-aware embedding (Vasileva et al., ECCV 2018), on a frozen backbone.

Each two kinds compare items in a space of their own: a learned mask on one general embedding. The
metric is the learned one. There is no text, so the paper's similarity and text losses are left out.
"""

import flax.linen as nn
import jax.numpy as jnp
from ml_collections import ConfigDict

import jaxnor
from jaxnor import config as configs
from jaxnor.model.arrays import Array, Bool, Float, Int
from jaxnor.model.interface import Inputs, Items, Losses
from jaxnor.model.whole_outfits import OutfitBatch, kinds_in, shares, the_rest

PENALTY = 5e-4  # Of the masks' L1 norm, and of the general embeddings' length.


class TypeAware(jaxnor.WholeOutfitModel):
    """An item's vector is its projection towards each kind, its general length, and its kind."""

    width: int = 128
    hidden: int = 512
    margin: float = 0.2
    wrong: int = 8  # Negatives for each pair. The paper draws one.

    def setup(self) -> None:
        kinds = self.spec.kinds
        self.noise = nn.Dropout(self.spec.input_dropout)
        self.general = nn.Sequential([nn.Dense(self.hidden), nn.gelu, nn.Dense(self.width)])
        self.masks = self.param("masks", nn.initializers.uniform(1.0), (kinds, kinds, self.width))
        self.metric = self.param("metric", nn.initializers.ones, (self.width,))

    def retrieval_width(self) -> int:
        """The projections."""
        return self.spec.kinds * self.width

    def embed(self, inputs: Inputs, rows: Int[Array, " item"], kinds: Int[Array, " item"]) -> Items:
        """Each projection has unit length."""
        seen = jnp.hstack([inputs["summary"], self.spec.colour_weight * inputs["colours"]])
        general = self.general(self.noise(seen.astype(jnp.float32), not self.has_rng("dropout")))
        masked = general[:, None] * nn.relu(self.masks + self.masks.swapaxes(0, 1))[kinds]
        masked /= jnp.sqrt((masked**2).sum(axis=-1, keepdims=True) + 1e-12)
        length = jnp.linalg.norm(general, axis=-1)
        return Items.of(jnp.column_stack([masked.reshape(len(kinds), -1), length, kinds]))

    def _towards(
        self, vectors: Float[Array, "*item vector"], kinds: Int[Array, "*item other"]
    ) -> Float[Array, "*item other width"]:
        spaces = vectors[..., :-2].reshape(*vectors.shape[:-1], self.spec.kinds, self.width)
        return jnp.take_along_axis(spaces, kinds[..., None], axis=-2)

    def _pairs(self, vectors: Float[Array, "outfit slot vector"]) -> Array:
        """[outfit, slot, slot, width]: each item in the space that it shares with each other."""
        kinds = kinds_in(vectors)
        return self._towards(vectors, jnp.repeat(kinds[:, None], kinds.shape[1], axis=1))

    def score(self, items: Items, present: Bool[Array, "outfit slot"]) -> Float[Array, " outfit"]:
        """The mean over its pairs."""
        spaces = self._pairs(items.vector)
        pairs = the_rest(present) & present[..., None]
        similarities = (spaces * spaces.swapaxes(1, 2)) @ self.metric
        return similarities.sum(axis=(1, 2), where=pairs) / pairs.sum(axis=(1, 2)).clip(1)

    def query(
        self,
        vectors: Float[Array, "outfit slot vector"],
        present: Bool[Array, "outfit slot"],
        wanted: Int[Array, " outfit"],
        prior: Float[Array, "outfit 3"],
    ) -> Float[Array, "outfit retrieval"]:
        """Its product with an item is that item's mean similarity to the outfit's."""
        asked = jnp.broadcast_to(wanted[:, None, None], (*present.shape, 1))
        given = self._towards(vectors, asked)[:, :, 0] * self.metric[None, None]
        weights = shares(present)[..., None] * nn.one_hot(kinds_in(vectors), self.spec.kinds)
        return jnp.einsum("osk,osw->okw", weights, given).reshape(len(wanted), -1)

    def __call__(self, batch: OutfitBatch) -> Losses:
        """A triplet loss for each two items of an outfit, with negatives of the second's kind."""
        items = self.embed_batch(batch)
        wrong, exists = self.negatives(batch, items, self.wrong)
        spaces = self._pairs(items.vector)
        anchors = spaces.swapaxes(1, 2) * self.metric[None, None, None]
        shape = (*exists.shape, batch.kinds.shape[1])
        rivals = self._towards(wrong.vector, jnp.broadcast_to(batch.kinds[:, None, None], shape))
        right = (spaces * anchors).sum(axis=-1)[:, :, None]
        hinges = nn.relu(self.margin - right + jnp.einsum("osnaw,osaw->osna", rivals, anchors))
        counted = exists[..., None] & the_rest(batch.present & batch.liked[:, None])[:, :, None]
        lengths = items.vector[..., -2].sum(where=batch.present)
        masks = batch.present.sum() * jnp.abs(self.masks).sum(axis=-1).mean()
        return {
            "triplets": hinges.sum(where=counted) / self.wrong,
            "penalties": PENALTY * (lengths + masks),
        }


def get_config() -> ConfigDict:
    """The default model's data and optimiser. The values were chosen on MANGO's validation."""
    config = configs.with_model(configs.load("outfits"), TypeAware)
    config.model.input_dropout = 0.5
    config.train.epochs = 50
    config.train.patience = 5
    config.demo = ()
    return config
