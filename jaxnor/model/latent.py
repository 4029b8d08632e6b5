"""A learned vector for each item that has a training pair (eq. 9)."""

import flax.linen as nn

from jaxnor.model.arrays import Array, Float, Int
from jaxnor.model.lookup import rows_of


class LatentFactors(nn.Module):
    """T and B in one table. Any other item gets zeros, never an untrained random row."""

    items: int
    width: int

    @nn.compact
    def __call__(self, rows: Int[Array, " item"]) -> Float[Array, "item width"]:
        table = self.param("table", nn.initializers.xavier_uniform(), (self.items, self.width))
        return rows_of(table, rows)
