"""The fashionability classifier (supplement, section I), and editing by its gradient."""

import dataclasses
import functools
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import scipy.special

from jaxnor.model.arrays import Array, Bool, Float, Int
from jaxnor.model.interface import Inputs, Losses

STEPS = 10  # The spectrum's length, K.

Outfit = Float[Array, "4 code"]  # For each garment, texture and then shape; zeros if it is absent.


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


class SwapBatch(NamedTuple):
    """One device's share of a step: outfits, each with a garment to take from a donor."""

    items: Int[Array, "swap 2"]  # The outfit and the donor, whose codes `inputs` has.
    garment: Int[Array, " swap"]
    weight: Float[Array, " swap"]  # 0 where the row pads the last batch.
    inputs: Inputs


class RealOrSpoiled(nn.Module):
    """The classifier's loss: cross-entropy on each outfit, and on that outfit spoiled."""

    @nn.compact
    def __call__(self, batch: SwapBatch) -> Losses:
        real, donor = batch.inputs["codes"].swapaxes(0, 1)
        is_swapped = jax.nn.one_hot(batch.garment, 4, dtype=bool)[..., None]
        logits = Classifier(name="classifier")(
            jnp.stack([real, jnp.where(is_swapped, donor, real)])
        )
        each = (jax.nn.softplus(-logits[0]) + jax.nn.softplus(logits[1])) / 2
        return {"cross_entropy": batch.weight @ each}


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
