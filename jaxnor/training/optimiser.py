"""Adam with the paper's L2 term and clipping. Every part is elementwise, so its state shards."""

import dataclasses
import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax

from jaxnor.model.arrays import Array

Params = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class OptimiserSpec:
    """The defaults are the paper's (section 4.2)."""

    learning_rate: float = 1e-3
    warmup_epochs: float = 0.0
    decay_epochs: float = 0.0  # After those, along a cosine to zero; 0 keeps the rate.
    l2: float = 1e-4  # The weight of eq. 20, against losses that are sums.
    clip: float = 5.0
    weight_decay: float = 0.0  # Decoupled, as in AdamW.
    average: float = 0.0  # The decay of a moving average of the weights; 0 keeps none.
    backbone_rate: float = 0.01  # Tuned backbone blocks learn at this multiple of the rate,
    comment_rate: float = 1.0  # and the weights that only comments use at this one.
    steps_per_epoch: int = 0

    def in_epochs_of(self, steps: int) -> "OptimiserSpec":
        """With the length of an epoch, if a schedule needs it."""
        needed = bool(self.warmup_epochs or self.decay_epochs)
        return dataclasses.replace(self, steps_per_epoch=steps * needed)

    def rate(self) -> optax.ScalarOrSchedule:
        """The learning rate, or the rate at each step."""
        peak = self.learning_rate
        if not self.steps_per_epoch:
            return peak
        rising = math.ceil(self.warmup_epochs * self.steps_per_epoch)
        falling = math.ceil(self.decay_epochs * self.steps_per_epoch)
        if falling:
            return optax.warmup_cosine_decay_schedule(0, peak, rising, rising + falling)
        return optax.warmup_constant_schedule(0, peak, rising)


class Average(NamedTuple):
    """A moving average of the weights, which evaluation uses in their place."""

    steps: Array
    params: Params


def build(spec: OptimiserSpec) -> optax.GradientTransformation:
    """Takes the data gradient summed over devices; adds L2 once, clips by value, applies Adam."""
    parts = [
        optax.add_decayed_weights(2 * spec.l2),
        optax.clip(spec.clip),
        optax.adamw(spec.rate(), weight_decay=spec.weight_decay),
        _scaled(spec.backbone_rate, ("backbone",)),
        _scaled(
            spec.comment_rate, ("decoder", "describer", "top_memory", "bottom_memory", "guesser")
        ),
    ]
    return optax.chain(*parts, *([_averaging(spec.average)] if spec.average else []))


def _scaled(factor: float, modules: tuple[str, ...]) -> optax.GradientTransformation:
    return optax.masked(optax.scale(factor), lambda tree: {name: name in modules for name in tree})


def _averaging(decay: float) -> optax.GradientTransformation:
    def update(updates: Any, state: Average, params: Any) -> tuple[Any, Average]:
        share = jnp.maximum(1 - decay, 1 / (state.steps + 1))  # A plain mean at first.
        mean = optax.incremental_update(optax.apply_updates(params, updates), state.params, share)
        return updates, Average(state.steps + 1, mean)  # type: ignore[arg-type]

    return optax.GradientTransformation(
        lambda params: Average(jnp.int32(0), jax.tree.map(jnp.copy, params)),  # type: ignore[arg-type]
        update,  # type: ignore[arg-type]
    )


def averaged(state: Any) -> Params | None:
    """The averaged weights in an optimiser's state, if it keeps them."""
    return state[-1].params if isinstance(state[-1], Average) else None
