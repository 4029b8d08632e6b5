"""The training step as one device sees it. `devices.py` compiles it with `pmap`.

It trains any module that maps a batch to summed losses. A batch is a named tuple with at least
`Batch`'s `items` and `inputs`.
"""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from jaxnor.model.arrays import Array, Int
from jaxnor.model.interface import Batch, Losses, OutfitModel
from jaxnor.runtime.placement import DEVICES
from jaxnor.training.optimiser import Params
from jaxnor.training.resident import Resident


class State(NamedTuple):
    """On the devices, each holds all of `params` and one slice of every optimiser array."""

    step: Int[Array, ""]
    params: Params
    optimiser: Any


def initial_params(model: OutfitModel, seed: int, batch: Batch) -> Params:
    """Draws the weights. Only the shapes of `batch` matter."""

    def draw(key: Array) -> Params:
        blank = jax.tree.map(lambda x: jnp.zeros((1, 1, *x.shape[1:]), x.dtype), batch)
        blank = blank._replace(rivals=blank.rivals[..., :1])
        keys = {"params": key, "dropout": key}
        init = jax.vmap(lambda b: model.init(keys, b), axis_name=DEVICES, out_axes=None)
        return init(blank)["params"]

    return jax.jit(draw)(jax.random.key(seed))


def gradients(model: nn.Module, params: Params, batch: Batch, key: Array) -> tuple[Params, Losses]:
    """The gradient of one device's summed data losses, and those losses."""

    def total(params: Params) -> tuple[Any, Any]:
        read = batch
        if isinstance(model, OutfitModel):
            read = model.read_of(batch)
            read = read._replace(inputs=model.through_backbone(params, read.inputs))
        losses: Any = model.apply({"params": params}, read, rngs={"dropout": key})
        return sum(losses.values()), losses

    return jax.grad(total, has_aux=True)(params)


def slices(x: Array, devices: int) -> Array:
    """An array as one slice for each device, padded with zeros. A scalar is repeated."""
    if devices == 1 or x.ndim == 0:
        return jnp.broadcast_to(x, (devices, *x.shape))
    return jnp.pad(x.ravel(), (0, -x.size % devices)).reshape(devices, -1)


def joined(part: Array, like: Any, devices: int) -> Array:
    """The whole array, from this device's slice of it."""
    if devices == 1 or part.ndim == 0:
        return part
    return jax.lax.all_gather(part, DEVICES, tiled=True)[: like.size].reshape(like.shape)


def update(
    model: nn.Module,
    optimiser: optax.GradientTransformation,
    seed: int,
    state: State,
    batch: Batch,
    resident: Resident,
) -> tuple[State, Losses]:
    """One step. `resident` holds the inputs of all items that the batch does not carry itself."""
    devices = jax.lax.axis_size(DEVICES)
    device = jax.lax.axis_index(DEVICES)
    key = jax.random.fold_in(jax.random.fold_in(jax.random.key(seed), state.step), device)
    batch = batch._replace(inputs=batch.inputs | resident.rows(batch.items))
    gradient, losses = gradients(model, state.params, batch, key)
    mine = state.params
    with jax.named_scope("optimiser"):
        if devices > 1:
            gradient = jax.tree.map(
                lambda x: jax.lax.psum_scatter(slices(x, devices), DEVICES), gradient
            )
            mine = jax.tree.map(lambda x: slices(x, devices)[device], mine)
        updates, moments = optimiser.update(gradient, state.optimiser, mine)
        mine = optax.apply_updates(mine, updates)  # type: ignore[assignment]
        params = jax.tree.map(lambda x, like: joined(x, like, devices), mine, state.params)
    return State(state.step + 1, params, moments), losses
