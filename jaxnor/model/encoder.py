"""The picture encoder (section 3.2): two convolutions, concatenated and max-pooled.

Pooling 16 x 16 passes gradient to one position in 256 for each channel. So the forward pass keeps
no activations, only where each maximum was and which first-layer units were active, and the
backward pass gets the kernels' gradients from the input patch under each maximum. This is exact.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from flax.linen.initializers import xavier_uniform, zeros

from jaxnor.model import pooling, sparse_gradient, winograd
from jaxnor.model.arrays import Array, Float, UInt8
from jaxnor.model.spec import ModelSpec

Pictures = UInt8[Array, "picture height width 3"]
Regions = Float[Array, "picture region feature"]


class Kernels(NamedTuple):
    """The weights of both layers."""

    first: Float[Array, "3 3 3 channel"]
    first_bias: Float[Array, " channel"]
    second: Float[Array, "3 3 channel channel"]
    second_bias: Float[Array, " channel"]


class Encoder(nn.Module):
    """Eq. 1 and 2. The paper does not say how it scales pixels; we map them to [-1, 1]."""

    spec: ModelSpec

    @nn.compact
    def __call__(self, pictures: Pictures) -> Regions:
        channels = self.spec.channels
        kernels = Kernels(
            self.param("first", xavier_uniform(), (3, 3, 3, channels)),
            self.param("first_bias", zeros, (channels,)),
            self.param("second", xavier_uniform(), (3, 3, channels, channels)),
            self.param("second_bias", zeros, (channels,)),
        )
        return regions(self.spec, kernels, pictures)


@jax.named_scope("encoder")
def regions(spec: ModelSpec, kernels: Kernels, pictures: Pictures) -> Regions:
    """Eq. 1 and 2, computed in the way that `spec.encoder` names."""
    return (sparse_regions if spec.encoder == "sparse" else dense_regions)(spec, kernels, pictures)


def dense_regions(spec: ModelSpec, kernels: Kernels, pictures: Pictures) -> Regions:
    """Eq. 1 and 2 as the paper reads, differentiated by JAX. The reference for the sparse path."""
    first = _activated(_convolve(_scaled(pictures, spec.dtype), kernels.first), kernels.first_bias)
    second = _activated(_convolve(first, kernels.second), kernels.second_bias)
    joined = jnp.concatenate([first, second], axis=-1)
    window = (1, spec.pool, spec.pool, 1)
    pooled = jax.lax.reduce_window(joined, -jnp.inf, jax.lax.max, window, window, "VALID")
    return pooled.reshape(len(pictures), -1, pooled.shape[-1]).astype(jnp.float32)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def sparse_regions(spec: ModelSpec, kernels: Kernels, pictures: Pictures) -> Regions:
    """The same values and gradients as `dense_regions`."""
    return _in_batches(spec, lambda x: _pooled(spec, kernels, x)[0], pictures)


def _in_batches(spec: ModelSpec, function: Callable[[Array], Any], pictures: Array) -> Any:
    """A CPU wants a picture at a time, which stays in its cache; an accelerator wants them all."""
    batches = _split(spec, pictures)
    return jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:]), jax.lax.map(function, batches))


def _split(spec: ModelSpec, x: Array) -> Array:
    most = spec.picture_batch or len(x)
    size = max(n for n in range(1, most + 1) if len(x) % n == 0)
    return x.reshape(-1, size, *x.shape[1:])


def _scaled(pictures: Array, dtype: str) -> Array:
    return (pictures / 127.5 - 1).astype(dtype)


def _convolve(x: Array, kernel: Array) -> Array:
    return jax.lax.conv_general_dilated(
        x, kernel.astype(x.dtype), (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
    )


def _activated(x: Array, bias: Array) -> Array:
    return jax.nn.relu(x + jnp.broadcast_to(bias, x.shape).astype(x.dtype))


def _second_layer(spec: ModelSpec, kernels: Kernels, first: Array) -> pooling.TiledMap:
    """From the first layer's output. Both are without their bias and ReLU."""
    count, height, width, channels = first.shape
    # Its mixtures cancel large terms, which bfloat16 cannot afford.
    possible = spec.dtype == "float32" and spec.pool % winograd.ROWS == 0
    if not (possible and 0 < spec.winograd_from <= height):
        return pooling.TiledMap([_convolve(_activated(first, kernels.first_bias), kernels.second)])
    tiles = first.reshape(count, -1, winograd.ROWS, width, channels)
    rows = [_activated(tiles[:, :, row], kernels.first_bias) for row in range(winograd.ROWS)]
    return winograd.convolved(_convolve, rows, kernels.second)


def _pooled(spec: ModelSpec, kernels: Kernels, pictures: Array) -> tuple[Array, Array, Array]:
    """The regions, and what their gradient needs. Biases and ReLU wait until after pooling."""
    first = _convolve(_scaled(pictures, spec.dtype), kernels.first)
    if spec.dtype == "bfloat16" and spec.pool <= pooling.MOST_PACKED:
        return _packed(spec, kernels, first)
    layers = pooling.TiledMap([first]), _second_layer(spec, kernels, first)
    pooled = [pooling.maxima(layer, spec.pool) for layer in layers]
    values, places = (jnp.concatenate(both, axis=-1) for both in zip(*pooled, strict=True))
    regions = _activated(values, jnp.concatenate([kernels.first_bias, kernels.second_bias]))
    return regions, sparse_gradient.activity(first, kernels.first_bias), places


def _packed(spec: ModelSpec, kernels: Kernels, first: Array) -> tuple[Array, Array, Array]:
    """The same for a GPU, where cuDNN applies a bias and ReLU before it writes a layer out."""
    first = _activated(first, kernels.first_bias)
    second = _activated(_convolve(first, kernels.second), kernels.second_bias)
    *of_first, active = pooling.packed_maxima_and_activity(first, spec.pool)
    pooled = zip(of_first, pooling.packed_maxima(second, spec.pool), strict=True)
    regions, places = (jnp.concatenate(both, axis=-1) for both in pooled)
    return regions, active, places


def _forward(spec: ModelSpec, kernels: Kernels, pictures: Array) -> tuple[Array, tuple]:
    regions, *kept = _in_batches(spec, functools.partial(_pooled, spec, kernels), pictures)
    return regions, (kernels, pictures, *kept, regions > 0)


def _backward(spec: ModelSpec, saved: tuple, cotangent: Array) -> tuple[Kernels, None]:
    kernels, pictures, active, places, alive = saved
    cotangent = jnp.where(alive, cotangent, 0)

    def add(total: tuple, batch: tuple) -> tuple[tuple, None]:
        found = sparse_gradient.moments(spec, _scaled(batch[0], spec.dtype), *batch[1:])
        return jax.tree.map(jnp.add, total, found), None

    batches = tuple(_split(spec, x) for x in (pictures, active, places, cotangent))
    summed, _ = jax.lax.scan(add, sparse_gradient.no_moments(spec.channels), batches)
    three = sparse_gradient.gradients(summed, kernels.first, kernels.first_bias, kernels.second)
    return Kernels(*three, cotangent[..., spec.channels :].sum(axis=(0, 1))), None


sparse_regions.defvjp(_forward, _backward)
