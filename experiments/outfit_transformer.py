"""OutfitTransformer (Sarkar et al., WACV 2023), on a frozen backbone.

Both tasks train together, and an embedding of the wanted kind stands for its description.
"""

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax import Array
from ml_collections import ConfigDict

import jaxnor
from jaxnor import config as configs


class Layer(nn.Module):
    """Of a transformer's encoder. There are no positions, as an outfit is a set."""

    heads: int
    dropout: float

    @nn.compact
    def __call__(self, x: Array, present: Array) -> Array:
        drop = nn.Dropout(self.dropout, deterministic=not self.has_rng("dropout"))
        attend = nn.MultiHeadAttention(self.heads)
        x += drop(attend(nn.LayerNorm()(x), mask=present[:, None, None]))
        hidden = nn.gelu(nn.Dense(2 * x.shape[-1])(nn.LayerNorm()(x)))
        return x + drop(nn.Dense(x.shape[-1])(hidden))


class OutfitTransformer(jaxnor.WholeOutfitModel):
    """Each field is a setting, such as `model.layers`."""

    width: int = 64
    layers: int = 2
    heads: int = 8
    dropout: float = 0.1
    margin: float = 2.0

    def setup(self) -> None:
        self.noise = nn.Dropout(self.spec.input_dropout)
        self.picture = nn.Sequential([nn.Dense(512), nn.gelu, nn.Dense(self.width)])
        self.kinds = nn.Embed(self.spec.kinds, self.width)
        self.tokens = nn.Embed(1 + self.spec.kinds, self.width)  # The outfit's, then each target's.
        self.encoder = [Layer(self.heads, self.dropout) for _ in range(self.layers)]
        self.classify = nn.Sequential([nn.LayerNorm(), nn.Dense(1)])
        self.target = nn.Sequential([nn.LayerNorm(), nn.Dense(self.width)])

    def embed(self, inputs: dict, rows: Array, kinds: Array) -> jaxnor.Items:
        """An embedding, and then its squared length, which turns a distance into a product."""
        seen = jnp.hstack([inputs["summary"], inputs["colours"]]).astype(jnp.float32)
        x = self.picture(self.noise(seen, not self.has_rng("dropout"))) + self.kinds(kinds)
        return jaxnor.Items.of(jnp.column_stack([x, (x**2).sum(axis=-1)]))

    def encode(self, token: Array, vectors: Array, present: Array) -> Array:
        """The encoder's output at a token that joins each outfit."""
        x = jnp.concatenate([self.tokens(token)[:, None], vectors[..., :-1]], axis=1)
        for layer in self.encoder:
            x = layer(x, jnp.pad(present, ((0, 0), (1, 0)), constant_values=True))
        return x[:, 0]

    def score(self, items: jaxnor.Items, present: Array) -> Array:
        """From the outfit token."""
        return self.classify(self.encode(jnp.zeros(len(present), int), items.vector, present))[:, 0]

    def retrieval_width(self) -> int:
        """The whole vector."""
        return self.width + 1

    def query(self, vectors: Array, present: Array, wanted: Array, prior: Array | None) -> Array:
        """From the target token. Its product with an item falls as their distance grows."""
        target = self.target(self.encode(1 + wanted, vectors, present))
        return jnp.column_stack([2 * target, -jnp.ones(len(target))])

    def __call__(self, batch: jaxnor.OutfitBatch) -> dict:
        """The focal loss, and the set-wise ranking loss for the first item, which is at random."""
        items = self.embed_batch(batch)
        wrong, exists = self.negatives(batch, items, 10)
        real = self.score(items, batch.present)
        false = self.score(jax.tree.map(lambda x: x[:, :, 0], wrong), batch.present)
        focal = optax.sigmoid_focal_loss(real, batch.liked) + optax.sigmoid_focal_loss(false, 0)

        query = self.query(items.vector[:, 1:], batch.present[:, 1:], batch.kinds[:, 0], None)
        listed = jnp.concatenate([items.vector[:, :1], wrong.vector[:, 0]], axis=1)
        distances = jnp.linalg.norm(query[:, None, :-1] / 2 - listed[..., :-1], axis=-1)
        hinges = nn.relu(distances[:, :1] - distances[:, 1:] + self.margin)
        ranking = hinges.mean(axis=1) + hinges.max(axis=1)
        return {
            "compatibility": focal.sum(where=exists.any(axis=(1, 2))),
            "ranking": ranking.sum(where=exists[:, 0, 0] & batch.liked),
        }


def get_config() -> ConfigDict:
    """The default model's data and optimiser. The values were chosen on MANGO's validation."""
    config = configs.with_model(configs.load("outfits"), OutfitTransformer)
    config.train.epochs = 80
    config.train.patience = 8
    config.demo = ()
    return config
