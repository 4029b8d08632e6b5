"""Where arrays live: the one module that knows about devices and processes."""

import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from jaxnor.model.arrays import Array
from jaxnor.model.interface import Batch, Inputs, Losses
from jaxnor.model.spec import DEVICES
from jaxnor.training import step
from jaxnor.training.optimiser import Params, averaged
from jaxnor.training.step import State


class Trainer:
    """The step under `pmap`, over every device of every process.

    A plain state has whole arrays and no device axis, and is what checkpoints hold. A placed
    state is its form on the devices, and is consumed by the dispatch that it is passed to.
    """

    def __init__(
        self, model: nn.Module, optimiser: optax.GradientTransformation, seed: int
    ) -> None:
        self._optimiser = optimiser
        self._count = jax.device_count()
        # One device needs no axis, and without one a CPU updates Adam's moments in place.
        axes: Any = State(None, None, 0 if self._count > 1 else None)  # type: ignore[arg-type]
        self.compiled = jax.pmap(
            functools.partial(step.dispatch, model, optimiser, seed),
            DEVICES,
            in_axes=(axes, 0, 0, None),
            out_axes=(axes, None),
            donate_argnums=0,
        )
        self._slice = jax.pmap(self._my_slice, DEVICES, in_axes=(None, 0), out_axes=axes)
        self._join = jax.pmap(self._whole, DEVICES, in_axes=(axes, 0), out_axes=None)

    def start(self, params: Params) -> State:
        """The plain state before the first step."""
        return State(jnp.int32(0), params, jax.jit(self._optimiser.init)(params))

    def place(self, plain: State) -> State:
        """Copies the weights to every device and deals out the optimiser's state."""
        return self._slice(jax.device_get(plain), np.zeros(jax.local_device_count()))

    def plain(self, placed: State) -> State:
        """A copy on the host, which later steps cannot overwrite."""
        return jax.tree.map(np.array, self._join(placed, np.zeros(jax.local_device_count())))

    def put(self, batches: Batch, count: int) -> tuple[Batch, Array]:
        """Starts sending this process's rows, [step, pair, ...], to its devices."""
        local = jax.local_device_count()

        def by_device(x: Any) -> np.ndarray:
            return x.reshape(len(x), local, x.shape[1] // local, *x.shape[2:]).swapaxes(0, 1)

        host = jax.tree.map(by_device, batches), np.full(local, count, np.int32)
        return jax.device_put(host, _local_sharding(DEVICES))

    def __call__(
        self, placed: State, sent: tuple[Batch, Array], resident: Inputs
    ) -> tuple[State, Losses]:
        """Queues one dispatch and returns without waiting for it."""
        return self.compiled(placed, *sent, resident)

    def _my_slice(self, plain: State, _: Array) -> State:
        device = jax.lax.axis_index(DEVICES)
        mine = jax.tree.map(lambda x: step.slices(x, self._count)[device], plain.optimiser)
        return plain._replace(optimiser=mine)

    def _whole(self, placed: State, _: Array) -> State:
        shapes = jax.eval_shape(self._optimiser.init, placed.params)
        join = functools.partial(step.joined, devices=self._count)
        return placed._replace(optimiser=jax.tree.map(join, placed.optimiser, shapes))


def weights_in_use(plain: State) -> Params:
    """The weights that evaluation and the finished run use."""
    return averaged(plain.optimiser) or plain.params


def _local_sharding(*axes: str) -> jax.sharding.NamedSharding:
    mesh = jax.sharding.Mesh(np.array(jax.local_devices()), (DEVICES,))
    return jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*axes))


def replicate(tree: Any) -> Any:
    """Puts a copy on each of this process's devices."""
    return jax.device_put(tree, _local_sharding())


def shared_by_processes(tree: Any) -> Any:
    """Host arrays that every process holds, as arrays that all of them can save together."""
    if jax.process_count() == 1:
        return tree
    mesh = jax.sharding.Mesh(np.array(jax.devices()), (DEVICES,))
    everywhere = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec())
    return jax.tree.map(
        lambda x: jax.make_array_from_callback(x.shape, everywhere, x.__getitem__), tree
    )


def from_every_process(values: np.ndarray) -> np.ndarray:
    """Each process's `values`, stacked. All processes must call this together."""
    if jax.process_count() == 1:
        return values[None]
    from jax.experimental import multihost_utils

    return np.asarray(multihost_utils.process_allgather(values))


def memory_for_inputs() -> int:
    """The bytes of item inputs that may stay on each device: 40% of its memory, or 2 GiB."""
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    return int(0.4 * limit) if limit else 2 * 2**30
