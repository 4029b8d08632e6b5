"""A 3 x 3 convolution with half the multiplications: Winograd's F(4, 3), down the columns only.

Four output rows need six input rows. Six mixtures of those go through one 1 x 3 convolution each,
in place of twelve, and four mixtures of the results are the output (Lavin and Gray, 2016). The
two-dimensional form multiplies less still, but its mixing moves more memory than that saves.
"""

import functools
from collections.abc import Callable, Sequence

import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float
from jaxnor.model.pooling import TiledMap

ROWS = 4

# Interpolation at 0, 1, -1, 2, -2 and infinity.
INPUTS = (
    (4, 0, -5, 0, 1, 0),
    (0, -4, -4, 1, 1, 0),
    (0, 4, -4, -1, 1, 0),
    (0, -2, -1, 2, 1, 0),
    (0, 2, -1, -2, 1, 0),
    (0, 4, 0, -5, 0, 1),
)
KERNELS = (
    (1 / 4, 0, 0),
    (-1 / 6, -1 / 6, -1 / 6),
    (-1 / 6, 1 / 6, -1 / 6),
    (1 / 24, 1 / 12, 1 / 6),
    (1 / 24, -1 / 12, 1 / 6),
    (0, 0, 1),
)
# Powers of two, so a fused multiply-add rounds as a plain one does, which pooling relies on.
OUTPUTS = (
    (1, 1, 1, 1, 1, 0),
    (0, 1, -1, 2, -2, 0),
    (0, 1, 1, 4, 4, 0),
    (0, 1, -1, 8, -8, 1),
)


def convolved(
    convolve: Callable[[Array, Array], Array],
    rows: list[Float[Array, "picture tile width channel"]],
    kernel: Float[Array, "3 3 channel channel"],
) -> TiledMap:
    """What the zero-padded `convolve` gives for a map, from the four rows of each of its tiles."""
    above = jnp.pad(rows[-1][:, :-1], ((0, 0), (1, 0), (0, 0), (0, 0)))
    below = jnp.pad(rows[0][:, 1:], ((0, 0), (0, 1), (0, 0), (0, 0)))
    inputs = _mixed(INPUTS, [above, *rows, below])
    kernels = _mixed(KERNELS, jnp.split(kernel, 3))
    return TiledMap(list(map(convolve, inputs, kernels)), functools.partial(_mixed, OUTPUTS))


def _mixed(matrix: Sequence[Sequence[int | float]], arrays: list[Array]) -> list[Array]:
    """A matrix product written as sums, which XLA fuses with their neighbours."""
    return [
        functools.reduce(jnp.add, (k * x for k, x in zip(row, arrays, strict=True) if k))
        for row in matrix
    ]
