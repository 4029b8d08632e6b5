"""Two convolutions, concatenated and max-pooled (section 3.2), with a sparse gradient.

Pooling 16 x 16 passes gradient to one position in 256 for each channel. So the forward pass keeps
no activations, only where each maximum was, and the backward pass gets the kernels' gradients
from the input patch under each maximum. The result is exact. Where maxima tie, the first in
row-major order wins, as it does in XLA's own pooling.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float, Int, UInt8
from jaxnor.model.precision import einsum, matmul
from jaxnor.model.spec import ModelSpec

Pictures = UInt8[Array, "picture height width 3"]
Regions = Float[Array, "picture region feature"]


class Kernels(NamedTuple):
    """The weights of both layers."""

    first: Float[Array, "3 3 3 channel"]
    first_bias: Float[Array, " channel"]
    second: Float[Array, "3 3 channel channel"]
    second_bias: Float[Array, " channel"]


def dense_regions(spec: ModelSpec, kernels: Kernels, pictures: Pictures) -> Regions:
    """Eq. 1 and 2 as the paper reads, differentiated by JAX. The reference for the sparse path."""
    first, second = _layers(spec, kernels, pictures)
    layers = [_activated(first, kernels.first_bias), _activated(second, kernels.second_bias)]
    joined, window = jnp.concatenate(layers, axis=-1), (1, spec.pool, spec.pool, 1)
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


def _layers(spec: ModelSpec, kernels: Kernels, pictures: Array) -> tuple[Array, Array]:
    """Both layers' outputs before their bias and ReLU, which can wait until after pooling."""

    def convolve(x: Array, kernel: Array) -> Array:
        layout = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(
            x, kernel.astype(spec.dtype), (1, 1), "SAME", dimension_numbers=layout
        )

    first = convolve(_scaled(pictures, spec.dtype), kernels.first)
    return first, convolve(_activated(first, kernels.first_bias), kernels.second)


def _activated(x: Array, bias: Array) -> Array:
    return jax.nn.relu(x + jnp.broadcast_to(bias.astype(x.dtype), x.shape))


def _pooled(spec: ModelSpec, kernels: Kernels, pictures: Array) -> tuple[Array, Array]:
    """The regions, and each maximum's row-major place in its window."""
    layers = [_maxima(x, spec.pool) for x in _layers(spec, kernels, pictures)]
    values, places = (jnp.concatenate(both, axis=-1) for both in zip(*layers, strict=True))
    return _activated(values, jnp.concatenate([kernels.first_bias, kernels.second_bias])), places


def _maxima(x: Array, pool: int) -> tuple[Array, Array]:
    """Reads the whole map once, for each row's maximum; then only the row that won."""
    count, height, width, channels = x.shape
    windows = x.reshape(count, height // pool, pool, width // pool, pool, channels)
    of_rows = windows.max(axis=4, keepdims=True)
    best = of_rows.max(axis=2, keepdims=True)
    row = _first(of_rows == best, axis=2)
    column = _first(jnp.take_along_axis(windows, row, 2, mode="promise_in_bounds") == best, axis=4)
    shape = (count, -1, channels)
    return best.reshape(shape).astype(jnp.float32), (row * pool + column).reshape(shape)


def _first(flags: Array, axis: int) -> Array:
    """`argmax` as a minimum over floats, which a CPU vectorises."""
    places = jax.lax.broadcasted_iota(jnp.float32, flags.shape, axis)
    return (
        jnp.where(flags, places, flags.shape[axis] - 1).min(axis, keepdims=True).astype(jnp.int32)
    )


def _forward(spec: ModelSpec, kernels: Kernels, pictures: Array) -> tuple[Array, tuple]:
    regions, places = _in_batches(spec, functools.partial(_pooled, spec, kernels), pictures)
    return regions, (kernels, pictures, places, regions > 0)


def _patches(
    pictures: Float[Array, "picture height width 3"],
    rows: Int[Array, "channel picture region"],
    columns: Int[Array, "channel picture region"],
    side: int,
) -> Float[Array, "channel maximum pixel"]:
    """The zero-padded patch around each position, flattened, then a 1 that stands for the bias."""
    reach = side // 2
    padded = jnp.pad(pictures, ((0, 0), (reach, reach), (reach, reach), (0, 0)))
    number = jnp.broadcast_to(jnp.arange(len(pictures))[None, :, None], rows.shape)
    patches = jax.lax.gather(
        padded.reshape(*padded.shape[:2], -1),
        jnp.stack([number, rows, 3 * columns], axis=-1).reshape(-1, 3),
        jax.lax.GatherDimensionNumbers((1, 2), (0,), (0, 1, 2)),
        slice_sizes=(1, side, 3 * side),
        mode="promise_in_bounds",
    ).reshape(len(rows), -1, 3 * side * side)
    return jnp.pad(patches, ((0, 0), (0, 0), (0, 1)), constant_values=1)


def _spread(kernel: Array, bias: Array) -> Float[Array, "76 unit"]:
    """The first layer as one matrix: a 5 x 5 patch to its units at the nine inner positions."""
    shifted = [
        jnp.pad(kernel, ((y, 2 - y), (x, 2 - x), (0, 0), (0, 0))).reshape(75, -1)
        for y in range(3)
        for x in range(3)
    ]
    return jnp.concatenate([jnp.concatenate(shifted, axis=1), jnp.tile(bias, 9)[None]])


def _moments(
    spec: ModelSpec, spread: Array, pictures: Array, places: Array, cotangent: Array
) -> tuple[Float[Array, "channel 28"], Float[Array, "channel 76 unit"]]:
    """The sums over maxima from which all four gradients follow.

    For first-layer channels, cotangent x patch. For second-layer channels, cotangent x patch x
    whether each first-layer unit beneath was active.
    """
    _, height, width, _ = pictures.shape
    x, channels = _scaled(pictures, spec.dtype), spec.channels
    places = jnp.moveaxis(places, -1, 0)
    cotangent = jnp.moveaxis(cotangent, -1, 0).reshape(2 * channels, -1, 1)
    window = jnp.arange(places.shape[-1])[None, None]
    rows = window // (width // spec.pool) * spec.pool + places // spec.pool
    columns = window % (width // spec.pool) * spec.pool + places % spec.pool
    direct = (_patches(x, rows[:channels], columns[:channels], 3) * cotangent[:channels]).sum(1)

    rows, columns = rows[channels:], columns[channels:]
    patches = _patches(x, rows, columns, 5)
    # The second layer pads with zeros: units that lie outside the picture are never active.
    offset = jnp.arange(9)[None]
    y, x = rows.reshape(-1, 1) + offset // 3 - 1, columns.reshape(-1, 1) + offset % 3 - 1
    threshold = jnp.where((y >= 0) & (y < height) & (x >= 0) & (x < width), 0, jnp.inf)
    units = matmul(patches.reshape(-1, 76), spread, spec.dtype).reshape(-1, 9, channels)
    active = (units > threshold[..., None]).reshape(channels, -1, 9 * channels)
    # The barrier keeps the transpose out of the product, whose plain form is the fast one.
    weighted = jax.lax.optimization_barrier((patches * cotangent[channels:]).swapaxes(1, 2))
    return direct, einsum("cpm,cmu->cpu", weighted, active, spec.dtype)


def _backward(spec: ModelSpec, saved: tuple, cotangent: Array) -> tuple[Kernels, None]:
    kernels, pictures, places, alive = saved
    cotangent = jnp.where(alive, cotangent, 0)
    spread, unspread = jax.vjp(_spread, kernels.first, kernels.first_bias)

    def add(total: tuple, batch: tuple) -> tuple[tuple, None]:
        return jax.tree.map(jnp.add, total, _moments(spec, spread, *batch)), None

    channels = spec.channels
    zeros = (jnp.zeros((channels, 28)), jnp.zeros((channels, *spread.shape)))
    batches = tuple(_split(spec, x) for x in (pictures, places, cotangent))
    (direct, moments), _ = jax.lax.scan(add, zeros, batches)
    second = kernels.second.reshape(-1, channels)
    first, first_bias = unspread((moments * second.T[:, None]).sum(axis=0))
    gradient = Kernels(
        first=first + direct[:, :-1].T.reshape(first.shape),
        first_bias=first_bias + direct[:, -1],
        second=(moments * spread[None]).sum(axis=1).T.reshape(kernels.second.shape),
        second_bias=cotangent[..., channels:].sum(axis=(0, 1)),
    )
    return gradient, None


sparse_regions.defvjp(_forward, _backward)
