"""Token merging (Bolya et al., 2023): alike tokens become one, so later blocks compute less.

It departs from the paper in three ways, each of which kept summaries closer to the full model's.
Tokens are compared by all heads' keys, not by their mean. The cost of a merge is Ward's, so a
token that stands for many patches is slower to move. And any token may join any other, where the
paper matches one half of them to the other.
"""

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model.arrays import Array, Float
from jaxnor.model.precision import einsum

Tokens = Float[Array, "n token width"]
Sizes = Float[Array, "n token"]  # How many of the first tokens each one stands for.

# Of the 196 tokens of SigLIP's base model, those left after each block: half the arithmetic.
KEPT = (176, 160, 144, 128, 112, 96, 80, 72, 64, 56, 48, 40)


def schedule(depth: int, tokens: int) -> tuple[int, ...]:
    """`KEPT`, in proportion for a tower of any size."""
    at = np.linspace(0, len(KEPT), depth + 1)[1:]
    shares = np.interp(at, range(len(KEPT) + 1), (196, *KEPT)) / 196
    return tuple(max(2, round(tokens * share)) for share in shares.tolist())


@jax.named_scope("merging")
def merge(
    tokens: Tokens, sizes: Sizes, keys: Tokens, count: int, dtype: str, *, spare_first: bool = False
) -> tuple[Float[Array, "n kept width"], Float[Array, "n kept"]]:
    """`count` tokens, each a mean of its members by size, and their sizes. It gathers nothing.

    With `spare_first`, the first token stays first and alone.
    """
    places = jnp.arange(tokens.shape[1])
    row = places[None, :, None]
    column = places[None, None, :]
    barred = row == column
    if spare_first:
        barred |= (row == 0) | (column == 0)
    costs = jnp.where(barred, jnp.inf, _ward(keys, sizes, dtype))

    # A token may leave only for one that is less redundant, so that of two twins one stays.
    nearest = costs.min(axis=2)
    own = nearest[:, :, None]
    other = nearest[:, None, :]
    may_join = (other > own) | ((other == own) & (column > row))
    _, kept = jax.lax.top_k(jnp.where(may_join, costs, jnp.inf).min(axis=2), count)

    stays = (kept[:, :, None] == column).any(axis=1)
    closest = jnp.where(stays[:, None, :], costs, jnp.inf).argmin(axis=2)
    joins = jnp.where(stays, places[None], closest)
    members = jnp.where(joins[:, None, :] == kept[:, :, None], sizes[:, None, :], 0)
    totals = members.sum(axis=2)
    return einsum("nkt,ntw->nkw", members, tokens, dtype) / totals[..., None], totals


def _ward(keys: Tokens, sizes: Sizes, dtype: str) -> Float[Array, "n token token"]:
    """How much joining two tokens adds to the squared spread of their members' unit keys."""
    keys = keys * jax.lax.rsqrt((keys**2).sum(axis=-1, keepdims=True) + 1e-12)
    one = sizes[:, :, None]
    other = sizes[:, None, :]
    return (1 - einsum("niw,njw->nij", keys, keys, dtype)) * (one * other / (one + other))
