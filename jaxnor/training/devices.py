"""The step under `pmap`, and where its state and batches live."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from jaxnor.model.arrays import Array
from jaxnor.model.interface import Batch, Losses, take
from jaxnor.model.spec import ALIGNMENT
from jaxnor.runtime.placement import DEVICES, split
from jaxnor.training import step
from jaxnor.training.buckets import Bucket, smallest
from jaxnor.training.optimiser import Params, averaged
from jaxnor.training.resident import Resident
from jaxnor.training.step import State


class Sent(NamedTuple):
    """Several steps' batches on the devices."""

    batches: Batch
    cursor: Array  # Which of them comes next.
    buckets: list[Bucket | None]  # One for each step to take.


@dataclasses.dataclass(eq=False)
class Trainer:
    """Runs steps on every device of every process.

    A plain state has whole arrays and no device axis, and is what checkpoints hold. A placed
    state is its form on the devices, and is consumed by the steps that it is passed to.
    """

    model: nn.Module
    optimiser: optax.GradientTransformation
    seed: int
    buckets: Sequence[Bucket] = ()  # If any, comments are padded to these, and words aligned.
    fused: bool = False  # Whether all the steps that are sent together run in one call.

    def __post_init__(self) -> None:
        self._spare = -self.model.spec.vocabulary % ALIGNMENT if self.buckets else 0
        # One device needs no axis, and without one a CPU updates Adam's moments in place.
        axes: Any = State(None, None, 0 if jax.device_count() > 1 else None)  # type: ignore[arg-type]
        mapped = functools.partial(
            jax.pmap,
            axis_name=DEVICES,
            in_axes=(None, axes, 0, 0, 0),
            out_axes=(axes, 0, 0),
            static_broadcasted_argnums=0,
            donate_argnums=1,
        )
        self.compiled = mapped(self.step)
        self._compiled_steps = mapped(self.steps)
        self._slice = jax.pmap(self._my_slice, DEVICES, in_axes=(None, 0), out_axes=axes)
        self._join = jax.pmap(self._whole, DEVICES, in_axes=(axes, 0), out_axes=None)

    def start(self, params: Params) -> State:
        """The plain state before the first step."""
        return State(jnp.int32(0), params, jax.jit(self.optimiser.init)(params))

    def place(self, plain: State) -> State:
        """Copies the weights to every device and deals out the optimiser's state."""
        return self._slice(jax.device_get(plain), np.zeros(jax.local_device_count()))

    def plain(self, placed: State) -> State:
        """A copy that stays on the devices, and that later steps cannot overwrite."""
        return self._join(placed, np.zeros(jax.local_device_count()))

    def put(self, batches: Batch, count: int) -> Sent:
        """Starts sending this process's rows, [step, pair, ...], for the first `count` steps."""
        local = jax.local_device_count()
        sizes: list[Bucket | None] = [None] * count
        if self.buckets:
            lengths = np.asarray(batches.lengths)[:count]
            sizes = [smallest(self.buckets, x, jax.device_count()) for x in lengths]

        def by_device(x: Any) -> np.ndarray:
            return x.reshape(len(x), local, x.shape[1] // local, *x.shape[2:]).swapaxes(0, 1)

        stacked, cursor = split((jax.tree.map(by_device, batches), np.zeros(local, np.int32)))
        return Sent(stacked, cursor, sizes)

    def __call__(self, placed: State, sent: Sent, resident: Resident) -> tuple[State, Losses]:
        """Queues the steps, and returns without waiting. The losses are summed over all."""
        if self.fused and len(sent.buckets) > 1:
            given = placed, sent.batches, sent.cursor, resident
            placed, _, total = self._compiled_steps(len(sent.buckets), *given)
            return placed, _summed([total])
        cursor = sent.cursor
        losses = []
        for bucket in sent.buckets:
            placed, cursor, each = self.compiled(bucket, placed, sent.batches, cursor, resident)
            losses.append(each)
        return placed, _summed(losses)

    def step(
        self, bucket: Bucket | None, state: State, batches: Batch, cursor: Array, resident: Resident
    ) -> tuple[State, Array, Losses]:
        """One device's part in the step at the cursor."""
        model = self.model
        batch = take(batches, cursor)
        if bucket:
            spec = dataclasses.replace(
                model.spec, token_bucket=bucket.tokens, spare_words=self._spare
            )
            model = model.clone(spec=spec)
            batch = batch._replace(words=batch.words[..., : bucket.words])
        state, losses = step.update(model, self.optimiser, self.seed, state, batch, resident)
        return state, cursor + 1, losses

    def steps(
        self, count: int, state: State, batches: Batch, cursor: Array, resident: Resident
    ) -> tuple[State, Array, Losses]:
        """Its part in `count` steps, as a loop of known length, which never waits for the host."""

        def one(carry: tuple[State, Array], _: None) -> tuple[tuple[State, Array], Losses]:
            state, cursor, losses = self.step(None, carry[0], batches, carry[1], resident)
            return (state, cursor), losses

        (state, cursor), losses = jax.lax.scan(one, (state, cursor), length=count)
        return state, cursor, jax.tree.map(jnp.sum, losses)

    def aligned(self, plain: State) -> State:
        """With spare words in the output layer. They get no gradient, so they stay zero."""
        return _widened(plain, self._spare)

    def _my_slice(self, plain: State, _: Array) -> State:
        device = jax.lax.axis_index(DEVICES)
        state = self.aligned(plain)
        mine = jax.tree.map(lambda x: step.slices(x, jax.device_count())[device], state.optimiser)
        return state._replace(optimiser=mine)

    def _whole(self, placed: State, _: Array) -> State:
        shapes = jax.eval_shape(self.optimiser.init, placed.params)
        join = functools.partial(step.joined, devices=jax.device_count())
        whole = placed._replace(optimiser=jax.tree.map(join, placed.optimiser, shapes))
        return jax.tree.map(jnp.copy, _widened(whole, -self._spare))


def _widened(state: State, columns: int) -> State:
    def widen(path: Sequence[Any], x: Array) -> Array:
        if columns and jax.tree_util.keystr(tuple(path)).endswith("['decoder']['output']"):
            return jax.lax.pad(x, 0.0, ((0, 0, 0), (0, columns, 0)))
        return x

    return jax.tree.map_with_path(widen, state)


@functools.partial(jax.pmap, axis_name=DEVICES, out_axes=None)
def _summed(losses: list[Losses]) -> Losses:
    return jax.lax.psum(jax.tree.map(lambda *each: sum(each), *losses), DEVICES)


def weights_in_use(plain: State) -> Params:
    """The weights that evaluation and the finished run use."""
    return averaged(plain.optimiser) or plain.params
