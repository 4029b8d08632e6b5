"""Many queries against many candidates: blocked products on all of this process's devices.

Products are in full float32 on every platform, so an accelerator ranks as a CPU does. Blocks and
tiles have fixed shapes, so that few programs serve a whole catalogue. The host only queues them.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.runtime.chunks import padded
from jaxnor.runtime.hardware import default_tuning
from jaxnor.runtime.placement import DEVICES, local_sharding

ANY, NONE = 0, -1  # The group that suits every other, and the group or place of no candidate.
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
        self._block, width = default_tuning().searched
        width //= 1 if len(vectors) > 2 * width else NARROWER
        groups = np.full(len(vectors), ANY) if groups is None else groups
        self._tiles = []
        for start in range(0, len(vectors), width):
            some = vectors[start : start + width].astype(np.float32, copy=False)
            filled = np.full(width, NONE, np.int32)
            filled[: len(some)] = groups[start : start + width]
            tile = Tile(
                padded(some, width), filled, np.arange(start, start + width, dtype=np.int32)
            )
            self._tiles.append(jax.device_put(tile, local_sharding()))
        self._count, self._padded = len(vectors), width * len(self._tiles)

    def __len__(self) -> int:
        return self._count

    def top(self, queries: Queries, count: int) -> Best:
        """Each query's best. Among equals, the earliest comes first."""
        shape = self._block * jax.local_device_count(), count
        nothing = Best(np.full(shape, -np.inf, np.float32), np.full(shape, NONE, np.int32))
        nothing, parts = jax.device_put(nothing, local_sharding(DEVICES)), []
        for block in _blocks(queries, self._block):
            best = nothing
            for tile in self._tiles:
                best = _on_all_devices()(best, block, tile)
            parts.append(best)
            parts[-2:-1] = jax.device_get(parts[-2:-1])
        return jax.tree.map(lambda *each: np.concatenate(each)[: len(queries.vectors)], *parts)

    def ranks(self, queries: Queries, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """How many score above the candidate at each query's place, and how many others tie."""
        most = 1 << max(SCORES_HELD // self._padded, 1).bit_length() - 1
        parts = []
        for block, wanted in _blocks((queries, places), min(self._block, most)):
            # The score to beat is read from the same products, or rounding would break its ties.
            scores = [_products(block.vectors, tile.vectors) for tile in self._tiles]
            own, counts = np.zeros(len(wanted), np.float32), np.zeros((len(wanted), 2), np.int32)
            own, counts = jax.device_put((own, counts), local_sharding(DEVICES))
            for tile, some in zip(self._tiles, scores, strict=True):
                own = _picked(own, some, wanted, tile.places)
            for tile, some in zip(self._tiles, scores, strict=True):
                bare = block._replace(vectors=None), tile._replace(vectors=None)
                counts = _counted(counts, some, own, wanted, *bare)
            parts.append(np.asarray(counts))
        above, level = np.concatenate(parts)[: len(places)].T
        return above, level


def _blocks(rows: Any, each: int) -> Iterator[Any]:
    size = each * jax.local_device_count()
    rows = jax.tree.map(
        lambda x: x.astype(jax.dtypes.canonicalize_dtype(x.dtype), copy=False), rows
    )
    for start in range(0, len(jax.tree.leaves(rows)[0]), size):
        some = jax.tree.map(lambda x, start=start: x[start : start + size], rows)
        yield jax.device_put(padded(some, size), local_sharding(DEVICES))


@jax.jit
def _products(queries: jax.Array, candidates: jax.Array) -> jax.Array:
    return jnp.inner(queries, candidates, precision="highest")


def _allowed(queries: Queries, tile: Tile) -> jax.Array:
    asking, listed = queries.groups[:, None], tile.groups[None]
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


@functools.cache
def _on_all_devices() -> Any:
    rows, mesh = jax.P(DEVICES), local_sharding().mesh
    specs = rows, rows, jax.P()
    return jax.jit(
        jax.shard_map(improved, mesh=mesh, in_specs=specs, out_specs=rows, check_vma=False)
    )


@jax.jit
def _picked(own: jax.Array, scores: jax.Array, wanted: jax.Array, places: jax.Array) -> jax.Array:
    return own + scores.sum(axis=1, where=wanted[:, None] == places[None])


@jax.jit
def _counted(
    counts: jax.Array,
    scores: jax.Array,
    own: jax.Array,
    wanted: jax.Array,
    queries: Queries,
    tile: Tile,
) -> jax.Array:
    rivals = _allowed(queries, tile) & (wanted[:, None] != tile.places[None])
    above, level = scores > own[:, None], scores == own[:, None]
    return counts + jnp.stack([(rivals & x).sum(axis=1) for x in (above, level)], axis=1)
