"""Max-pooling that also says where each maximum was."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float, Int

MOST_PACKED = 29  # A column's bits, and one from each neighbour, must fit in a signed integer.

Features = Float[Array, "picture height width channel"]
# Each window's maximum, and its row-major place in the window.
Maxima = tuple[Float[Array, "picture region channel"], Int[Array, "picture region channel"]]


class TiledMap(NamedTuple):
    """A feature map that need not be written out.

    A tile is a few consecutive rows. `rows` makes them out of `parts`, element by element, so it
    works as well on any selection from the parts. It must round alike however it is compiled.
    """

    parts: list[Float[Array, "picture tile width channel"]]
    rows: Callable[[list[Array]], list[Array]] = list


def maxima(features: TiledMap, pool: int) -> Maxima:
    """Of ties, the first wins.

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


def packed_maxima(features: Features, pool: int) -> Maxima:
    """`maxima` in one pass, of bfloat16 features after ReLU, for a `pool` up to `MOST_PACKED`."""
    window = (1, pool, pool, 1)
    keys = jax.lax.reduce_window(_keys(features, pool), 0, jax.lax.max, window, window, "VALID")
    return _unpacked(keys)


def packed_maxima_and_activity(
    features: Features, pool: int
) -> tuple[Array, Array, Int[Array, "picture tile width channel"]]:
    """The same and, from the same pass, a bit for each row of a window where it is above zero."""
    count, _, width, channels = features.shape
    keys = _keys(features, pool).reshape(count, -1, pool, width, channels)
    row = jax.lax.broadcasted_iota(jnp.int32, keys.shape, 2)
    keys, active = jax.lax.reduce(
        (keys, jnp.minimum(keys >> 16, 1) << row),
        (0, 0),
        lambda one, other: (jnp.maximum(one[0], other[0]), one[1] | other[1]),
        [2],
    )
    return *_unpacked(keys.reshape(count, -1, pool, channels).max(axis=2)), active


def _keys(features: Array, pool: int) -> Array:
    """Integers with a feature's bits above its place in the window, which is counted down.

    Numbers that are not negative are ordered as their bits are. Without its sign, NaN is highest.
    """
    row, column = (jax.lax.broadcasted_iota(jnp.int32, features.shape, n) % pool for n in (1, 2))
    bits = jax.lax.bitcast_convert_type(features, jnp.uint16).astype(jnp.int32) & 0x7FFF
    return bits << 16 | 0xFFFF - (row * pool + column)


def _unpacked(keys: Array) -> Maxima:
    keys = keys.reshape(len(keys), -1, keys.shape[-1])
    return jax.lax.bitcast_convert_type(keys & -0x10000, jnp.float32), 0xFFFF - (keys & 0xFFFF)
