"""Scores many pairs with mutual attention, reading each item's regions as seldom as possible.

Eq. 4 to 6 need all of one item's regions but only the mean of its partner's. So the tops are
attended with the pairs grouped by top, and the bottoms with the pairs grouped by bottom.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model.arrays import Array, Float, Int
from jaxnor.model.interface import Items, take

WIDEST_BLOCK = 128  # Pairs are cut into blocks of one width, at most this.
BLOCK_COST = 6  # Preparing a block's item takes about as long as attending to it this many times.

Apply = Callable[[Callable[[Any], Any]], Any]  # Calls a function with the model, weights bound.


class Blocks(NamedTuple):
    """Pairs in rows that share an item. An item's last row is filled up with partner 0."""

    owners: Int[np.ndarray, " block"]
    partners: Int[np.ndarray, "block width"]
    slots: Int[np.ndarray, " pair"]  # Where each pair is in the flattened `partners`.


def grouped(
    owners: Int[np.ndarray, " pair"], partners: Int[np.ndarray, " pair"], width: int = 0
) -> Blocks:
    """Groups pairs by owner, in blocks of this width or else the one that takes least work."""
    counts = np.bincount(owners)
    width = width or min(
        range(1, WIDEST_BLOCK + 1), key=lambda n: (-(-counts // n)).sum() * (n + BLOCK_COST)
    )
    rows = -(-counts // width)
    gaps = rows * width - counts
    slots = np.empty(len(owners), np.int32)
    slots[np.argsort(owners, stable=True)] = np.arange(len(owners)) + np.repeat(
        np.cumsum(gaps) - gaps, counts
    )
    grid = np.zeros(rows.sum() * width, np.int32)
    grid[slots] = partners
    return Blocks(np.arange(len(rows), dtype=np.int32).repeat(rows), grid.reshape(-1, width), slots)


def alike(owners: Int[np.ndarray, "share pair"], partners: Int[np.ndarray, "share pair"]) -> Blocks:
    """Each share's `grouped` pairs, stacked. They have one shape, so one program scores any."""
    width = grouped(owners[0], partners[0]).partners.shape[1]
    shares = [grouped(*share, width) for share in zip(owners, partners, strict=True)]
    rows = np.arange(max(len(share.owners) for share in shares))
    filled = (
        Blocks(x.owners.take(rows, mode="clip"), x.partners.take(rows, 0, mode="clip"), x.slots)
        for x in shares
    )
    return Blocks(*map(np.stack, zip(*filled, strict=True)))


def _attended(
    apply: Apply, items: Items, others: Items, blocks: Blocks, at_once: int
) -> Float[Array, "slot feature"]:
    """Eq. 3 to 6 for each slot's owner."""

    def prepare(regions: Array) -> Any:
        return apply(lambda model: model.matcher.attention.prepare(regions))

    def attend(item: Any, partner: Any) -> Array:
        return apply(lambda model: model.matcher.attention(item, partner)[0])

    def block(row: tuple[Array, Array]) -> Array:
        return jax.vmap(attend, (None, 0))(prepare(items.regions[row[0]]), take(asking, row[1]))

    def mean(number: Array) -> Array:  # Mapping over the regions themselves would copy them all.
        return others.regions[number].astype(jnp.float32).mean(axis=0, keepdims=True)

    asking = prepare(jax.lax.map(mean, jnp.arange(len(others.regions)), batch_size=at_once))
    rows = (blocks.owners, blocks.partners)
    found = jax.lax.map(block, rows, batch_size=max(1, at_once // blocks.partners.shape[1]))
    return found.reshape(-1, found.shape[-1])


def scores(
    apply: Apply, tops: Items, bottoms: Items, by_top: Blocks, by_bottom: Blocks, at_once: int
) -> Float[Array, " pair"]:
    """`match` for a model that `attends`, on about `at_once` pairs at a time.

    Attention over a single region returns that region. So `match` itself finishes the score, from
    items whose only region is what the partner saw in them.
    """
    sides = [
        (items.vector, blocks, _attended(apply, items, others, blocks, at_once))
        for items, others, blocks in ((tops, bottoms, by_top), (bottoms, tops, by_bottom))
    ]

    def pair(slots: tuple[Array, Array]) -> Array:
        top, bottom = (
            Items(seen[at][None], vectors[blocks.owners[at // blocks.partners.shape[1]]])
            for at, (vectors, blocks, seen) in zip(slots, sides, strict=True)
        )
        return apply(lambda m: m.match(m.prepare(top, True), m.prepare(bottom, False)).score)

    return jax.lax.map(pair, (by_top.slots, by_bottom.slots), batch_size=at_once)
