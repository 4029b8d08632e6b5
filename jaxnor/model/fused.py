"""The encoder through the kernels of `hopper.py`: their operands, and the gradient from their sums.

Everything is read from one array of strips. A strip belongs to a column of a picture and holds,
for each row, the five pixels around that column and a 1. So any patch is one run of a strip.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model import hopper, sparse_gradient
from jaxnor.model.arrays import Array, Float, Int
from jaxnor.model.convolution import Kernels, Pictures, Regions, scaled
from jaxnor.model.hopper import CHANNELS, ENTRIES, PADDED_UNITS, POOL, ROWS, UNITS

Strips = Float[Array, "picture_or_blank width entries"]


@jax.custom_vjp
def fused_regions(kernels: Kernels, pictures: Pictures) -> Regions:
    """`convolution.dense_regions` in bfloat16, for the paper's channels and pooling."""
    return _forward(kernels, pictures)[0]


def _strips(pictures: Pictures) -> Strips:
    """Blank pictures are added until the windows fill whole products."""
    count, height, width, _ = pictures.shape
    more = -count % (ROWS // math.gcd(ROWS, width // POOL))
    rows = scaled(pictures, "bfloat16").reshape(count, height, -1)
    rows = jnp.pad(rows, ((0, more), (2, 2), (6, 7)))
    strips = jax.lax.gather(
        rows,
        3 * jnp.arange(width)[:, None],
        jax.lax.GatherDimensionNumbers((0, 2, 3), (), (2,)),
        slice_sizes=(*rows.shape[:2], ENTRIES),
        mode="promise_in_bounds",
    )
    last = jax.lax.broadcasted_iota(jnp.int32, strips.shape, 3) == ENTRIES - 1
    return jnp.where(last, 1, strips).reshape(len(rows), width, -1)


def _forward(kernels: Kernels, pictures: Pictures) -> tuple[Regions, tuple]:
    strips, across = _strips(pictures), pictures.shape[2] // POOL
    second = kernels.second[::-1].transpose(1, 2, 0, 3).reshape(UNITS, UNITS)
    keys = hopper.maxima(
        strips.reshape(-1, POOL, strips.shape[-1]),
        sparse_gradient.band(kernels.first, kernels.first_bias).astype(jnp.bfloat16),
        second.astype(jnp.bfloat16),
        kernels.second_bias,
        across,
    ).max(axis=0)
    keys = keys.reshape(len(keys), len(strips), across, -1).swapaxes(0, 1)
    keys = keys.reshape(len(strips), -1, 2 * CHANNELS)
    regions = jax.lax.bitcast_convert_type(keys[: len(pictures)] & -256, jnp.float32)
    return regions, (kernels, strips, keys)


def _patches(strips: Strips, rows: Array, columns: Array, height: int) -> Array:
    """So many rows of entries from each position on."""
    number = jax.lax.broadcasted_iota(jnp.int32, rows.shape, 0)
    starts = (number * strips.shape[1] + columns) * (strips.shape[2] // ENTRIES) + rows
    return jax.lax.gather(
        strips.reshape(-1, ENTRIES),
        starts.reshape(-1, 1),
        jax.lax.GatherDimensionNumbers((1, 2), (), (0,)),
        slice_sizes=(height, ENTRIES),
        mode="promise_in_bounds",
    ).reshape(-1, CHANNELS, height, ENTRIES)


def _flagged(patches: Array, columns: Int[Array, "maximum 32"], width: int) -> Array:
    """The rows' last entries become, in turn: 1, at the left edge, at the right edge."""
    row, entry = (jax.lax.broadcasted_iota(jnp.int32, patches.shape, axis) for axis in (2, 3))
    at_edge = columns[..., None, None] == jnp.where(row % 3 == 1, 0, width - 1)
    return jnp.where((entry == ENTRIES - 1) & (row % 3 > 0), at_edge, patches)


def _bands(kernels: Kernels) -> Float[Array, "3 128 48"]:
    """The first layer for each row of units, with the units beyond a flagged edge switched off."""
    band = sparse_gradient.band(kernels.first, kernels.first_bias).reshape(3, ENTRIES, UNITS)
    beyond = np.kron([[0, 0, 0], [1, 0, 0], [0, 0, 1]], np.full(CHANNELS, hopper.OFF))
    last = band[:, -1] + beyond
    bands = jnp.stack([band.at[:, -1].set(jnp.roll(last, -row, 0)) for row in range(3)])
    bands = bands.reshape(3, -1, UNITS).swapaxes(1, 2).astype(jnp.bfloat16)
    return jnp.pad(bands, ((0, 0), (0, PADDED_UNITS - UNITS), (0, 0)))


def _backward(saved: tuple, cotangent: Regions) -> tuple[Kernels, None]:
    kernels, strips, keys = saved
    width, height = strips.shape[1], strips.shape[2] // ENTRIES - 4
    cotangent = jnp.pad(cotangent, ((0, len(keys) - len(cotangent)), (0, 0), (0, 0)))
    cotangent = jnp.where(keys > 255, cotangent, 0).reshape(-1, 2 * CHANNELS)
    rows, columns = sparse_gradient.positions(255 - (keys & 255), POOL, width, axis=1)
    own, above = np.s_[..., :CHANNELS], np.s_[..., CHANNELS:]

    beneath = _patches(strips, rows[own] + 1, columns[own], 3)
    # In one sum over all maxima, XLA would write the products out to transpose them.
    direct = (beneath * cotangent[own][..., None, None]).reshape(ROWS, -1).sum(axis=0)
    direct = jax.lax.optimization_barrier(direct).reshape(-1, *beneath.shape[1:]).sum(axis=0)
    direct = jnp.concatenate([direct[..., 3:12], direct[..., -1:]], axis=-1)

    patches = _patches(strips, rows[above], columns[above], 5)
    rows, columns = (x[above].reshape(-1, CHANNELS) for x in (rows, columns))
    weights = [jnp.where(rows == edge, 0, cotangent[above]).T for edge in (0, -1, height - 1)]
    sums = hopper.moments(
        _flagged(patches, columns, width).reshape(len(patches), -1),
        _bands(kernels),
        jnp.stack(weights),
    )
    by_row = []
    for row, of_row in enumerate(sums.sum(axis=0)[:, :, :UNITS].swapaxes(2, 3)):
        ones = of_row[:, -row % 3 * ENTRIES + ENTRIES - 1]  # Where `_flagged` left the 1.
        by_row.append(of_row.at[:, ENTRIES - 1].set(ones))
    three = sparse_gradient.gradients(
        (direct, by_row), kernels.first, kernels.first_bias, kernels.second
    )
    return Kernels(*three, cotangent[above].sum(axis=0)), None


fused_regions.defvjp(_forward, _backward)
