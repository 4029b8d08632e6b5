"""Max-pooling that also says where each maximum was."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float, Int

MOST_PACKED = 29  # A column's bits, and one from each neighbour, must fit in a signed integer.


class TiledMap(NamedTuple):
    """A feature map that need not be written out.

    A tile is a few consecutive rows. `rows` makes them out of `parts`, element by element, so it
    works as well on any selection from the parts. It must round alike however it is compiled.
    """

    parts: list[Float[Array, "picture tile width channel"]]
    rows: Callable[[list[Array]], list[Array]] = list


def maxima(
    features: TiledMap, pool: int
) -> tuple[Float[Array, "picture region channel"], Int[Array, "picture region channel"]]:
    """Each window's maximum, and its row-major place in the window. Of ties, the first wins.

    The place is inside the window even if the maximum is NaN, since unchecked gathers use it.
    Two passes down the columns, one for the maxima and one for their places, are faster on a CPU
    than one `argmax`, which it does not vectorise.
    """
    count, _, width, channels = features.parts[0].shape
    tiles = pool // len(features.rows(features.parts))
    parts = [x.reshape(count, -1, tiles, width // pool, pool, channels) for x in features.parts]
    rows = [row for tile in range(tiles) for row in features.rows([x[:, :, tile] for x in parts])]
    # Without the barriers, XLA gives each pass to a library for reductions that is slower at it.
    of_columns = jax.lax.optimization_barrier(functools.reduce(jnp.maximum, rows))
    best = of_columns.max(axis=3, keepdims=True)
    places = jnp.full(of_columns.shape, pool * pool, jnp.float32)
    for number, row in reversed(list(enumerate(rows))):
        places = jnp.where(row == best, number * pool, places)
    places += jax.lax.broadcasted_iota(jnp.float32, places.shape, 3)
    first = jax.lax.optimization_barrier(places).min(axis=3).astype(jnp.int32) % pool**2
    shape = (count, -1, channels)
    return best.reshape(shape).astype(jnp.float32), first.reshape(shape)


def packed_maxima(
    features: Float[Array, "picture height width channel"], pool: int
) -> tuple[
    Float[Array, "picture region channel"],
    Int[Array, "picture region channel"],
    Int[Array, "picture tile width channel"],
]:
    """`maxima` in one pass, of bfloat16 features after ReLU, for a `pool` up to `MOST_PACKED`.

    Such numbers are ordered as their bits are, and take half of an integer. The other half holds
    the place, counted down. A NaN's bits are the highest once its sign is dropped. The same pass
    gives the third result: for each column of a window, a bit for each row that is above zero.
    """
    count, _, width, channels = features.shape
    windows = features.reshape(-1, pool, width // pool, pool, channels)
    row, column = (jax.lax.broadcasted_iota(jnp.int32, windows.shape, axis) for axis in (1, 3))
    bits = jax.lax.bitcast_convert_type(windows, jnp.uint16).astype(jnp.int32) & 0x7FFF
    keys, active = jax.lax.reduce(
        (bits << 16 | 0xFFFF - (row * pool + column), jnp.minimum(bits, 1) << row),
        (0, 0),
        lambda one, other: (jnp.maximum(one[0], other[0]), one[1] | other[1]),
        [1],
    )
    keys = keys.max(axis=2).reshape(count, -1, channels)
    values = jax.lax.bitcast_convert_type(keys & -0x10000, jnp.float32)
    return values, 0xFFFF - (keys & 0xFFFF), active.reshape(count, -1, width, channels)
