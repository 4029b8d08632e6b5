"""The fashionability classifier (supplement, section I), and editing by its gradient."""

import dataclasses
import functools
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
import scipy.special

from jaxnor.model.arrays import Array, Bool, Float, Int

STEPS = 10  # The spectrum's length, K.

Outfit = Float[Array, "4 code"]  # For each garment, texture and then shape; zeros if it is absent.
Outfits = Float[Array, "outfit 4 code"]


class Classifier(nn.Module):
    """Dense layers of 256, 256, 128 and 2."""

    @nn.compact
    def __call__(self, outfits: Float[Array, "*outfit 4 code"]) -> Float[Array, " *outfit"]:
        """The logit of being fashionable."""
        x = outfits.reshape(*outfits.shape[:-2], -1)
        for width in (256, 256, 128):
            x = jax.nn.relu(nn.Dense(width)(x))
        logits = nn.Dense(2)(x)
        return logits[..., 1] - logits[..., 0]


def score(params: Any, outfits: Any) -> Any:
    """A trained classifier's logits."""
    return Classifier().apply({"params": params}, outfits)


@dataclasses.dataclass(frozen=True)
class ClassifierSpec:
    """See `config/editor.py`."""

    learning_rate: float = 1e-3
    weight_decay: float = 1e-4
    batch_size: int = 128
    epochs: int = 120


@jax.jit(static_argnums=0)
def fit(spec: ClassifierSpec, key: Array, outfits: Outfits, swaps: Int[Array, "swap 3"]) -> Any:
    """Trains in one scan. Half of a batch is drawn `swaps`, and half the outfits they came from.

    A swap is an outfit, a garment and the outfit that donates it.
    """
    half = -(-spec.batch_size // 2)
    steps = spec.epochs * -(-len(outfits) // half)
    drops = {int(steps * share): 0.1 for share in (1 / 2, 2 / 3, 5 / 6)}
    adam = optax.chain(
        optax.add_decayed_weights(spec.weight_decay),
        optax.adam(optax.piecewise_constant_schedule(spec.learning_rate, drops)),
    )

    def loss(params: Any, drawn: Array) -> Array:
        outfit, garment, donor = drawn.T
        spoiled = outfits[outfit].at[jnp.arange(half), garment].set(outfits[donor, garment])
        logits = score(params, jnp.stack([outfits[outfit], spoiled]))
        return jax.nn.softplus(jnp.stack([-logits[0], logits[1]])).mean()

    def step(state: tuple[Any, Any], key: Array) -> tuple[tuple[Any, Any], None]:
        gradient = jax.grad(loss)(state[0], jax.random.choice(key, swaps, (half,)))
        updates, moments = adam.update(gradient, state[1], state[0])
        return (optax.apply_updates(state[0], updates), moments), None

    first, rest = jax.random.split(key)
    params = Classifier().init(first, outfits[:1])["params"]
    return jax.lax.scan(step, (params, adam.init(params)), jax.random.split(rest, steps))[0][0]


@dataclasses.dataclass(frozen=True)
class EditSpec:
    """See `config/editor.py`."""

    step: float = 0.1
    even_steps: bool = False
    by_gain: bool = False
    pull: float = 0.0
    least_gain: float = 0.0

    def is_fine(self, scores: Any) -> Any:
        """Whether an edit gains too little, from its logits [..., step]."""
        before, after = (scipy.special.expit(scores[..., at]) for at in (0, -1))
        return np.logical_and(self.least_gain > 0, after - before < self.least_gain)


@jax.jit(static_argnums=0)
@functools.partial(jax.vmap, in_axes=(None, None, 0, 0, None))
def edit(
    spec: EditSpec, params: Any, outfit: Outfit, allowed: Bool[Array, "4 code"], typical: Outfit
) -> tuple[Int[Array, ""], Float[Array, "step 4 code"], Float[Array, " step"]]:
    """For each of many outfits: the garment edited, and the codes and score after 0 to K steps.

    Of the garments with `allowed` numbers, the one whose gradient there has the largest absolute
    sum is edited. Steps are plain gradient descent on the cross-entropy. Three settings depart:

    - `even_steps`: each has the same length, and one that would lower the score halves it instead.
    - `by_gain`: the garment is that whose replacement by the `typical` one scores best. The steps'
      own gain chooses badly: any garment can reach a high score with a code that no real one has.
    - `pull`: steps also lean towards the `typical` garment, which keeps them among real ones.
    """
    rise = jax.value_and_grad(lambda x: score(params, x))
    logit, slope = rise(outfit)
    each = allowed[None] & jnp.eye(4, dtype=bool)[..., None]  # What is free if a garment is chosen.
    if spec.by_gain:
        merit = score(params, jnp.where(each, typical[None], outfit[None]))
    else:
        merit = jnp.abs(slope * allowed).sum(axis=1)
    garment = jnp.argmax(jnp.where(allowed.any(axis=1), merit, -jnp.inf))

    def step(state: tuple, _: None) -> tuple[tuple, tuple]:
        x, logit, slope, size = state
        slope *= each[garment]
        pull = spec.pull * (typical - x) * each[garment]
        # What of the pull would lower the score is dropped.
        lowering = jnp.minimum(jnp.vdot(pull, slope), 0) * slope / (jnp.vdot(slope, slope) + 1e-12)
        way = slope + pull - lowering
        if spec.even_steps:
            moved = x + size * way / (jnp.linalg.norm(way) + 1e-12)
        else:  # The cross-entropy's gradient is the logit's, times this sigmoid.
            moved = x + size * jax.nn.sigmoid(-logit) * way
        tried = (moved, *rise(moved), size)
        is_taken = tried[1] > logit if spec.even_steps else True
        state = jax.lax.cond(is_taken, lambda: tried, lambda: (x, logit, slope, size / 2))
        return state, state[:2]

    path, logits = jax.lax.scan(step, (outfit, logit, slope, spec.step), length=STEPS)[1]
    return garment, jnp.concatenate([outfit[None], path]), jnp.append(logit, logits)
