"""Arrays across this process's devices, and across processes."""

from typing import Any

import jax
import numpy as np

DEVICES = "devices"  # The name of the `pmap` axis, for losses that gather over devices.


def local_sharding(*axes: str) -> jax.sharding.NamedSharding:
    """Over this process's devices: split along the first axis if given `DEVICES`, else copied."""
    mesh = jax.sharding.Mesh(np.array(jax.local_devices()), (DEVICES,))
    return jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*axes))


def replicated(params: Any, dtype: str) -> Any:
    """Frozen weights on each local device, with the matrices rounded to what they multiply in."""

    def rounded(path: tuple[Any, ...], x: np.ndarray) -> np.ndarray:
        return x.astype(jax.numpy.dtype(dtype), copy=False) if path[-1].key == "kernel" else x

    return jax.device_put(jax.tree.map_with_path(rounded, params), local_sharding())


def from_every_process(values: np.ndarray) -> np.ndarray:
    """Each process's `values`, stacked. All processes must call this together."""
    if jax.process_count() == 1:
        return values[None]
    from jax.experimental import multihost_utils

    return np.asarray(multihost_utils.process_allgather(values))


def bytes_from_every_process(content: bytes) -> list[bytes]:
    """The same for bytes of any length."""
    lengths = from_every_process(np.array([len(content)], np.int32)).ravel()
    size = 1 << int(lengths.max()).bit_length()  # Each new size is compiled.
    rows = from_every_process(np.frombuffer(content.ljust(size, b"\0"), np.uint8))
    return [row[:length].tobytes() for row, length in zip(rows, lengths, strict=True)]
