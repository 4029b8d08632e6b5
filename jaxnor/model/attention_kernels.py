"""A transformer's attention, computed plainly or by a kernel that never stores its matrix.

A merged token counts as often as its size, which adds log(size) to its logits. The fused kernels
would take that as a whole matrix, so it rides in spare entries of the queries and keys instead.
"""

import functools
import logging

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model.arrays import Array, Float
from jaxnor.model.precision import einsum, matmul

SPARE = 8  # cuDNN's heads are a multiple of this wide,
TPU_TILE = 128  # and the TPU kernel's sequences a multiple of this long.
ABSENT = -1e4  # The logit of a token that only fills up.
TOLERANCE = 0.05  # Of a fused kernel's results, which are means of standard normal values.

Queries = Float[Array, "n query head width"]
Keys = Float[Array, "n token head width"]
Bias = Float[Array, "n token"] | None

log = logging.getLogger("jaxnor")


def attend(kernel: str, query: Queries, key: Keys, value: Keys, bias: Bias, dtype: str) -> Queries:
    """softmax(query . key / sqrt(width) + bias) value. `kernel` is "plain", "cudnn" or "pallas"."""
    query = query * query.shape[-1] ** -0.5
    mixed = {"plain": _plain, "cudnn": _cudnn, "pallas": _pallas}[kernel](
        query, key, value, bias, dtype
    )
    return mixed[:, : query.shape[1], :, : query.shape[3]].astype(jnp.float32)


@functools.cache
def checked(kernel: str, shape: tuple[int, ...], dtype: str) -> str:
    """The kernel, if it runs on this device and agrees with plain attention. Otherwise "plain"."""
    if kernel == "plain" or dtype == "float32":
        return "plain"
    try:
        if (most := error(kernel, shape, dtype)) <= TOLERANCE:
            return kernel
        problem = f"it is off by {most:.2g}"
    except Exception as failure:  # An older GPU, or no cuDNN. Each library raises its own.
        problem = str(failure).partition("\n")[0]
    log.warning("Fused attention cannot be used here (%s), so features take longer.", problem)
    return "plain"


def error(kernel: str, shape: tuple[int, ...], dtype: str) -> float:
    """The most that a kernel differs from the plain one on random heads, with a bias or without."""
    rng = np.random.default_rng(0)
    heads = rng.standard_normal((3, *shape), np.float32)
    sizes = rng.integers(1, 30, shape[:2]).astype(np.float32)

    @jax.jit
    def differences(heads: Array, sizes: Array) -> Array:
        query, key, value = heads
        found, expected = (
            jnp.stack([attend(way, query, key, value, x, dtype) for x in (None, jnp.log(sizes))])
            for way in (kernel, "plain")
        )
        return jnp.abs(found - expected)

    return float(np.max(differences(heads, sizes)))


def _plain(query: Queries, key: Keys, value: Keys, bias: Bias, dtype: str) -> Array:
    query, key, value = (x.swapaxes(1, 2) for x in (query, key, value))
    logits = einsum("nhqd,nhkd->nhqk", query, key, dtype)
    if bias is not None:
        logits += bias[:, None, None]
    return matmul(jax.nn.softmax(logits), value, dtype).swapaxes(1, 2)


def _cudnn(query: Queries, key: Keys, value: Keys, bias: Bias, dtype: str) -> Array:
    parts = with_bias_inside(query, key, value, bias, dtype)
    return jax.nn.dot_product_attention(*parts, scale=1.0, implementation="cudnn")


def _pallas(query: Queries, key: Keys, value: Keys, bias: Bias, dtype: str) -> Array:
    from jax.experimental.pallas.ops.tpu import flash_attention

    def filled(x: Array, fill: float = 0.0) -> Array:
        after = (0, -x.shape[1] % TPU_TILE)
        return jnp.pad(x, [(0, 0), after] + [(0, 0)] * (x.ndim - 2), constant_values=fill)

    bias = filled(jnp.zeros(key.shape[:2]) if bias is None else bias, ABSENT)
    parts = with_bias_inside(filled(query), filled(key), filled(value), bias, dtype)
    query, key, value = (x.swapaxes(1, 2) for x in parts)
    keys = key.shape[2]  # A picture's all fit in the chip's own memory at once.
    blocks = flash_attention.BlockSizes(TPU_TILE, block_k_major=keys, block_k=keys, block_b=1)
    return flash_attention.flash_attention(query, key, value, block_sizes=blocks).swapaxes(1, 2)


def with_bias_inside(
    query: Queries, key: Keys, value: Keys, bias: Bias, dtype: str
) -> tuple[Array, Array, Array]:
    """Wider heads, whose dot products include the bias. Two entries hold it, against rounding."""
    query, key, value = (x.astype(dtype) for x in (query, key, value))
    if bias is None:
        return query, key, value
    info = jnp.finfo(dtype)
    rounded = jax.lax.reduce_precision(bias, info.nexp, info.nmant)
    spare = jnp.stack([rounded, bias - rounded] + [jnp.zeros_like(bias)] * (SPARE - 2), axis=-1)
    spare = jnp.broadcast_to(spare[:, :, None], (*key.shape[:3], SPARE)).astype(dtype)
    wider = [(0, 0)] * 3 + [(0, SPARE)]
    return (
        jnp.pad(query, wider, constant_values=1),
        jnp.concatenate([key, spare], axis=-1),
        jnp.pad(value, wider),
    )
