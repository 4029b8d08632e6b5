"""Arrays across this process's devices, and across processes."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils

DEVICES = "devices"  # The name of the `pmap` axis, for losses that gather over devices.
ROWS = jax.P(DEVICES)  # An array split along its first axis,
WHOLE = jax.P()  # and one that each device has a copy of.


def local_sharding(layout: jax.P = WHOLE) -> jax.NamedSharding:
    """Over this process's devices."""
    return jax.NamedSharding(jax.sharding.Mesh(np.array(jax.local_devices()), (DEVICES,)), layout)


def split(tree: Any) -> Any:
    """Starts sending an equal share of the rows to each local device."""
    return jax.device_put(tree, local_sharding(ROWS))


@functools.cache
def on_all_devices(function: Callable[..., Any], *layouts: jax.P) -> Callable[..., Any]:
    """Compiled for each device's rows. `shard_map` also splits kernels that XLA cannot see into."""
    mesh = local_sharding().mesh
    return jax.jit(
        jax.shard_map(function, mesh=mesh, in_specs=layouts, out_specs=ROWS, check_vma=False)
    )


def replicated(params: Any, dtype: str) -> Any:
    """Frozen weights on each local device, with the matrices rounded to what they multiply in."""

    def rounded(path: tuple[Any, ...], x: np.ndarray) -> np.ndarray:
        return x.astype(jax.numpy.dtype(dtype), copy=False) if path[-1].key == "kernel" else x

    return jax.device_put(jax.tree.map_with_path(rounded, params), local_sharding())


def from_every_process(values: np.ndarray) -> np.ndarray:
    """Each process's `values`, stacked. All processes must call this together."""
    if jax.process_count() == 1:
        return values[None]
    return np.asarray(multihost_utils.process_allgather(values))


def bytes_from_every_process(content: bytes) -> list[bytes]:
    """The same for bytes of any length."""
    lengths = from_every_process(np.array([len(content)], np.int32)).ravel()
    size = 1 << int(lengths.max()).bit_length()  # Each new size is compiled.
    rows = from_every_process(np.frombuffer(content.ljust(size, b"\0"), np.uint8))
    return [row[:length].tobytes() for row, length in zip(rows, lengths, strict=True)]
