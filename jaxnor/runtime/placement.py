"""Arrays across this process's devices, and across processes."""

import jax
import numpy as np

DEVICES = "devices"  # The name of the `pmap` axis, for losses that gather over devices.


def local_sharding(*axes: str) -> jax.sharding.NamedSharding:
    """Over this process's devices: split along the first axis if given `DEVICES`, else copied."""
    mesh = jax.sharding.Mesh(np.array(jax.local_devices()), (DEVICES,))
    return jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*axes))


def from_every_process(values: np.ndarray) -> np.ndarray:
    """Each process's `values`, stacked. All processes must call this together."""
    if jax.process_count() == 1:
        return values[None]
    from jax.experimental import multihost_utils

    return np.asarray(multihost_utils.process_allgather(values))
