"""Mixed precision: operands in the compute type, sums and results in float32."""

import jax.numpy as jnp

from jaxnor.model.arrays import Array


def matmul(left: Array, right: Array, dtype: str) -> Array:
    """`left @ right`."""
    return jnp.matmul(left.astype(dtype), right.astype(dtype), preferred_element_type=jnp.float32)


def einsum(subscripts: str, left: Array, right: Array, dtype: str) -> Array:
    """A two-operand `einsum`."""
    return jnp.einsum(
        subscripts, left.astype(dtype), right.astype(dtype), preferred_element_type=jnp.float32
    )
