"""The texture GAN (supplement, section I, after pix2pixHD): a code for each region's cloth."""

import dataclasses
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnor.model import lab
from jaxnor.model.arrays import Array, Float, UInt8
from jaxnor.model.editor import blocks
from jaxnor.model.editor.blocks import Maps, PhotoBatch, each_mean
from jaxnor.model.interface import Losses

Labels = UInt8[Array, "picture height width"]
Codes = Float[Array, "picture label code"]
Perceive = Callable[[Array], list[Array]]  # From RGB pictures to features, the shallowest first.


@dataclasses.dataclass(frozen=True)
class TextureSpec:
    """See `config/editor.py`."""

    labels: int
    code: int = 8
    encoder_width: int = 16
    generator_width: int = 64
    discriminator_width: int = 64
    halvings: int = 4
    residuals: int = 9
    shortcut: bool = False
    contrast: bool = False
    adversarial: float = 1.0
    feature_matching: float = 10.0
    perceptual: float = 10.0
    pixel: float = 0.0
    dtype: str = "float32"


def scaled_lab(pixels: UInt8[Array, "picture height width 3"]) -> Array:
    """A picture as the networks read and write it."""
    return (lab.from_rgb(pixels) - lab.CENTRE) / lab.SCALE


def layout(labels: Labels, count: int) -> Maps:
    """One map for each label, and one that is 1 where any of four neighbours has another."""
    edged = jnp.pad(labels, ((0, 0), (1, 1), (1, 1)), "edge")
    beside = edged[:, :-2, 1:-1], edged[:, 2:, 1:-1], edged[:, 1:-1, :-2], edged[:, 1:-1, 2:]
    boundary = (jnp.stack(beside) != labels[None]).any(axis=0)
    return jnp.concatenate([jax.nn.one_hot(labels, count), boundary[..., None]], axis=-1)


def pooled(features: Maps, labels: Labels, count: int) -> Array:
    """Each label's mean feature in each picture; zeros where it is absent."""
    masks = jax.nn.one_hot(labels, count)
    sums = jnp.einsum("nyxl,nyxc->nlc", masks, features)
    return sums / jnp.maximum(masks.sum(axis=(1, 2)), 1)[..., None]


def contrasts(picture: Maps, labels: Labels) -> Float[Array, "picture height width 2"]:
    """How far each pixel's lightness, and its colour, are from its neighbours' in its region."""
    total = jnp.zeros((*labels.shape, 2))
    for axis in (1, 2):
        gap = jnp.abs(picture - jnp.roll(picture, 1, axis))
        both = jnp.stack([gap[..., 0], 2 * (gap[..., 1] + gap[..., 2])], axis=-1)
        total += both * (labels == jnp.roll(labels, 1, axis))[..., None]
    return total


class Hourglass(nn.Module):
    """The layout of both the encoder and the generator."""

    spec: TextureSpec
    width: int
    residuals: int
    outputs: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        widths = tuple(self.width << n for n in range(self.spec.halvings + 1))
        x = blocks.Contraction(widths, self.residuals, self.spec.dtype)(x)
        return jnp.tanh(blocks.Expansion(widths[-2::-1], self.outputs, self.spec.dtype)(x))


class Discriminators(nn.Module):
    """Patch discriminators at full and half size. Gives each one's five layers."""

    spec: TextureSpec

    @nn.compact
    def __call__(self, pictures: Array) -> list[list[Array]]:
        spec, scales = self.spec, []
        half = nn.avg_pool(pictures, (3, 3), (2, 2), ((1, 1), (1, 1)), count_include_pad=False)
        for x in (pictures, half):
            layers = []
            for depth, stride in enumerate((2, 2, 2, 1)):
                x = blocks.Conv(spec.discriminator_width << depth, 4, spec.dtype, stride)(x)
                x = jax.nn.leaky_relu(blocks.normalised(x) if depth else x, 0.2)
                layers.append(x)
            scales.append([*layers, blocks.Conv(1, 4, spec.dtype)(x)])
        return scales


class TextureGan(nn.Module):
    """The encoder and the generator, with the discriminators that train them.

    Two departures fix some of a code. With `shortcut`, its first three numbers are the region's
    mean colour. With `contrast`, its last two are the mean of `contrasts`.
    """

    spec: TextureSpec
    perceive: Perceive | None = None  # The paper's is VGG19; ours is a backbone's first blocks.

    def setup(self) -> None:
        spec = self.spec
        self.encoder = Hourglass(spec, spec.encoder_width, 0, spec.code)
        self.generator = Hourglass(spec, spec.generator_width, spec.residuals, 3)
        self.discriminators = Discriminators(spec)

    def encode(self, pixels: UInt8[Array, "picture height width 3"], labels: Labels) -> Codes:
        """Region pooling of the encoder's map."""
        real = scaled_lab(pixels)
        features = self.encoder(real)
        if self.spec.shortcut:
            features = (features / 2).at[..., :3].set(real)
        if self.spec.contrast:
            features = features.at[..., -2:].set(contrasts(real, labels))
        return pooled(features, labels, self.spec.labels)

    def generate(self, codes: Codes, labels: Labels) -> Float[Array, "picture height width 3"]:
        """Paints the codes on their regions, and makes a picture of that in scaled Lab."""
        painted = jnp.einsum("nyxl,nlc->nyxc", jax.nn.one_hot(labels, self.spec.labels), codes)
        made = self.generator(jnp.concatenate([layout(labels, self.spec.labels), painted], -1))
        return painted[..., :3] + made / 2 if self.spec.shortcut else made

    def __call__(self, batch: PhotoBatch) -> Losses:
        """Both players' losses. Each reaches only its own weights, so their sum trains both."""
        spec, inputs, stop = self.spec, batch.inputs, jax.lax.stop_gradient
        pixels, labels = blocks.mirrored(
            self.make_rng("dropout"), inputs["pixels"], inputs["labels"]
        )
        real, made = scaled_lab(pixels), self.generate(self.encode(pixels, labels), labels)
        real_in, made_in = (
            jnp.concatenate([layout(labels, spec.labels), x], -1) for x in (real, made)
        )
        of_real, of_made = self.discriminators(real_in), self.discriminators(stop(made_in))
        judge, weights = self.discriminators.unbind()
        judged: Any = judge.apply(stop(weights), made_in)
        losses = {
            "discriminator": (_verdicts(of_real, 1) + _verdicts(of_made, 0)) / 2,
            "adversarial": spec.adversarial * _verdicts(judged, 1),
            "matching": spec.feature_matching / 2 * sum(
                each_mean(jnp.abs(one - stop(other)))
                for scale, real_scale in zip(judged, of_real, strict=True)
                for one, other in zip(scale[:-1], real_scale[:-1], strict=True)
            ),
        }  # fmt: skip
        if spec.pixel:
            losses["pixel"] = spec.pixel * each_mean(jnp.abs(made - real))
        if self.perceive and spec.perceptual:
            seen = self.perceive(lab.to_rgb(made * lab.SCALE + lab.CENTRE)), self.perceive(pixels)
            gaps = [each_mean(jnp.abs(one - other)) for one, other in zip(*seen, strict=True)]
            losses["perceptual"] = spec.perceptual * sum(x / 2**n for n, x in enumerate(gaps[::-1]))
        return {name: batch.weight @ loss for name, loss in losses.items()}


def _verdicts(scales: list[list[Array]], target: int) -> Array:
    """The least-squares loss, summed over both scales."""
    return jnp.stack([each_mean((layers[-1] - target) ** 2) for layers in scales]).sum(axis=0)
