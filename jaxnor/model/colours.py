"""A garment's colours, as a histogram of its pixels. Each function takes one picture.

Every case is computed and one is then chosen, so a batch has no branch. Products are in full
float32.
"""

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model.arrays import Array, Bool, Float, Shaped

LEVELS = 6  # For each of red, green and blue.
SIDE = 56  # Pictures are sampled down to about this many pixels a side.
BACKDROP_DISTANCE = 14

Picture = Float[Array, "side side 3"]  # From 0 to 255.
Mask = Bool[Array, "side side"]


def sampled(pixels: Shaped[Array, "size size 3"]) -> Picture:
    """The picture at about `SIDE` pixels a side."""
    stride = max(1, len(pixels) // SIDE)
    return pixels[::stride, ::stride].astype(jnp.float32)


@jax.jit
def backdrop(pixels: Shaped[Array, "size size 3"]) -> Float[Array, "3"]:
    """The median colour of the four corners."""
    reach = max(1, len(pixels) // 28)
    ends = slice(reach), slice(-reach, None)
    corners = jnp.stack([pixels[rows, columns] for rows in ends for columns in ends])
    return jnp.median(corners.reshape(-1, 3).astype(jnp.float32), axis=0)


@jax.jit
def off_backdrop(pixels: Shaped[Array, "side side 3"]) -> Mask:
    """What differs from the backdrop, and the centre, which finds a white shirt on white."""
    side = len(pixels)
    mask = jnp.abs(pixels - backdrop(pixels)[None, None]).max(axis=-1) > BACKDROP_DISTANCE
    middle = (side * 7 // 16 <= np.arange(side)) & (np.arange(side) <= side * 9 // 16)
    return mask | (np.outer(middle, middle) & (mask.mean() < 0.1))


@jax.jit
def histogram(pixels: Shaped[Array, "size size 3"]) -> Float[Array, " bin"]:
    """The `tally` of a garment on a plain backdrop."""
    small = sampled(pixels)
    return tally(small.reshape(-1, 3), off_backdrop(small).ravel())


@jax.jit
def tally(
    pixels: Shaped[Array, "pixel 3"], counted: Bool[Array, " pixel"] | None = None
) -> Float[Array, " bin"]:
    """Square roots of the pixels' share in each RGB cell: a unit vector.

    A pixel is split between its eight nearest cells, so close shades get close vectors.
    """
    weights = jnp.ones(len(pixels)) if counted is None else counted.astype(jnp.float32)
    levels = pixels.T.astype(jnp.float32) * (LEVELS - 1) / 255
    cells = jnp.arange(LEVELS, dtype=jnp.float32)[None, None]
    red, green, blue = jnp.maximum(0, 1 - jnp.abs(levels[..., None] - cells))
    red_green = (red[:, :, None] * green[:, None, :]).reshape(len(red), -1)
    counts = jnp.matmul(red_green.T, blue * weights[:, None], precision="highest")
    return jnp.sqrt(counts.ravel() / weights.sum())
