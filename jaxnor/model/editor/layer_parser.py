"""The network of the parser that ships. It reads a frozen backbone, and tells layers apart."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float
from jaxnor.model.backbone import Attention, BackboneSpec, Linear, Mlp
from jaxnor.model.editor.blocks import PhotoBatch, each_mean
from jaxnor.model.editor.parser import CELLS, as_points, dice_loss
from jaxnor.model.interface import Losses

DROPOUT = 0.15
POOL = 2  # Attention looks at the means of POOL x POOL tokens.
MIXED = 0.3  # The most of another picture that is blended into a training picture.
FORGIVING = 0.4  # The q of Zhang and Sabuncu's (2018) loss. At 0 it is cross-entropy.
DICE = 0.2  # That loss's weight.

Grid = Float[Array, "picture rows columns feature"]


class Layer(nn.Module):
    """Each token hears its four neighbours, and then the whole figure."""

    @nn.compact
    def __call__(self, x: Grid) -> Grid:
        count, rows, columns, width = x.shape
        sizes = BackboneSpec("siglip", width, 1, 2, 2 * width, 0, 0)
        near = jnp.pad(nn.LayerNorm()(x)[..., : width // 2], ((0, 0), (1, 1), (1, 1), (0, 0)))
        sides = near[:, :-2, 1:-1], near[:, 2:, 1:-1], near[:, 1:-1, :-2], near[:, 1:-1, 2:]
        x += Linear(width, sizes.dtype)(jnp.concatenate(sides, axis=-1)) / 2
        normed = nn.LayerNorm()(x)
        pooled = normed.reshape(count, rows // POOL, POOL, columns // POOL, POOL, width)
        pooled = pooled.mean(axis=(2, 4)).reshape(count, -1, width)
        x = x.reshape(count, -1, width)
        x += Attention(sizes)(normed.reshape(x.shape), pooled, None)[0]
        return (x + Mlp(sizes)(x)).reshape(normed.shape)


class LayerParser(nn.Module):
    """`garments` are the labels that the Dice loss counts."""

    labels: int
    garments: tuple[int, ...]
    width: int = 96
    depth: int = 2

    @nn.compact
    def logits(self, tokens: Grid, training: bool = False) -> Float[Array, "picture y x label"]:
        _, rows, columns, _ = tokens.shape
        x = nn.Dropout(DROPOUT, (1, 2), not training)(tokens.astype(jnp.float32))
        x = Linear(self.width, "float32", name="first")(x)
        small = nn.initializers.normal(0.02)
        x += self.param("rows", small, (1, rows, 1, self.width))
        x += self.param("columns", small, (1, 1, columns, self.width))
        for _ in range(self.depth):
            x = Layer()(x)
        return as_points(Linear(CELLS**2 * self.labels, "float32")(nn.LayerNorm()(x)))

    def __call__(self, batch: PhotoBatch) -> Losses:
        """Many masks name a garment wrongly, so no point may cost much, and pictures are mixed."""
        tokens = batch.inputs["tokens"].astype(jnp.float32)
        target = jax.nn.one_hot(batch.inputs["points"], self.labels)
        share = jax.random.uniform(self.make_rng("dropout"), (len(tokens), 1, 1, 1), maxval=MIXED)
        tokens, mixed = (x + share * (jnp.roll(x, 1, axis=0) - x) for x in (tokens, target))
        logs = jax.nn.log_softmax(self.logits(tokens, True))
        wrong = (mixed * (1 - jnp.exp(FORGIVING * logs))).sum(axis=-1) / FORGIVING
        counted = jnp.array(self.garments)
        is_worn = target[..., counted].any(axis=(1, 2))
        missed = dice_loss(jnp.exp(logs[..., counted]), mixed[..., counted], is_worn)
        return {"labels": batch.weight @ each_mean(wrong), "dice": DICE * batch.weight @ missed}
