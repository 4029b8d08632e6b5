"""Softmax losses over the other items of a step, gathered from all devices."""

import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Bool, Float, Int
from jaxnor.runtime.placement import DEVICES


def _own_columns(pairs: int) -> Int[Array, " pair"]:
    """Where this device's pairs stand among those of all devices."""
    return jax.lax.axis_index(DEVICES) * pairs + jnp.arange(pairs)


def in_batch(
    logits: Float[Array, "tower pair all_pairs"], rivals: Bool[Array, "pair all_pairs"]
) -> Float[Array, "tower pair"]:
    """The negative log-probability of each pair's own partner among its rivals; 0 without any."""
    own = (_own_columns(len(rivals))[:, None] == jnp.arange(rivals.shape[1])[None])[None]
    everyone = jax.nn.logsumexp(logits, axis=-1, where=own | rivals[None])
    return everyone - jnp.where(own, logits, 0).sum(axis=-1)


def hard_negatives(
    key: Array,
    logits: Float[Array, "pair all_pairs"],
    rivals: Bool[Array, "pair all_pairs"],
    count: int,
) -> tuple[Int[Array, "pair listed"], Bool[Array, "pair listed"]]:
    """For each pair, its own column and then `count` rivals; and which of these exist.

    Rivals are drawn in proportion to exp(logit), not simply the highest. Against that draw, what
    `first_wins` teaches is exactly the term to add to the logit; against the highest it would
    learn to undo the logit.
    """
    noisy = jnp.where(rivals, logits + jax.random.gumbel(key, logits.shape), -jnp.inf)
    values, columns = jax.lax.top_k(jax.lax.stop_gradient(noisy), min(count, rivals.shape[1]))
    own = _own_columns(len(rivals))[:, None]
    exists = jnp.concatenate([jnp.ones_like(own, bool), values > -jnp.inf], axis=1)
    return jnp.concatenate([own, columns], axis=1), exists


def first_wins(
    scores: Float[Array, "pair listed"], exists: Bool[Array, "pair listed"]
) -> Float[Array, " pair"]:
    """The negative log-probability of each list's first entry."""
    return jax.nn.logsumexp(scores, axis=-1, where=exists) - scores[:, 0]
