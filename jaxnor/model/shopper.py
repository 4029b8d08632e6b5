"""The shopper model: how much likelier a shopper is to buy an item, given what they bought before.

Each item has a frozen key. A shopper's profile is a weighted sum of the keys of their history and
of the pieces in hand, and an item's logit is `key @ metric @ profile`. So the shopper is one more
term in a query. NOR leaves this as future work; the form is that of FISM (Kabbur et al., 2013),
with an item's content in place of its factors, so that a new item needs no orders.

Untrained, the metric is the identity: an item scores by its likeness to the history.
"""

import functools
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model.arrays import Array, Bool, Float, Int
from jaxnor.model.interface import Inputs, Losses

KEY_WIDTH = 64
# What each number in `Weights.pooling` starts at. Training moves their logarithms.
POOLING = {
    "history": 2.2,  # The weight of a long history. Two random keys' product has a spread of 1.
    "few": 8.0,  # A history of this many items has half that weight.
    "fading": 0.3,  # The power by which older items count for less.
    "given": 1.2,  # The weight of the pieces in hand,
    "same_kind": 1.2,  # and of those among them that are of the kind that is sought.
}
_WEIGHING = ("history", "given", "same_kind")
POOLING_RATE = 4.0  # They move this many times as fast as the metric.
# What the spread of the outfit model's scores is worth, in logits: where the shopper model has
# learned to read the pieces in hand too, and elsewhere. The first was chosen on H&M's `valid`.
OUTFIT_SPREADS = (0.1, 0.4)
RECENT = 4  # Items; about as many as an order has.

Vectors = Array | np.ndarray


class ShopperBatch(NamedTuple):
    """One device's share of a step. See `data_pipeline.prepare.histories`."""

    items: Int[Array, "question slot"]  # The right answer, wrong ones, the given, and the history.
    present: Bool[Array, "question slot"]
    same_kind: Bool[Array, "question given"]  # As the answers.
    weight: Float[Array, " question"]  # 0 where the row pads an epoch's last batch.
    inputs: Inputs  # "key": [question, slot, width].


class Weights(NamedTuple):
    """The model as it is used. It computes with NumPy or with JAX, as its arrays do."""

    metric: Any  # [width, width], and symmetric.
    pooling: dict[str, Any]

    @classmethod
    def of(cls, params: dict[str, Any]) -> "Weights":
        """From what training moves, all of which starts at zero."""
        change = params["metric"]
        xp = change.__array_namespace__()
        factors = xp.exp(POOLING_RATE * params["pooling"])
        pooling = {name: x * factors[n] for n, (name, x) in enumerate(POOLING.items())}
        return cls(xp.eye(len(change), dtype=change.dtype) + (change + change.T) / 2, pooling)

    @classmethod
    def untrained(cls, width: int = KEY_WIDTH) -> "Weights":
        """With no orders to learn from, the pieces in hand are left to the outfit model."""
        pooling = POOLING | {"given": 0.0, "same_kind": 0.0}
        return cls(np.eye(width, dtype=np.float32), pooling)

    def of_history(self, present: Bool[Vectors, "*row owned"]) -> Float[Vectors, "*row owned"]:
        """Each owned item's weight in the profile. The newest comes first."""
        age = present.cumsum(axis=-1, dtype=np.float32) - present
        shares = present * (1 + age / RECENT) ** -self.pooling["fading"]
        total = shares.sum(axis=-1, keepdims=True) + self.pooling["few"]
        return self.pooling["history"] * shares / total

    def of_given(
        self, present: Bool[Vectors, "*row given"], same_kind: Bool[Vectors, "*row given"]
    ) -> Float[Vectors, "*row given"]:
        """The same for the pieces in hand."""
        each = same_kind * self.pooling["same_kind"] + ~same_kind * self.pooling["given"]
        return present * each / (present.sum(axis=-1, keepdims=True, dtype=np.float32) + 1)

    def query(
        self, keys: Float[Vectors, "*row item width"], weights: Float[Vectors, "*row item"]
    ) -> Float[Vectors, "*row width"]:
        """Its product with an item's key is what these items add to that item's logit."""
        return (weights[..., None, :] @ keys)[..., 0, :] @ self.metric


class Shopper(NamedTuple):
    """A run's shopper model. `spread` is that of its outfit model's scores, between items."""

    fitted: dict[str, np.ndarray]  # What makes items' keys.
    weights: Weights
    spread: float

    def scale(self, has_given: Any) -> Any:
        """What puts a logit in the units of the outfit model's scores."""
        reads_given = has_given & (self.weights.pooling["given"] > 0)
        return self.spread / np.where(reads_given, *OUTFIT_SPREADS).astype(np.float32)


class ShopperModel(nn.Module):
    """`penalty` is each question's share of a Gaussian prior on the change of the metric."""

    answers: int
    penalty: float

    @staticmethod
    def start() -> dict[str, Array]:
        """The first parameters."""
        return {"metric": jnp.zeros((KEY_WIDTH, KEY_WIDTH)), "pooling": jnp.zeros(len(POOLING))}

    def __call__(self, batch: ShopperBatch) -> Losses:
        """A softmax over each question's answers.

        Wrong ones turn up as often as they sell, so a logit leaves popularity out.
        """
        params: dict[str, Any] = {name: self.get_variable("params", name) for name in self.start()}
        weights = Weights.of(params)
        cut = functools.partial(jnp.split, axis=1)
        keys, context = cut(batch.inputs["key"], [self.answers])
        exists, given, owned = cut(
            batch.present, np.cumsum([self.answers, batch.same_kind.shape[1]])
        )
        shares = jnp.hstack([weights.of_given(given, batch.same_kind), weights.of_history(owned)])
        logits = jnp.einsum("qaw,qw->qa", keys, weights.query(context, shares))
        losses = jax.nn.logsumexp(logits, axis=1, where=exists) - logits[:, 0]
        # Larger weights would otherwise be a cheap way to a larger change.
        grown = sum((weights.pooling[x] / POOLING[x]) ** 2 for x in _WEIGHING) / len(_WEIGHING)
        squares = {name: jnp.square(x).sum() for name, x in params.items()}
        prior = self.penalty * (grown * squares["metric"] + squares["pooling"])
        return {"purchases": losses @ batch.weight, "prior": prior * batch.weight.sum()}
