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
) -> Float[Array, "channel maximum side entry"]:
    """The zero-padded patch around each position. Each row ends with a 1, for a bias."""
    reach, entries = side // 2, 3 * side + 1
    padded = jnp.pad(pictures, ((0, 0), (reach, reach), (reach, reach + 1), (0, 0)))
    number = jnp.broadcast_to(jnp.arange(len(pictures))[None, :, None], rows.shape)
    patches = jax.lax.gather(
        padded.reshape(*padded.shape[:2], -1),
        jnp.stack([number, rows, 3 * columns], axis=-1).reshape(-1, 3),
        jax.lax.GatherDimensionNumbers((1, 2), (0,), (0, 1, 2)),
        slice_sizes=(1, side, entries),
        mode="promise_in_bounds",
    )
    last = jax.lax.broadcasted_iota(jnp.int32, patches.shape, 2) == entries - 1
    return jnp.where(last, 1, patches).reshape(len(rows), -1, side, entries)


def _band(kernel: Array, bias: Array) -> Float[Array, "48 unit"]:
    """The first layer as one matrix: three rows of a 5 x 5 patch to three positions' units.

    It serves all three rows of positions, with 60% of the work of one matrix for all nine.
    """
    shifted = [jnp.pad(kernel, ((0, 0), (x, 2 - x), (0, 0), (0, 0))) for x in range(3)]
    pixels = jnp.concatenate(shifted, axis=-1).reshape(3, 15, -1)
    biases = jnp.pad(jnp.tile(bias, 3)[None, None], ((0, 2), (0, 0), (0, 0)))
    return jnp.concatenate([pixels, biases], axis=1).reshape(48, -1)


def _moments(
    spec: ModelSpec, band: Array, pictures: Array, places: Array, cotangent: Array
) -> tuple[Float[Array, "channel 3 10"], list[Float[Array, "channel 48 unit"]]]:
    """The sums over maxima from which all four gradients follow.

    For first-layer channels, cotangent x patch. For second-layer channels, and each row of the
    first-layer units beneath, cotangent x patch x whether the unit was active.
    """
    _, height, width, _ = pictures.shape
    scaled, channels = _scaled(pictures, spec.dtype), spec.channels
    places = jnp.moveaxis(places, -1, 0)
    cotangent = jnp.moveaxis(cotangent, -1, 0).reshape(2 * channels, -1, 1)
    window = jnp.arange(places.shape[-1])[None, None]
    rows = window // (width // spec.pool) * spec.pool + places // spec.pool
    columns = window % (width // spec.pool) * spec.pool + places % spec.pool
    beneath = _patches(scaled, rows[:channels], columns[:channels], 3)
    direct = (beneath * cotangent[:channels, ..., None]).sum(axis=1)

    rows, columns = rows[channels:], columns[channels:]
    patches = _patches(scaled, rows, columns, 5).reshape(-1, 80)
    x = columns.reshape(-1, 1) + jnp.arange(-1, 2)[None]

    def of_row(row: int) -> Array:
        strips = patches[:, 16 * row : 16 * row + 48]
        # The second layer pads with zeros: units that lie outside the picture are never active.
        y = rows.reshape(-1, 1) + row - 1
        threshold = jnp.where((y >= 0) & (y < height) & (x >= 0) & (x < width), 0, jnp.inf)
        units = matmul(strips, band, spec.dtype).reshape(-1, 3, channels)
        active = (units > threshold[..., None]).reshape(channels, -1, 3 * channels)
        weighted = strips.reshape(channels, -1, 48) * cotangent[channels:]
        return einsum("cmp,cmu->cpu", weighted, active, spec.dtype)

    return direct, [of_row(row) for row in range(3)]


def _backward(spec: ModelSpec, saved: tuple, cotangent: Array) -> tuple[Kernels, None]:
    kernels, pictures, places, alive = saved
    cotangent = jnp.where(alive, cotangent, 0)
    band, unband = jax.vjp(_band, kernels.first, kernels.first_bias)

    def add(total: tuple, batch: tuple) -> tuple[tuple, None]:
        return jax.tree.map(jnp.add, total, _moments(spec, band, *batch)), None

    channels = spec.channels
    zeros = (jnp.zeros((channels, 3, 10)), [jnp.zeros((channels, *band.shape))] * 3)
    batches = tuple(_split(spec, x) for x in (pictures, places, cotangent))
    (direct, by_row), _ = jax.lax.scan(add, zeros, batches)
    moments = jnp.stack(by_row).transpose(2, 0, 3, 1)  # [48, row, unit, channel]
    second = kernels.second.reshape(1, 3, -1, channels)
    first, first_bias = unband((moments * second).sum(axis=(1, 3)))
    gradient = Kernels(
        first=first + jnp.moveaxis(direct[..., :-1], 0, -1).reshape(first.shape),
        first_bias=first_bias + direct[:, 0, -1],
        second=(moments * band[:, None, :, None]).sum(axis=0).reshape(kernels.second.shape),
        second_bias=cotangent[..., channels:].sum(axis=(0, 1)),
    )
    return gradient, None


sparse_regions.defvjp(_forward, _backward)
