"""Running a frozen network over a stream of rows, on all of this process's devices."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from jaxnor.runtime.chunks import prefetched
from jaxnor.runtime.placement import ROWS, WHOLE, local_sharding, on_all_devices

QUEUED = 2  # Calls that the host stays ahead of the devices.

Rows = tuple[list[Any], np.ndarray]  # With a key for each.
Results = tuple[list[Any], dict[str, Any]]


@functools.cache
def _compiled(network: nn.Module) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """For one device, and for all. Equal networks share them."""
    return jax.jit(network.apply), on_all_devices(network.apply, WHOLE, ROWS)


class Streamer:
    """Every device takes `each` rows a call. Those left at the end go singly, so none is padding.

    `network` maps rows to named arrays. `params` must have a copy on each local device.
    """

    def __init__(self, network: nn.Module, params: Any, each: int) -> None:
        self._singly, self._together = _compiled(network)
        self._variables = {"params": params}
        self._on_first = jax.tree.map(lambda x: x.addressable_data(0), self._variables)
        self._each = each

    def __call__(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The results for some rows, in order."""
        parts = [found for _, found in self.stream([(list(range(len(rows))), rows)])]
        return jax.tree.map(lambda *xs: np.concatenate(xs), *parts)

    def stream(self, batches: Iterable[Rows]) -> Iterator[Results]:
        """Keys and their results, in any order."""
        calls = ((keys, jax.copy_to_host_async(found)) for keys, found in self._calls(batches))
        return ((keys, jax.device_get(found)) for keys, found in prefetched(calls, QUEUED))

    def _calls(self, batches: Iterable[Rows]) -> Iterator[Results]:
        devices = jax.local_devices()
        keys: list[Any] = []
        blocks: list[np.ndarray] = []
        for its_keys, block in _blocks(batches, self._each):
            keys += its_keys
            blocks.append(block)
            if len(keys) == self._each * len(devices):
                shape = (len(keys), *block.shape[1:])
                sent = jax.device_put(blocks, devices)
                rows = jax.make_array_from_single_device_arrays(shape, local_sharding(ROWS), sent)
                yield keys, self._together(self._variables, rows)
                keys = []
                blocks = []
        for key, row in zip(keys, itertools.chain(*blocks), strict=True):
            yield [key], self._singly(self._on_first, row[None])


def _blocks(batches: Iterable[Rows], size: int) -> Iterator[Rows]:
    """Blocks of `size` rows, and at last a shorter one. Only rows that are left over are copied."""
    spare_keys: list[Any] = []
    spare_rows: list[np.ndarray] = []
    for keys, rows in batches:
        whole = len(keys) // size * size
        for start in range(0, whole, size):
            yield keys[start : start + size], rows[start : start + size]
        spare_keys += keys[whole:]
        spare_rows += list(rows[whole:].copy())  # A view would keep the whole batch alive.
        if len(spare_keys) >= size:
            yield spare_keys[:size], np.stack(spare_rows[:size])
            del spare_keys[:size], spare_rows[:size]
    if spare_keys:
        yield spare_keys, np.stack(spare_rows)
