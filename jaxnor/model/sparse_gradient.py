"""The gradient of both convolutions, from the input patch under each pooled maximum."""

import functools
import math

import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float, Int, Integer
from jaxnor.model.precision import einsum
from jaxnor.model.spec import ModelSpec

# Whether each first-layer unit was active. An integer has a bit for each row of its tile.
Activity = Integer[Array, "picture tile width channel"]
# For first-layer channels, the sum over maxima of cotangent x patch. For second-layer channels,
# and each row of the units beneath, that of cotangent x patch x whether the unit was active.
Moments = tuple[Float[Array, "channel 3 10"], list[Float[Array, "channel 48 unit"]]]
Positions = Int[Array, "channel picture region"]  # Rows, or columns, of the maxima.


def activity(first: Float[Array, "picture height width channel"], bias: Array) -> Activity:
    """All that the gradient needs of the first layer, in a sixteenth of its size."""
    tile = math.gcd(first.shape[1], 4)
    tiles = first.reshape(len(first), -1, tile, *first.shape[2:])
    least = jnp.broadcast_to(-bias.astype(first.dtype), tiles[:, :, 0].shape)
    bits = (jnp.where(tiles[:, :, row] > least, 1 << row, 0) for row in range(tile))
    # Fused with the write into the loop's result, this would run on one core.
    return jax.lax.optimization_barrier(functools.reduce(jnp.bitwise_or, bits).astype(jnp.uint8))


def no_moments(channels: int) -> Moments:
    """The start of a sum over pictures."""
    return jnp.zeros((channels, 3, 10)), [jnp.zeros((channels, 48, 3 * channels))] * 3


def moments(
    spec: ModelSpec,
    pictures: Float[Array, "picture height width 3"],
    active: Activity,
    places: Int[Array, "picture region feature"],
    cotangent: Float[Array, "picture region feature"],
) -> Moments:
    """The sums over these pictures' maxima from which the gradients follow."""
    channels = spec.channels
    cotangent = jnp.moveaxis(cotangent, -1, 0).reshape(2 * channels, -1, 1)
    places = jnp.moveaxis(places, -1, 0)
    window = jax.lax.broadcasted_iota(jnp.int32, places.shape, 2)
    across = pictures.shape[2] // spec.pool
    rows = window // across * spec.pool + places // spec.pool
    columns = window % across * spec.pool + places % spec.pool
    beneath = _patches(pictures, rows[:channels], columns[:channels], 3)
    direct = (beneath * cotangent[:channels, ..., None]).sum(axis=1)

    rows = rows[channels:]
    columns = columns[channels:]
    patches = _patches(pictures, rows, columns, 5).reshape(channels, -1, 80)
    bits = _bits_beneath(active, pictures.shape[1] // active.shape[1], rows, columns)

    def of_row(row: int) -> Array:
        strips = patches[..., 16 * row : 16 * row + 48] * cotangent[channels:]
        return einsum("cmp,cmu->cpu", strips, bits >> row & 1, spec.dtype)

    if spec.picture_batch:
        return direct, [of_row(row) for row in range(3)]
    # With all pictures at once, bytes cost more than products: the patches are written only once.
    units = jnp.concatenate([bits >> row & 1 for row in range(3)], axis=-1)
    whole = einsum("cmp,cmu->cpu", patches * cotangent[channels:], units, spec.dtype)
    return direct, [x[:, 16 * row : 16 * row + 48] for row, x in enumerate(jnp.split(whole, 3, 2))]


def gradients(
    summed: Moments,
    first: Float[Array, "3 3 3 channel"],
    first_bias: Float[Array, " channel"],
    second: Float[Array, "3 3 channel channel"],
) -> tuple[Array, Array, Array]:
    """The gradients of these three weights."""
    direct, by_row = summed
    matrix, unband = jax.vjp(_band, first, first_bias)
    through = jnp.stack(by_row).transpose(2, 0, 3, 1)  # [48, row, unit, channel]
    kernel, bias = unband((through * second.reshape(1, *through.shape[1:])).sum(axis=(1, 3)))
    return (
        kernel + jnp.moveaxis(direct[..., :-1], 0, -1).reshape(first.shape),
        bias + direct[:, 0, -1],
        (through * matrix[:, None, :, None]).sum(axis=0).reshape(second.shape),
    )


def _band(kernel: Array, bias: Array) -> Float[Array, "48 unit"]:
    """The first layer as one matrix: three rows of a 5 x 5 patch to three positions' units.

    It serves all three rows of positions, with 60% of the work of one matrix for all nine.
    """
    shifted = [jnp.pad(kernel, ((0, 0), (x, 2 - x), (0, 0), (0, 0))) for x in range(3)]
    pixels = jnp.concatenate(shifted, axis=-1).reshape(3, 15, -1)
    biases = jnp.pad(jnp.tile(bias, 3)[None, None], ((0, 2), (0, 0), (0, 0)))
    return jnp.concatenate([pixels, biases], axis=1).reshape(48, -1)


def _patches(
    pictures: Float[Array, "picture height width 3"], rows: Positions, columns: Positions, side: int
) -> Float[Array, "channel maximum side entry"]:
    """The zero-padded patch around each position. Each row ends with a 1, for a bias."""
    reach = side // 2
    entries = 3 * side + 1
    padded = jnp.pad(pictures, ((0, 0), (reach, reach), (reach, reach + 1), (0, 0)))
    patches = _blocks(padded, rows, columns, (side, entries))
    last = jax.lax.broadcasted_iota(jnp.int32, patches.shape, 3) == entries - 1
    return jnp.where(last, 1, patches)


def _bits_beneath(
    active: Activity, tile: int, rows: Positions, columns: Positions
) -> Integer[Array, "channel maximum unit"]:
    """For three columns of units, the three rows around each position as the lowest three bits.

    The second layer pads with zeros, so units outside the picture are never active.
    """
    padded = jnp.pad(active, ((0, 0), (1, 1), (1, 1), (0, 0)))
    above = padded[:, :-2]
    own = padded[:, 1:-1]
    below = padded[:, 2:]
    overlapping = above >> (tile - 1) | own << 1 | below << (tile + 1)
    found = _blocks(overlapping, rows // tile, columns, (1, 3 * active.shape[-1]))[:, :, 0]
    return found >> (rows % tile).astype(found.dtype).reshape(len(rows), -1, 1)


def _blocks(maps: Array, rows: Array, columns: Array, shape: tuple[int, int]) -> Array:
    """From each position on, so many rows of so many consecutive numbers."""
    number = jnp.broadcast_to(jnp.arange(len(maps))[None, :, None], rows.shape)
    blocks = jax.lax.gather(
        maps.reshape(*maps.shape[:2], -1),
        jnp.stack([number, rows, maps.shape[-1] * columns], axis=-1).reshape(-1, 3),
        jax.lax.GatherDimensionNumbers((1, 2), (0,), (0, 1, 2)),
        slice_sizes=(1, *shape),
        mode="promise_in_bounds",
    )
    return blocks.reshape(len(rows), -1, *shape)
