"""NOR as one would first write it in JAX: plain autodiff, and comments padded to their limit."""

import dataclasses
import functools
from typing import Any

import harness  # noqa: F401
import jax
import jax.numpy as jnp
import optax

from jaxnor.model import decoder
from jaxnor.model.interface import Batch, Losses, take
from jaxnor.model.nor import Nor
from jaxnor.model.precision import matmul
from jaxnor.model.spec import PAD, ModelSpec
from jaxnor.training import step


class PlainNor(Nor):
    """With the output layer applied to every position."""

    def comment_losses(self, tops: Any, bottoms: Any, batch: Batch) -> Losses:
        """Eq. 19, masked."""
        weights = self.decoder_weights()
        targets = jnp.moveaxis(batch.words, -1, 0)
        hidden = decoder.outputs(
            self.spec, weights, self.each_pair("prompt", tops, bottoms), batch.words
        )
        logits = matmul(hidden, weights.output, self.spec.dtype)
        losses = optax.softmax_cross_entropy_with_integer_labels(logits, targets)
        return {"generation": jnp.where(targets == PAD, 0, losses).sum()}


@functools.partial(jax.jit, static_argnums=0, donate_argnums=3)
def _add_gradients(spec: ModelSpec, params: Any, batch: Batch, total: Any) -> Any:
    model = PlainNor(dataclasses.replace(spec, encoder="dense", early_words=0))
    found = step.gradients(model, params, batch, jax.random.key(0))
    return found if total is None else jax.tree.map(jnp.add, total, found)


def gradients(spec: ModelSpec, params: Any, batch: Batch) -> tuple[Any, Losses]:
    """On a CPU, summed over eight pairs at a time, since a whole batch's activations do not fit.

    The loop is Python's: inside a compiled one, XLA's CPU convolution gradient is far slower.
    """
    pairs = len(batch.items)
    total = None
    size = 8 if jax.default_backend() == "cpu" else pairs
    for start in range(0, pairs, size):
        part = batch if size == pairs else take(batch, slice(start, start + size))
        total = _add_gradients(spec, params, part, total)
    return total


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1)
def _apply(adam: Any, state: tuple[Any, Any], gradient: Any) -> tuple[Any, Any]:
    updates, moments = adam.update(gradient, state[1], state[0])
    return optax.apply_updates(state[0], updates), moments


def update(spec: ModelSpec, adam: Any, state: tuple[Any, Any], batch: Batch) -> tuple[Any, Any]:
    """One step."""
    return _apply(adam, state, gradients(spec, state[0], batch)[0])
