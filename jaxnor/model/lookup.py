"""Rows of a large table, with a gradient that is never written out."""

import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float, Int


@jax.custom_vjp
def rows_of(
    table: Float[Array, "row width"], rows: Int[Array, "*batch"]
) -> Float[Array, "*batch width"]:
    """`table[rows]`, with zeros for rows past the table's end.

    The usual gradient scatters into a table of zeros, which the optimiser then reads. This one is
    a gather from the few rows that have any, and XLA does that inside the optimiser's own pass.
    """
    # Read again by the backward pass, the table would be copied before its update.
    return jax.lax.optimization_barrier(table.at[rows].get(mode="fill", fill_value=0))


def _backward(saved: tuple[Array, Array], cotangent: Array) -> tuple[Array, None]:
    table, rows = saved[0], saved[1].ravel()
    none, cotangent = len(rows), cotangent.reshape(len(rows), table.shape[1])
    first_use = jnp.full(len(table), none).at[rows].min(jnp.arange(len(rows)), mode="drop")
    places = first_use.at[rows].get(mode="fill", fill_value=none + 1)
    sums = jax.ops.segment_sum(cotangent, places, none + 1)
    return sums.at[first_use].get(mode="promise_in_bounds"), None


rows_of.defvjp(lambda table, rows: (rows_of(table, rows), (table, rows)), _backward)
