"""The shape VAE (supplement, sections I and III): a code for each garment's outline."""

import math

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from jaxnor.model.arrays import Array, Float, UInt8
from jaxnor.model.editor import blocks
from jaxnor.model.editor.blocks import GARMENTS, PhotoBatch, each_mean
from jaxnor.model.interface import Losses


class MaskEncoder(nn.Module):
    """Masks to the mean and log-variance of one code."""

    widths: tuple[int, ...]
    residuals: int
    code: int
    dtype: str

    @nn.compact
    def __call__(self, masks: blocks.Maps) -> Float[Array, "picture 2 code"]:
        x = blocks.Contraction(self.widths, self.residuals, self.dtype)(masks - 0.5)
        moments = nn.Dense(2 * self.code, kernel_init=blocks.KERNEL)(x.reshape(len(x), -1))
        return moments.reshape(len(x), 2, self.code)


class ShapeVae(nn.Module):
    """One encoder serves each garment, and a second takes all other labels together."""

    labels: int
    frame: tuple[int, int]  # The pictures' height and width. `config/editor.py` has the rest.
    code: int = 8
    width: int = 16
    halvings: int = 7
    residuals: int = 9
    squared: float = 10.0
    cross_entropy: float = 0.0
    kl: float = 1e-4
    dtype: str = "float32"

    @property
    def widths(self) -> tuple[int, ...]:
        """The stem's and each halving's. Normalising a 1 x 1 map would leave only zeros."""
        units = [2**n for n in range(self.halvings + 1)]
        fitting = [n for n in units if all(side % n == 0 and side >= 2 * n for side in self.frame)]
        return tuple(self.width * min(n, 8) for n in fitting)

    def setup(self) -> None:
        widths = self.widths
        self.garment = MaskEncoder(widths, self.residuals, self.code, self.dtype)
        self.remainder = MaskEncoder(widths, self.residuals, self.code, self.dtype)
        # The first doubling acts on a 1 x 1 map, which makes it a dense layer.
        self.smallest = tuple(side >> len(widths) - 1 for side in self.frame)
        self.spread = nn.Dense(math.prod(self.smallest) * widths[-1], kernel_init=blocks.KERNEL)
        self.decoder = blocks.Expansion(widths[-2::-1], self.labels, self.dtype)

    def moments(self, labels: UInt8[Array, "picture y x"]) -> Float[Array, "2 picture 5 code"]:
        """The means and log-variances of the four garments' codes and the remainder's."""
        masks = jax.nn.one_hot(labels, self.labels)
        each = jnp.moveaxis(masks[..., GARMENTS], -1, 1).reshape(-1, *labels.shape[1:], 1)
        others = jnp.concatenate([masks[..., : GARMENTS.start], masks[..., GARMENTS.stop :]], -1)
        garments = self.garment(each).reshape(len(labels), 4, 2, -1)
        return jnp.moveaxis(jnp.concatenate([garments, self.remainder(others)[:, None]], 1), 2, 0)

    def encode(self, labels: UInt8[Array, "picture y x"]) -> Float[Array, "picture 5 code"]:
        """Inference uses the means."""
        return self.moments(labels)[0]

    def decode(self, codes: Float[Array, "picture 5 code"]) -> Float[Array, "picture y x label"]:
        """Logits, whose largest is each pixel's label."""
        x = self.spread(codes.reshape(len(codes), -1)).reshape(len(codes), *self.smallest, -1)
        return self.decoder(blocks.normalised(x))

    def __call__(self, batch: PhotoBatch) -> Losses:
        """The released loss, which sums KL over a batch (of 8, we assume) and averages the rest."""
        (labels,) = blocks.mirrored(self.make_rng("dropout"), batch.inputs["labels"])
        mean, log_variance = self.moments(labels)
        noise = jax.random.normal(self.make_rng("dropout"), mean.shape)
        logits = self.decode(mean + jnp.exp(log_variance / 2) * noise)
        target = jax.nn.one_hot(labels, self.labels)
        errors = jnp.zeros(len(labels))
        if self.squared:
            errors += self.squared * each_mean((jax.nn.sigmoid(logits) - target) ** 2)
        if self.cross_entropy:
            errors += self.cross_entropy * each_mean(optax.softmax_cross_entropy(logits, target))
        divergence = (mean**2 + jnp.exp(log_variance) - log_variance - 1).sum(axis=(1, 2)) / 2
        return {"outline": batch.weight @ errors, "kl": 8 * self.kl * batch.weight @ divergence}
