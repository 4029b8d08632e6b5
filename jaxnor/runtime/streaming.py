"""Running a frozen network over a stream of rows, on all of this process's devices."""

import collections
import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import jax
import numpy as np

from jaxnor.runtime.placement import DEVICES, local_sharding

QUEUED = 2  # Calls that the host stays ahead of the devices.

Network = Callable[[Any, jax.Array], dict[str, jax.Array]]  # From weights and rows. Hashable.
Rows = tuple[list[Any], np.ndarray]  # With a key for each.


@functools.cache
def _compiled(network: Network) -> tuple[Callable[..., Any], Callable[..., Any]]:
    """For one device, and for all. `shard_map` also splits kernels that XLA cannot see into."""
    rows = jax.P(DEVICES)
    mapped = jax.shard_map(
        network,
        mesh=local_sharding().mesh,
        in_specs=(jax.P(), rows),
        out_specs=rows,
        check_vma=False,
    )
    return jax.jit(network), jax.jit(mapped)


class Streamer:
    """Every device takes `each` rows a call. Those left at the end go singly, so none is padding.

    `params` must have a copy on each local device.
    """

    def __init__(self, network: Network, params: Any, each: int) -> None:
        self._singly, self._together = _compiled(network)
        self._params = params
        self._first_params = jax.tree.map(lambda x: x.addressable_data(0), params)
        self._each = each
        self._devices = jax.local_devices()
        self._sharding = local_sharding(DEVICES)

    def __call__(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        """The results for some rows, in order."""
        parts = [found for _, found in self.stream([(list(range(len(rows))), rows)])]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def stream(self, batches: Iterable[Rows]) -> Iterator[tuple[list[Any], dict[str, np.ndarray]]]:
        """Keys and their results, in any order."""
        queue = collections.deque[tuple[list[Any], dict[str, jax.Array]]]()

        def oldest() -> tuple[list[Any], dict[str, np.ndarray]]:
            keys, found = queue.popleft()
            return keys, {name: np.asarray(x) for name, x in found.items()}

        for keys, found in self._calls(batches):
            for x in found.values():
                x.copy_to_host_async()
            queue.append((keys, found))
            if len(queue) > QUEUED:
                yield oldest()
        while queue:
            yield oldest()

    def _calls(self, batches: Iterable[Rows]) -> Iterator[tuple[list[Any], dict[str, jax.Array]]]:
        ready: list[Rows] = []
        for block in _blocks(batches, self._each):
            ready.append(block)
            if sum(len(keys) for keys, _ in ready) == self._each * len(self._devices):
                parts = [rows for _, rows in ready]
                shape = (self._each * len(parts), *parts[0].shape[1:])
                sent = jax.make_array_from_single_device_arrays(
                    shape, self._sharding, jax.device_put(parts, self._devices)
                )
                yield [key for keys, _ in ready for key in keys], self._together(self._params, sent)
                ready = []
        for keys, rows in ready:
            for key, row in zip(keys, rows, strict=True):
                yield [key], self._singly(self._first_params, row[None])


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
