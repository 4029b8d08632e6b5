"""The encoder's two Mosaic GPU kernels, for Hopper (H100, H200). No activation leaves the chip.

Both see the first layer as one matrix, `sparse_gradient.band`, which takes three rows of five
pixels to the 3 x 32 units that the second layer reads in that row. `fused.py` lays out their
operands. Each block is one warpgroup; three share a multiprocessor and hide each other's waits.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu

from jaxnor.model.arrays import Array, Float, Int

CHANNELS, POOL = 32, 16
ROWS = 64  # Of a tensor-core product.
ENTRIES = 16  # In a row of a patch: five pixels and a 1.
UNITS, PADDED_UNITS = 3 * CHANNELS, 2 * ROWS
OFF = -1e30  # Added to a unit outside the picture, so that ReLU makes it the zero padding.
COLUMNS = 4  # Of a window, in one block of the forward kernel.
SPLITS = 4  # Blocks of the backward kernel for each channel and row; 384 in all fill an H100.
STAGES = 4  # Tiles that the backward kernel loads ahead.

_MMA = plgpu.Layout.WGMMA
_TILED = (plgpu.TilingTransform((8, ENTRIES)), plgpu.SwizzleTransform(2 * ENTRIES))  # type: ignore[abstract]


def _operand(*shape: int) -> Any:
    return plgpu.SMEM(shape, jnp.bfloat16, transforms=_TILED)


def _product(start: Array, left: Any, right: Any) -> Array:
    """`start + left @ right` on the tensor cores."""
    return pl.run_state(lambda total: plgpu.wgmma(total, left, right))(plgpu.ACC.init(start))


def _kernel(body: Any, out: Any, scratch: list, **grid: int) -> Any:
    return plgpu.kernel(
        body,
        out_type=out,
        scratch_types=scratch,
        grid=tuple(grid.values()),
        grid_names=tuple(grid),
        compiler_params=plgpu.CompilerParams(lowering_semantics=plgpu.LoweringSemantics.Lane),
    )


def maxima(
    strips: Float[Array, "window 16 entries"],
    band: Float[Array, "48 96"],
    second: Float[Array, "96 96"],
    second_bias: Float[Array, " 32"],
    across: int,
) -> Int[Array, "part down window 64"]:
    """Both layers' maxima after ReLU, over each part of a window's columns.

    A maximum is a float32's bits with 255 minus its place as the last byte. The rows of a product
    are 64 windows and a block walks down their columns, so pooling never crosses threads.
    `second` takes a row of units to its share of the output rows above, at and below it.
    """
    down = strips.shape[-1] // ENTRIES // POOL

    def forward(strips: Any, band: Any, second: Any, bias: Any, out: Any, *scratch: Any) -> None:
        tile, band_here, second_here, weights_arrived, tile_arrived = scratch
        part, level, group = map(jax.lax.axis_index, ("part", "level", "group"))
        windows = pl.ds(group * ROWS, ROWS)

        def fetch(column: Array) -> None:
            rows = pl.ds(level * POOL * ENTRIES, (POOL + 4) * ENTRIES)
            plgpu.copy_gmem_to_smem(strips.at[windows, column, rows], tile, tile_arrived)

        plgpu.copy_gmem_to_smem(band, band_here, weights_arrived)
        plgpu.copy_gmem_to_smem(second, second_here, weights_arrived)
        fetch(part * COLUMNS)
        shape = (ROWS, CHANNELS)
        zero = plgpu.layout_cast(jnp.zeros(shape), _MMA)
        bias = plgpu.load(bias, layout=_MMA.reduce(0), optimized=False)
        fresh = plgpu.layout_cast(jax.lax.broadcast_in_dim(bias, shape, (1,)), _MMA)
        window = jax.lax.rem(
            group * ROWS + plgpu.broadcasted_iota(jnp.int32, shape, 0, layout=_MMA), across
        )
        plgpu.barrier_wait(weights_arrived)

        def walk(number: Array, best: list[Array]) -> list[Array]:
            column = part * COLUMNS + number
            x = window * POOL + column
            left, right = (jnp.where(x == end, zero + OFF, zero) for end in (0, across * POOL - 1))

            def larger(best: Array, values: Array, row: Array) -> Array:
                place = jnp.where((row >= 0) & (row < POOL), 255 - row * POOL - column, -1)
                bits = jax.lax.bitcast_convert_type(values, jnp.int32)
                return jnp.maximum(best, bits & -256 | place)

            def descend(step: Array, carry: list[Array]) -> list[Array]:
                row, (of_first, of_second, unfinished) = step - 1, carry
                y = level * POOL + row
                outside = jnp.where((y < 0) | (y == down * POOL), OFF, 0.0)
                start = jnp.concatenate([left, zero, right], 1) + outside
                first = _product(start, tile.at[:, pl.ds(step * ENTRIES, 3 * ENTRIES)], band_here)
                of_first = larger(of_first, first[:, CHANNELS : 2 * CHANNELS], row)
                units = jnp.maximum(first.astype(jnp.bfloat16), 0)
                # Adding zero makes a copy. Without it ptxas waits after each part of a product.
                sums = _product(jnp.concatenate([unfinished, fresh], 1) + 0.0, units, second_here)
                return [
                    of_first,
                    larger(of_second, sums[:, :CHANNELS], row - 1),
                    sums[:, CHANNELS:],
                ]

            plgpu.barrier_wait(tile_arrived)
            start = [*best, jnp.concatenate([fresh, fresh], 1)]
            best = jax.lax.fori_loop(0, POOL + 2, descend, start)[:2]
            pl.when(number + 1 < COLUMNS)(functools.partial(fetch, column + 1))
            return best

        # Starting from 0 is the ReLU: as integers, negative floats are negative too.
        nothing = plgpu.layout_cast(jnp.zeros(shape, jnp.int32), _MMA)
        best = jax.lax.fori_loop(0, COLUMNS, walk, [nothing, nothing])
        out[part, level, windows] = jnp.concatenate(best, 1)

    parts = POOL // COLUMNS
    out = jax.ShapeDtypeStruct((parts, down, len(strips), 2 * CHANNELS), jnp.int32)
    scratch = [
        _operand(ROWS, (POOL + 4) * ENTRIES),
        _operand(*band.shape),
        _operand(*second.shape),
        plgpu.Barrier(num_arrivals=2),
        plgpu.Barrier(),
    ]
    kernel = _kernel(forward, out, scratch, group=len(strips) // ROWS, part=parts, level=down)
    return kernel(strips, band, second, second_bias)


def moments(
    patches: Float[Array, "maximum entries"],
    bands: Float[Array, "3 128 48"],
    cotangent: Float[Array, "3 32 maximum"],
) -> Float[Array, "split 3 32 128 48"]:
    """For each row of units and each channel, the sum of cotangent x patch where a unit is active.

    `patches` holds five rows of entries for each channel. Activity is computed again from them.
    """
    tiles = len(patches) // ROWS

    def backward(patches: Any, bands: Any, cotangent: Any, out: Any, *scratch: Any) -> None:
        ring, weights, band, band_arrived, arrived = scratch
        split, channel, row = map(jax.lax.axis_index, ("split", "channel", "row"))
        count = jax.lax.div(tiles - split + SPLITS - 1, SPLITS)

        def fetch(number: Any) -> None:
            @pl.when(number < count)
            def _() -> None:
                slot, at = (
                    jax.lax.rem(number, STAGES),
                    pl.ds((number * SPLITS + split) * ROWS, ROWS),
                )
                entries = pl.ds((5 * channel + row) * ENTRIES, 3 * ENTRIES)
                plgpu.copy_gmem_to_smem(patches.at[at, entries], ring.at[slot], arrived.at[slot])
                plgpu.copy_gmem_to_smem(
                    cotangent.at[row, channel, at], weights.at[slot], arrived.at[slot]
                )

        def add(number: Array, total: Array) -> Array:
            slot, shape = jax.lax.rem(number, STAGES), (PADDED_UNITS, ROWS)
            plgpu.barrier_wait(arrived.at[slot])
            zero = plgpu.layout_cast(jnp.zeros(shape), _MMA)
            first = _product(zero, band, ring.at[slot].transpose((1, 0)))
            weight = plgpu.load(weights.at[slot], layout=_MMA.reduce(0), optimized=False)
            weight = plgpu.layout_cast(jax.lax.broadcast_in_dim(weight, shape, (1,)), _MMA)
            passed = jnp.where(first > 0, weight, zero).astype(jnp.bfloat16)
            total = _product(total, passed, ring.at[slot])
            plgpu.commit_smem()  # The reads of this slot come before the copy into it.
            fetch(number + STAGES)
            return total

        plgpu.copy_gmem_to_smem(bands.at[row], band, band_arrived)
        for number in range(STAGES):
            fetch(number)
        plgpu.barrier_wait(band_arrived)
        start = plgpu.layout_cast(jnp.zeros(band.shape), _MMA)
        out[split, row, channel] = jax.lax.fori_loop(0, count, add, start)

    out = jax.ShapeDtypeStruct((SPLITS, 3, CHANNELS, *bands.shape[1:]), jnp.float32)
    scratch = [
        _operand(STAGES, ROWS, 3 * ENTRIES),
        plgpu.SMEM((STAGES, ROWS), jnp.float32),
        _operand(*bands.shape[1:]),
        plgpu.Barrier(),
        plgpu.Barrier(num_arrivals=2, num_barriers=STAGES),
    ]
    kernel = _kernel(backward, out, scratch, split=SPLITS, channel=CHANNELS, row=3)
    return kernel(patches, bands, cotangent)
