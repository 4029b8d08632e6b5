"""Tables of learned vectors, for items (eq. 9) and words, whose gradient is never written out."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model.arrays import Array, Bool, Float, Int

Table = Float[Array, "row width"]


class LatentFactors(nn.Module):
    """T and B in one table. Any other item gets zeros, never an untrained random row."""

    items: int
    width: int

    @nn.compact
    def __call__(self, rows: Int[Array, " item"]) -> Float[Array, "item width"]:
        table = self.param("table", nn.initializers.xavier_uniform(), (self.items, self.width))
        return rows_of(table, rows)


def as_two_tables(table: Table, is_top: Bool[np.ndarray, " row"]) -> Table:
    """A fresh table, with its tops' rows at T's Xavier scale and its bottoms' at B's."""
    rows, width = table.shape
    own_rows = np.where(is_top, is_top.sum(), rows - is_top.sum())
    return table * np.sqrt((rows + width) / (own_rows + width)).astype(np.float32)[:, None]


@jax.custom_vjp
def rows_of(table: Table, rows: Int[Array, "*batch"]) -> Float[Array, "*batch width"]:
    """`table[rows]`, with zeros for rows past the table's end.

    The usual gradient scatters into a table of zeros, which the optimiser then reads. This one is
    a gather from the few rows that have any, and XLA does that inside the optimiser's own pass.
    """
    # Read again by the backward pass, the table would be copied before its update.
    return jax.lax.optimization_barrier(table.at[rows].get(mode="fill", fill_value=0))


def _backward(saved: tuple[Table, Array], cotangent: Array) -> tuple[Array, None]:
    table, rows = saved
    rows = rows.ravel()
    none = len(rows)
    cotangent = cotangent.reshape(len(rows), table.shape[1])
    first_use = jnp.full(len(table), none).at[rows].min(jnp.arange(len(rows)), mode="drop")
    places = first_use.at[rows].get(mode="fill", fill_value=none + 1)
    sums = jax.ops.segment_sum(cotangent, places, none + 1)
    return sums.at[first_use].get(mode="promise_in_bounds"), None


rows_of.defvjp(lambda table, rows: (rows_of(table, rows), (table, rows)), _backward)
