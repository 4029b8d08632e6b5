"""A light clothes parser on a frozen backbone's patch tokens. The paper takes masks as given."""

import dataclasses
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from jaxnor.model.arrays import Array, Float
from jaxnor.model.backbone import BackboneSpec, Block, Linear
from jaxnor.model.editor.blocks import GARMENTS, PhotoBatch, each_mean
from jaxnor.model.interface import Losses

CELLS = 4  # Each token labels CELLS x CELLS points of its patch.
DROPOUT = 0.2
DICE = 0.2  # That loss's weight.
EMPTY = 0.06  # The share of training pictures whose person is removed.


@dataclasses.dataclass(frozen=True)
class ParserSpec:
    """See `config/editor.py`."""

    labels: int
    width: int = 192
    blocks: int = 3
    mirrors: bool = True  # Mirror the tokens, for want of tokens of mirrored pictures.
    dtype: str = "float32"


class Parser(nn.Module):
    """Transformer blocks, since only the whole figure tells a dress from a top with a skirt."""

    spec: ParserSpec

    @nn.compact
    def logits(
        self, tokens: Float[Array, "picture rows columns feature"], training: bool = False
    ) -> Float[Array, "picture y x label"]:
        spec, (count, rows, columns, _) = self.spec, tokens.shape
        sizes = BackboneSpec("siglip", spec.width, spec.blocks, 2, 2 * spec.width, 0, 0, spec.dtype)
        x = nn.Dropout(DROPOUT, (1, 2), not training)(tokens.astype(jnp.float32))
        x = Linear(spec.width, spec.dtype)(x.reshape(count, rows * columns, -1))
        x += self.param("positions", nn.initializers.normal(0.02), x.shape[1:])[None]
        for _ in range(spec.blocks):
            x, _ = Block(sizes)(x)
        x = Linear(CELLS**2 * spec.labels, spec.dtype)(nn.LayerNorm()(x))
        x = x.reshape(count, rows, columns, CELLS, CELLS, spec.labels).swapaxes(2, 3)
        return x.reshape(count, rows * CELLS, columns * CELLS, spec.labels)

    def __call__(self, batch: PhotoBatch) -> Losses:
        """Cross-entropy at each point, and a Dice loss, which weighs small garments as large."""
        keys = jax.random.split(self.make_rng("dropout"), (2, len(batch.weight)))
        given = batch.inputs["tokens"], batch.inputs["scene_labels"]
        given = jax.vmap(_mirrored)(keys[1], *given) if self.spec.mirrors else given
        tokens, labels = jax.vmap(_at_times_empty)(keys[0], *given)
        logits = self.logits(tokens, True)
        target = jax.nn.one_hot(sampled(labels, *logits.shape[1:3]), self.spec.labels)
        found, true = jax.nn.softmax(logits)[..., GARMENTS], target[..., GARMENTS]
        both, total = (found * true).sum(axis=(1, 2)), (found + true).sum(axis=(1, 2))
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


def _mirrored(key: Array, tokens: Array, labels: Array) -> tuple[Array, Array]:
    """Half the time, swaps left and right among the tokens. No garment has a side."""
    flip = jax.random.bernoulli(key)
    return jnp.where(flip, tokens[:, ::-1], tokens), jnp.where(flip, labels[:, ::-1], labels)


def _at_times_empty(key: Array, tokens: Array, labels: Array) -> tuple[Array, Array]:
    """Every training photo has a person. This fills a few with their own background."""
    (rows, columns, _), (coin, draw) = tokens.shape, jax.random.split(key)
    points = sampled(labels, rows * CELLS, columns * CELLS)
    behind = points.reshape(rows, CELLS, columns, CELLS).max(axis=(1, 3)) == 0
    drawn = jax.random.choice(draw, behind.size, behind.shape, p=behind.ravel() + 1e-9)
    empty = jax.random.bernoulli(coin, EMPTY) & behind.any()
    own = jnp.arange(behind.size).reshape(behind.shape)
    filled = tokens.reshape(behind.size, -1)[jnp.where(behind | ~empty, own, drawn)]
    return filled, jnp.where(empty, 0, labels)
