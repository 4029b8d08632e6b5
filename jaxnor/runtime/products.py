"""Many queries against many candidates: blocked products on all of this process's devices.

Products are in full float32 on every platform, so an accelerator ranks as a CPU does. Blocks and
tiles have fixed shapes, so that few programs serve a whole catalogue. The host only queues them.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxnor.runtime.chunks import in_chunks, padded_chunks
from jaxnor.runtime.hardware import default_tuning
from jaxnor.runtime.placement import ROWS, WHOLE, local_sharding, on_all_devices, split

ANY = 0  # The group that suits every other.
NONE = -1  # The group or the place of no candidate.
NARROWER = 8  # A small set's tiles are this many times as narrow.
SCORES_HELD = 2**27  # On each device, by `Candidates.ranks`.


class Queries(NamedTuple):
    """A query may have the candidates that suit its group, unless their places are `excluded`."""

    vectors: Any  # [query, width]
    groups: Any  # [query]
    excluded: Any  # [query, slot]


class Tile(NamedTuple):
    """Consecutive candidates."""

    vectors: Any  # [candidate, width]
    groups: Any  # [candidate]
    places: Any  # [candidate]


class Best(NamedTuple):
    """[query, count], highest first. Where too few are allowed, a row ends in -inf and `NONE`."""

    scores: Any
    places: Any


class Candidates:
    """Vectors that stay on the devices. Each may have a group, which is a number above `ANY`."""

    def __init__(self, vectors: np.ndarray, groups: np.ndarray | None = None) -> None:
        self._count = len(vectors)
        self._block, width = default_tuning().searched
        width //= 1 if len(vectors) > 2 * width else NARROWER
        self._places = np.arange(len(vectors) + -len(vectors) % width, dtype=np.int32)
        filled = np.full_like(self._places, NONE)
        filled[: len(vectors)] = ANY if groups is None else groups
        tiles = padded_chunks(Tile(np.asarray(vectors, np.float32), filled, self._places), width)
        self._tiles = [jax.device_put(tile, local_sharding()) for tile in tiles]

    def __len__(self) -> int:
        return self._count

    def top(self, queries: Queries, count: int) -> Best:
        """Each query's best. Among equals, the earliest comes first."""
        shape = self._block * jax.local_device_count(), count
        nothing = split(Best(np.full(shape, -np.inf, np.float32), np.full(shape, NONE, np.int32)))

        def of_block(block: Queries) -> Best:
            block = split(block)
            best = nothing
            for tile in self._tiles:
                best = on_all_devices(improved, ROWS, ROWS, WHOLE)(best, block, tile)
            return best

        return in_chunks(of_block, shape[0], queries)

    def ranks(self, queries: Queries, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many score above the candidate at each query's place, and how many others tie."""
        most = 1 << max(SCORES_HELD // len(self._places), 1).bit_length() - 1
        size = min(self._block, most) * jax.local_device_count()

        def of_block(*rows: Any) -> np.ndarray:
            block, wanted = split(rows)
            # The score to beat is read from the same products, or rounding would break its ties.
            scores = [(tile, _products(block.vectors, tile.vectors)) for tile in self._tiles]
            own = split(np.zeros(size, np.float32))
            for tile, some in scores:
                own = _picked(own, some, wanted, tile.places)
            counts = split(np.zeros((size, 2), np.int32))
            for tile, some in scores:
                bare = block._replace(vectors=None), tile._replace(vectors=None)
                counts = _counted(counts, some, own, wanted, *bare)
            return np.asarray(counts)  # Waiting here holds only one block's scores at a time.

        return tuple(in_chunks(of_block, size, queries, places).T)


@jax.jit
def _products(queries: Array, candidates: Array) -> Array:
    return jnp.inner(queries, candidates, precision="highest")


def _allowed(queries: Queries, tile: Tile) -> Array:
    asking = queries.groups[:, None]
    listed = tile.groups[None]
    allowed = ((asking == listed) | (asking == ANY) | (listed == ANY)) & (listed != NONE)
    for excluded in queries.excluded.T:
        allowed &= excluded[:, None] != tile.places[None]
    return allowed


def improved(best: Best, queries: Queries, tile: Tile) -> Best:
    """The best so far, with one more tile."""
    count = best.scores.shape[1]
    scores = jnp.where(_allowed(queries, tile), _products(queries.vectors, tile.vectors), -jnp.inf)
    scores, at = jax.lax.top_k(scores, min(count, len(tile.places)))
    places = jnp.concatenate([best.places, tile.places[0] + at], axis=1)
    scores, at = jax.lax.top_k(jnp.concatenate([best.scores, scores], axis=1), count)
    return Best(scores, jnp.where(scores > -jnp.inf, jnp.take_along_axis(places, at, 1), NONE))


@jax.jit
def _picked(own: Array, scores: Array, wanted: Array, places: Array) -> Array:
    return own + scores.sum(axis=1, where=wanted[:, None] == places[None])


@jax.jit
def _counted(
    counts: Array, scores: Array, own: Array, wanted: Array, queries: Queries, tile: Tile
) -> Array:
    rivals = _allowed(queries, tile) & (wanted[:, None] != tile.places[None])
    outcomes = scores > own[:, None], scores == own[:, None]
    return counts + jnp.stack([(rivals & x).sum(axis=1) for x in outcomes], axis=1)
