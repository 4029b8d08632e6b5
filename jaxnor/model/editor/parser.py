"""A light clothes parser on a frozen backbone's patch tokens. The paper takes masks as given."""

from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from jaxnor.model.arrays import Array, Bool, Float
from jaxnor.model.backbone import BackboneSpec, Block, Linear, Pictures, Tower
from jaxnor.model.editor.blocks import GARMENTS, PhotoBatch, each_mean, mirrored
from jaxnor.model.interface import Losses

CELLS = 4  # Each token labels CELLS x CELLS points of its patch.
DROPOUT = 0.2
DICE = 0.2  # That loss's weight.
EMPTY = 0.06  # The share of training pictures whose person is removed.


class PatchTokens(Tower):
    """A backbone's normalised patch tokens after each of some numbers of blocks, side by side."""

    after: tuple[int, ...]

    @nn.compact
    def __call__(self, pictures: Pictures) -> Float[Array, "picture rows columns feature"]:
        spec = self.spec
        norm = spec.norm("norm")
        x = self.patches(pictures)
        found = []
        for at in range(max(self.after)):
            x, _ = Block(spec, name=f"block_{at}")(x)
            if at + 1 in self.after:
                found.append(norm(x[:, int(spec.has_class) :]))
        return jnp.concatenate(found, axis=-1).reshape(len(x), *spec.grid, -1).astype("float16")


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
        return as_points(x.reshape(count, rows, columns, -1))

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
        missed = dice_loss(found, true, true.any(axis=(1, 2)))
        return {
            "labels": batch.weight @ each_mean(optax.softmax_cross_entropy(logits, target)),
            "dice": DICE * batch.weight @ missed,
        }


def as_points(x: Float[Array, "picture rows columns cells"]) -> Float[Array, "picture y x label"]:
    """Lays out each token's CELLS x CELLS points."""
    count, rows, columns, _ = x.shape
    x = x.reshape(count, rows, columns, CELLS, CELLS, -1).swapaxes(2, 3)
    return x.reshape(count, rows * CELLS, columns * CELLS, -1)


def dice_loss(
    found: Float[Array, "picture y x label"],
    true: Float[Array, "picture y x label"],
    counted: Bool[Array, "picture label"],
) -> Float[Array, " picture"]:
    """One less Dice's coefficient, summed over the labels that are counted."""
    both, total = (x.sum(axis=(1, 2)) for x in (found * true, found + true))
    return jnp.where(counted, 1 - 2 * both / (total + 1), 0).sum(axis=-1)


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
