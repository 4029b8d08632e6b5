"""The shape VAE (supplement, sections I and III): a code for each garment's outline."""

import dataclasses

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from jaxnor.model.arrays import Array, Float, UInt8
from jaxnor.model.editor import blocks
from jaxnor.model.editor.blocks import GARMENTS, PhotoBatch, each_mean
from jaxnor.model.interface import Losses


@dataclasses.dataclass(frozen=True)
class ShapeSpec:
    """See `config/editor.py`. `frame` is the pictures' height and width."""

    labels: int
    frame: tuple[int, int]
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
        fits = [
            all(s % 2**n == 0 and s >= 2 ** (n + 1) for s in self.frame)
            for n in range(self.halvings + 1)
        ]
        return tuple(self.width * min(2**n, 8) for n in range(sum(fits)))


class Encoder(nn.Module):
    """Masks to the mean and log-variance of one code."""

    spec: ShapeSpec

    @nn.compact
    def __call__(self, masks: blocks.Maps) -> Float[Array, "picture 2 code"]:
        spec = self.spec
        x = blocks.Contraction(spec.widths, spec.residuals, spec.dtype)(masks - 0.5)
        moments = nn.Dense(2 * spec.code, kernel_init=blocks.KERNEL)(x.reshape(len(x), -1))
        return moments.reshape(len(x), 2, spec.code)


class ShapeVae(nn.Module):
    """One encoder serves each garment, and a second takes all other labels together."""

    spec: ShapeSpec

    def setup(self) -> None:
        spec, widths = self.spec, self.spec.widths
        self.garment, self.remainder = Encoder(spec), Encoder(spec)
        # The first doubling acts on a 1 x 1 map, which makes it a dense layer.
        self.smallest = tuple(side >> len(widths) - 1 for side in spec.frame)
        self.spread = nn.Dense(
            self.smallest[0] * self.smallest[1] * widths[-1], kernel_init=blocks.KERNEL
        )
        self.decoder = blocks.Expansion(widths[-2::-1], spec.labels, spec.dtype)

    def moments(self, labels: UInt8[Array, "picture y x"]) -> Float[Array, "2 picture 5 code"]:
        """The means and log-variances of the four garments' codes and the remainder's."""
        masks = jax.nn.one_hot(labels, self.spec.labels)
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
        spec = self.spec
        (labels,) = blocks.mirrored(self.make_rng("dropout"), batch.inputs["labels"])
        mean, log_variance = self.moments(labels)
        noise = jax.random.normal(self.make_rng("dropout"), mean.shape)
        logits = self.decode(mean + jnp.exp(log_variance / 2) * noise)
        target, errors = jax.nn.one_hot(labels, spec.labels), jnp.zeros(len(labels))
        if spec.squared:
            errors += spec.squared * each_mean((jax.nn.sigmoid(logits) - target) ** 2)
        if spec.cross_entropy:
            errors += spec.cross_entropy * each_mean(optax.softmax_cross_entropy(logits, target))
        divergence = (mean**2 + jnp.exp(log_variance) - log_variance - 1).sum(axis=(1, 2)) / 2
        return {"outline": batch.weight @ errors, "kl": 8 * spec.kl * batch.weight @ divergence}
