"""The texture GAN (supplement, section I, after pix2pixHD): a code for each region's cloth."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.lax import stop_gradient

from jaxnor.model import lab
from jaxnor.model.arrays import Array, Float, UInt8
from jaxnor.model.backbone import BackboneSpec, Block, Trunk
from jaxnor.model.editor import blocks
from jaxnor.model.editor.blocks import Maps, PhotoBatch, each_mean
from jaxnor.model.interface import Losses

Labels = UInt8[Array, "picture height width"]
Codes = Float[Array, "picture label code"]
Perceive = Callable[[jax.Array], list[jax.Array]]  # From RGB pictures to features, shallow first.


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

    width: int
    halvings: int
    residuals: int
    outputs: int
    dtype: str

    @nn.compact
    def __call__(self, x: Array) -> Array:
        widths = tuple(self.width << n for n in range(self.halvings + 1))
        x = blocks.Contraction(widths, self.residuals, self.dtype)(x)
        return jnp.tanh(blocks.Expansion(widths[-2::-1], self.outputs, self.dtype)(x))


class Discriminators(nn.Module):
    """Patch discriminators at full and half size. Gives each one's five layers."""

    width: int
    dtype: str

    @nn.compact
    def __call__(self, pictures: Array) -> list[list[Array]]:
        scales = []
        half = nn.avg_pool(pictures, (3, 3), (2, 2), ((1, 1), (1, 1)), count_include_pad=False)
        for x in (pictures, half):
            layers = []
            for depth, stride in enumerate((2, 2, 2, 1)):
                x = blocks.Conv(self.width << depth, 4, self.dtype, stride)(x)
                x = jax.nn.leaky_relu(blocks.normalised(x) if depth else x, 0.2)
                layers.append(x)
            scales.append([*layers, blocks.Conv(1, 4, self.dtype)(x)])
        return scales


class TextureGan(nn.Module):
    """The encoder and the generator, with the discriminators that train them.

    `config/editor.py` explains the fields. Two departures fix some of a code. With `shortcut`,
    its first three numbers are the region's mean colour. With `contrast`, its last two are the
    mean of `contrasts`.
    """

    labels: int
    perceive: Perceive | None = None  # The paper's is VGG19; ours is a backbone's first blocks.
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

    def setup(self) -> None:
        self.encoder = Hourglass(self.encoder_width, self.halvings, 0, self.code, self.dtype)
        self.generator = Hourglass(
            self.generator_width, self.halvings, self.residuals, 3, self.dtype
        )
        self.discriminators = Discriminators(self.discriminator_width, self.dtype)

    def encode(self, pixels: UInt8[Array, "picture height width 3"], labels: Labels) -> Codes:
        """Region pooling of the encoder's map."""
        real = scaled_lab(pixels)
        features = self.encoder(real)
        if self.shortcut:
            features = (features / 2).at[..., :3].set(real)
        if self.contrast:
            features = features.at[..., -2:].set(contrasts(real, labels))
        return pooled(features, labels, self.labels)

    def generate(self, codes: Codes, labels: Labels) -> Float[Array, "picture height width 3"]:
        """Paints the codes on their regions, and makes a picture of that in scaled Lab."""
        painted = jnp.einsum("nyxl,nlc->nyxc", jax.nn.one_hot(labels, self.labels), codes)
        made = self.generator(jnp.concatenate([layout(labels, self.labels), painted], -1))
        return painted[..., :3] + made / 2 if self.shortcut else made

    def __call__(self, batch: PhotoBatch) -> Losses:
        """Both players' losses. Each reaches only its own weights, so their sum trains both."""
        given = batch.inputs["pixels"], batch.inputs["labels"]
        pixels, labels = blocks.mirrored(self.make_rng("dropout"), *given)
        real = scaled_lab(pixels)
        made = self.generate(self.encode(pixels, labels), labels)
        regions = layout(labels, self.labels)
        real_in, made_in = (jnp.concatenate([regions, x], -1) for x in (real, made))
        of_real = self.discriminators(real_in)
        of_made = self.discriminators(stop_gradient(made_in))
        discriminators, weights = self.discriminators.unbind()
        judged: Any = discriminators.apply(stop_gradient(weights), made_in)
        mismatch = sum(
            each_mean(jnp.abs(one - stop_gradient(other)))
            for scale, real_scale in zip(judged, of_real, strict=True)
            for one, other in zip(scale[:-1], real_scale[:-1], strict=True)
        )
        losses = {
            "discriminator": (_least_squares(of_real, 1) + _least_squares(of_made, 0)) / 2,
            "adversarial": self.adversarial * _least_squares(judged, 1),
            "matching": self.feature_matching / 2 * mismatch,
        }
        if self.pixel:
            losses["pixel"] = self.pixel * each_mean(jnp.abs(made - real))
        if self.perceive and self.perceptual:
            seen = self.perceive(lab.to_rgb(made * lab.SCALE + lab.CENTRE)), self.perceive(pixels)
            gaps = [each_mean(jnp.abs(one - other)) for one, other in zip(*seen, strict=True)]
            losses["perceptual"] = self.perceptual * sum(x / 2**n for n, x in enumerate(gaps[::-1]))
        return {name: batch.weight @ loss for name, loss in losses.items()}


def _least_squares(scales: list[list[Array]], target: int) -> Array:
    """The adversarial loss, summed over both scales."""
    return jnp.stack([each_mean((layers[-1] - target) ** 2) for layers in scales]).sum(axis=0)


def perception(spec: BackboneSpec, params: Any) -> Perceive:
    """The tokens after each of a backbone's `spec.depth` blocks, scaled to a spread of 1."""
    trunk = Trunk(spec)  # Made here, it is no part of the GAN.
    params = jax.device_put(params)

    @jax.named_scope("perception")
    def perceive(pictures: jax.Array) -> list[jax.Array]:
        shape = (len(pictures), spec.picture_size, spec.picture_size, 3)
        _, kept = trunk.apply(
            {"params": params},
            jax.image.resize(pictures.astype("float32"), shape, "bilinear"),
            capture_intermediates=lambda module, _: isinstance(module, Block),
        )
        outputs = (kept["intermediates"][f"block_{n}"]["__call__"][0][0] for n in range(spec.depth))
        return [jax.nn.standardize(x) for x in outputs]

    return perceive
