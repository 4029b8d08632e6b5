"""Max-pooling that also says where each maximum was."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float, Int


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
    first = jax.lax.optimization_barrier(places).min(axis=3).astype(jnp.int32)
    shape = (count, -1, channels)
    return best.reshape(shape).astype(jnp.float32), first.reshape(shape)
