"""A light clothes parser on a frozen backbone's patch tokens. The paper takes masks as given."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from jaxnor.model.arrays import Array, Float
from jaxnor.model.backbone import BackboneSpec, Block, Linear
from jaxnor.model.editor.blocks import GARMENTS, PhotoBatch, each_mean, mirrored
from jaxnor.model.interface import Losses

CELLS = 4  # Each token labels CELLS x CELLS points of its patch.
DROPOUT = 0.2
DICE = 0.2  # That loss's weight.
EMPTY = 0.06  # The share of training pictures whose person is removed.


class Parser(nn.Module):
    """Transformer blocks, since only the whole figure tells a dress from a top with a skirt."""

    labels: int
    width: int
    blocks: int
    mirrors: bool  # Mirror the tokens, for want of tokens of mirrored pictures.
    dtype: str

    @nn.compact
    def logits(
        self, tokens: Float[Array, "picture rows columns feature"], training: bool = False
    ) -> Float[Array, "picture y x label"]:
        count, rows, columns, _ = tokens.shape
        sizes = BackboneSpec("siglip", self.width, self.blocks, 2, 2 * self.width, 0, 0, self.dtype)
        x = nn.Dropout(DROPOUT, (1, 2), not training)(tokens.astype(jnp.float32))
        x = Linear(self.width, self.dtype)(x.reshape(count, rows * columns, -1))
        x += self.param("positions", nn.initializers.normal(0.02), x.shape[1:])[None]
        for _ in range(self.blocks):
            x, _ = Block(sizes)(x)
        x = Linear(CELLS**2 * self.labels, self.dtype)(nn.LayerNorm()(x))
        x = x.reshape(count, rows, columns, CELLS, CELLS, self.labels).swapaxes(2, 3)
        return x.reshape(count, rows * CELLS, columns * CELLS, self.labels)

    def __call__(self, batch: PhotoBatch) -> Losses:
        """Cross-entropy at each point, and a Dice loss, which weighs small garments as large."""
        keys = jax.random.split(self.make_rng("dropout"), (2, len(batch.weight)))
        given: Any = batch.inputs["tokens"], batch.inputs["scene_labels"]
        given = mirrored(keys[1, 0], *given) if self.mirrors else given
        tokens, labels = jax.vmap(_at_times_empty)(keys[0], *given)
        logits = self.logits(tokens, True)
        target = jax.nn.one_hot(sampled(labels, *logits.shape[1:3]), self.labels)
        found = jax.nn.softmax(logits)[..., GARMENTS]
        true = target[..., GARMENTS]
        both, total = (x.sum(axis=(1, 2)) for x in (found * true, found + true))
        missed = jnp.where(true.any(axis=(1, 2)), 1 - 2 * both / (total + 1), 0)
        return {
            "labels": batch.weight @ each_mean(optax.softmax_cross_entropy(logits, target)),
            "dice": DICE * batch.weight @ missed.sum(axis=-1),
        }


def sampled(labels: Any, rows: int, columns: int) -> Any:
    """Label maps [..., height, width] at the centres of a coarser grid."""
    sides = zip((rows, columns), labels.shape[-2:], strict=True)
    down, across = ((2 * np.arange(count) + 1) * side // (2 * count) for count, side in sides)
    return labels[..., down, :][..., across]


def _at_times_empty(key: Array, tokens: Array, labels: Array) -> tuple[Array, Array]:
    """Every training photo has a person. This fills a few with their own background."""
    rows, columns, _ = tokens.shape
    coin, draw = jax.random.split(key)
    points = sampled(labels, rows * CELLS, columns * CELLS)
    behind = points.reshape(rows, CELLS, columns, CELLS).max(axis=(1, 3)) == 0
    drawn = jax.random.choice(draw, behind.size, behind.shape, p=behind.ravel() + 1e-9)
    empty = jax.random.bernoulli(coin, EMPTY) & behind.any()
    own = jnp.arange(behind.size).reshape(behind.shape)
    filled = tokens.reshape(behind.size, -1)[jnp.where(behind | ~empty, own, drawn)]
    return filled, jnp.where(empty, 0, labels)
