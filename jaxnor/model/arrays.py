"""Named-axis annotations that do not need jaxtyping at run time.

Where jaxtyping is installed these are its types, and the tests check them on every call. On an
accelerator machine that has only JAX, `Float[Array, "pair width"]` is plain `Annotated`.
"""

from jax import Array

try:
    from jaxtyping import Bool, Float, Int, Integer, Shaped, UInt8
except ImportError:
    from typing import Annotated

    Bool = Float = Int = Integer = Shaped = UInt8 = Annotated  # type: ignore[misc,assignment]

__all__ = ["Array", "Bool", "Float", "Int", "Integer", "Shaped", "UInt8"]
