"""The layers that both generators share, and the batch that every stage trains on."""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax.experimental.layout import Layout, with_layout_constraint

from jaxnor.model.arrays import Array, Float, Int
from jaxnor.model.interface import Inputs
from jaxnor.model.precision import matmul

GARMENTS = slice(4, 8)  # The editable labels: top, skirt, pants and dress.
KERNEL = nn.initializers.normal(0.02)
_NONE = (0, 0)  # Of padding.

Maps = Float[Array, "picture height width channel"]


class PhotoBatch(NamedTuple):
    """One device's share of a step."""

    items: Int[Array, " picture"]
    weight: Float[Array, " picture"]  # 0 where the row pads an epoch's last batch.
    inputs: Inputs


def initial_params(module: nn.Module, seed: int, example: Any) -> Any:
    """Draws a stage's weights. Only the shapes of `example`, one picture's inputs, matter."""
    batch = PhotoBatch(jnp.zeros(1, int), jnp.ones(1), example)
    return jax.jit(module.init)(jax.random.key(seed), batch)["params"]


def mirrored(key: Array, *arrays: Array) -> list[Array]:
    """Flips half the pictures. As in the paper's code, left and right labels stay as they are."""
    flips = jax.random.bernoulli(key, shape=(len(arrays[0]),))
    return [jax.vmap(jnp.where)(flips, x[:, :, ::-1], x) for x in arrays]


def each_mean(x: Float[Array, "picture ..."]) -> Float[Array, " picture"]:
    """The mean over everything but the picture."""
    return x.reshape(len(x), -1).mean(axis=1)


def normalised(x: Maps) -> Maps:
    """Instance normalisation with no learned scale or offset."""
    centred = x - x.mean(axis=(1, 2), keepdims=True)
    return centred * jax.lax.rsqrt((centred**2).mean(axis=(1, 2), keepdims=True) + 1e-5)


class Conv(nn.Module):
    """A convolution padded by half its side, with a float32 result."""

    channels: int
    side: int
    dtype: str
    stride: int = 1
    padding: str = "constant"  # Or "reflect".

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", KERNEL, (self.side, self.side, x.shape[-1], self.channels))
        bias = self.param("bias", nn.initializers.zeros, (self.channels,))
        x = jnp.pad(x, (_NONE, *[(self.side // 2,) * 2] * 2, _NONE), self.padding)
        # cuDNN orders a kernel's axes otherwise. Left free, that order would spread through the
        # gradient to the weights and Adam's moments, which a GPU would then copy in every step.
        kernel = with_layout_constraint(kernel.astype(self.dtype), Layout((0, 1, 2, 3)))
        axes = "NHWC", "HWIO", "NHWC"
        x = jax.lax.conv_general_dilated(
            x.astype(self.dtype), kernel, (self.stride,) * 2, "VALID", dimension_numbers=axes
        )
        return x.astype(jnp.float32) + bias


class Up(nn.Module):
    """A 3 x 3 transposed convolution that doubles the size, normalised, with ReLU.

    Each of an output block's four pixels takes only the taps that reach it, so no zeros are
    multiplied: a quarter of the work of convolving a dilated input.
    """

    channels: int
    dtype: str

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", KERNEL, (3, 3, x.shape[-1], self.channels))
        return jax.nn.relu(normalised(doubled(x, kernel, self.dtype)))


def doubled(x: Array, kernel: Array, dtype: str) -> Array:
    """The transposed convolution: stride 2, padding 1, output padding 1."""
    count, rows, columns, _ = x.shape
    wider = jnp.pad(x, (_NONE, (0, 1), (0, 1), _NONE))
    taps = ([(0, 1)], [(0, 2), (1, 0)])  # For even and odd outputs: the input's shift, and the tap.

    def phase(down: list, across: list) -> Array:
        inputs = [wider[:, i : i + rows, j : j + columns] for i, _ in down for j, _ in across]
        weights = [kernel[i, j] for _, i in down for _, j in across]
        return matmul(jnp.concatenate(inputs, -1), jnp.concatenate(weights), dtype)

    lines = [jnp.stack([phase(down, across) for across in taps], axis=3) for down in taps]
    return jnp.stack(lines, axis=2).reshape(count, 2 * rows, 2 * columns, -1)


class Contraction(nn.Module):
    """The stem, a halving for each further width, and residual blocks."""

    widths: tuple[int, ...]
    residuals: int
    dtype: str

    @nn.compact
    def __call__(self, x: Array) -> Array:
        x = jax.nn.relu(normalised(Conv(self.widths[0], 7, self.dtype, padding="reflect")(x)))
        for width in self.widths[1:]:
            x = jax.nn.relu(normalised(Conv(width, 3, self.dtype, stride=2)(x)))
        for _ in range(self.residuals):
            first, second = (Conv(x.shape[-1], 3, self.dtype, padding="reflect") for _ in range(2))
            x += normalised(second(jax.nn.relu(normalised(first(x)))))
        return x


class Expansion(nn.Module):
    """A doubling for each width, and the head, before its activation."""

    widths: tuple[int, ...]
    outputs: int
    dtype: str

    @nn.compact
    def __call__(self, x: Array) -> Array:
        for width in self.widths:
            x = Up(width, self.dtype)(x)
        return Conv(self.outputs, 7, self.dtype, padding="reflect")(x)
