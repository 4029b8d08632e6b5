"""NOR as one would first write it in JAX: plain autodiff, and comments padded to their limit."""

import dataclasses
import functools
from typing import Any

import harness  # noqa: F401
import jax
import jax.numpy as jnp
import optax

from jaxnor.model import decoder
from jaxnor.model.interface import Batch, Losses
from jaxnor.model.nor import Nor
from jaxnor.model.precision import matmul
from jaxnor.model.spec import PAD, ModelSpec
from jaxnor.training import step


class PlainNor(Nor):
    """With the output layer applied to every position."""

    def comment_losses(self, tops: Any, bottoms: Any, batch: Batch) -> Losses:
        """Eq. 19, masked."""
        weights, targets = self.decoder_weights(), jnp.moveaxis(batch.words, -1, 0)
        hidden = decoder.outputs(
            self.spec, weights, self.each_pair("prompt", tops, bottoms), batch.words
        )
        logits = matmul(hidden, weights.output, self.spec.dtype)
        losses = optax.softmax_cross_entropy_with_integer_labels(logits, targets)
        return {"generation": jnp.where(targets == PAD, 0, losses).sum()}


def gradients(spec: ModelSpec, params: Any, batch: Batch) -> tuple[Any, Losses]:
    """On a CPU, summed over eight pairs at a time: a whole batch's activations take 19 GB."""
    model = PlainNor(dataclasses.replace(spec, sparse_gradient=False))
    of = functools.partial(step.gradients, model, params, key=jax.random.key(0))
    if jax.default_backend() != "cpu":
        return of(batch)
    parts = jax.tree.map(lambda x: x.reshape(len(x) // 8, 8, *x.shape[1:]), batch)
    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(of, batch))
    return jax.lax.scan(
        lambda total, part: (jax.tree.map(jnp.add, total, of(part)), None), zeros, parts
    )[0]


@functools.partial(jax.jit, static_argnums=(0, 1), donate_argnums=2)
def update(spec: ModelSpec, adam: Any, state: tuple[Any, Any], batch: Batch) -> tuple[Any, Any]:
    """One step."""
    updates, moments = adam.update(gradients(spec, state[0], batch)[0], state[1], state[0])
    return optax.apply_updates(state[0], updates), moments
