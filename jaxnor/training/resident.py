"""Item inputs that stay on the devices, so that a batch needs to carry only item numbers.

A group of `spread` neighbouring devices holds one copy, dealt out row by row. The group is as
small as memory allows: alone a device just indexes, and in a group each fetch is a collective.
"""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model.arrays import Array, Int
from jaxnor.model.interface import Inputs, take
from jaxnor.runtime.placement import DEVICES, ROWS, local_sharding


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Resident:
    """On the host's side each array has an axis of local devices. Empty, it means streaming."""

    inputs: Inputs = dataclasses.field(default_factory=dict)
    spread: int = dataclasses.field(default=1, metadata={"static": True})

    def rows(self, numbers: Int[Array, "*batch"]) -> Inputs:
        """These items' inputs. All devices of a `pmap` must call this together."""
        if self.spread == 1:
            return take(self.inputs, numbers)
        groups = np.arange(jax.lax.axis_size(DEVICES)).reshape(-1, self.spread).tolist()
        wanted = jax.lax.all_gather(numbers, DEVICES, axis_index_groups=groups)
        held = wanted % self.spread == jax.lax.axis_index(DEVICES) % self.spread

        def deliver(x: Array) -> Array:
            is_mine = held.reshape(held.shape + (1,) * (x.ndim - 1))
            mine = jnp.where(is_mine, x[wanted // self.spread], 0)
            return jax.lax.psum_scatter(mine, DEVICES, axis_index_groups=groups)

        return jax.tree.map(deliver, self.inputs)


def spread_for(count: int, row_bytes: int, budget: int) -> int:
    """The fewest devices that can share the rows with `budget` bytes on each; 0 if none can."""
    devices = jax.device_count()
    sizes = (size for size in range(1, devices + 1) if devices % size == 0)
    return next((size for size in sizes if -(-count // size) * row_bytes <= budget), 0)


def load(read: Callable[[np.ndarray], dict[str, np.ndarray]], count: int, spread: int) -> Resident:
    """Puts rows 0 to `count` on the devices. The host holds one device's share at a time."""
    local = jax.local_devices()
    # `pmap` numbers the devices process by process.
    first = sum(device.process_index < jax.process_index() for device in jax.devices())
    parts: dict[int, Inputs] = {}
    for share in sorted({(first + at) % spread for at in range(len(local))}):
        numbers = np.minimum(np.arange(-(-count // spread)) * spread + share, count - 1)
        arrays = take(read(numbers), None)
        for at in range((share - first) % spread, len(local), spread):
            parts[at] = jax.block_until_ready(jax.device_put(arrays, local[at]))

    def joined(*each: Array) -> Array:
        shape = (len(each), *each[0].shape[1:])
        return jax.make_array_from_single_device_arrays(shape, local_sharding(ROWS), list(each))

    return Resident(jax.tree.map(joined, *(parts[at] for at in range(len(local)))), spread)
