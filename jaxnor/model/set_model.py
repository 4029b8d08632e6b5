"""The set model: it scores an outfit of any kinds, in any order, and asks for what is missing.

Towers give each item a unit key. The query for a missing kind is a weighted mean of the other
items' keys, with weights for each two kinds and each entry, much as in the type-aware embeddings
of Vasileva et al. (2018). An item's fit is its key's dot product with the query of the rest, and an
outfit's score is its items' mean fit. So finding the next item is one dot product.

An item's vector is its keys, its `taste` vector, the logarithm of its popularity, and its kind.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnor.model import listwise
from jaxnor.model.arrays import Array, Bool, Float, Int
from jaxnor.model.interface import Inputs, Items, Losses, Match, OutfitModel
from jaxnor.model.precision import einsum
from jaxnor.model.towers import Towers
from jaxnor.runtime.placement import DEVICES

SHARPNESS = 12.0  # A fit is this many times a mean cosine.
TASTE_WIDTH = 128
GATE_RATE = 3.0  # The weights of kinds move this many times as fast as the others.
TEXT_DROPOUT = 0.25  # The share of items that train without their text, as a photo has none.
SIZES = (2, 3, 4, 5)  # Outfits of these lengths have a line each; longer ones share the last.


class Mix(NamedTuple):
    """What is chosen on `valid` once training is over. No item's vector depends on it."""

    learned: float = 1.0  # The weight of the trained keys,
    taste: float = 0.0  # and that of the scorer that needs no training.
    popularity: float = 0.0  # That of an item's log popularity, in completing one kind.
    # For each of `SIZES`, the slope and the intercept that make a mean fit a logit.
    lines: tuple[tuple[float, float], ...] = ((1.0, 0.0),) * len(SIZES)


class OutfitBatch(NamedTuple):
    """One device's share of a step. See `data_pipeline.prepare.outfit_batches`."""

    items: Int[Array, "outfit slot"]
    present: Bool[Array, "outfit slot"]
    liked: Bool[Array, " outfit"]  # False for a look that a user rejected.
    kinds: Int[Array, "outfit slot"]
    pools: Int[Array, "outfit slot"]  # Only items of one pool are each other's negatives.
    others: Int[Array, "outfit slot other"]  # Items that training also has in this slot's place.
    inputs: Inputs  # Each [outfit, slot, ...].


class SetModel(OutfitModel):
    """As an `OutfitModel`, it matches a pair as an outfit of two."""

    mix: Mix = Mix()

    reads = "backbone"
    whole_outfits = True

    def setup(self) -> None:
        spec = self.spec
        self.towers = Towers(spec, spec.towers, spec.retrieval_width)
        self.without_text = nn.Dropout(TEXT_DROPOUT, broadcast_dims=(1,))
        if spec.by_kind:
            shape = (spec.kinds, spec.kinds, self._keys_width())
            self.gates = self.param("gates", nn.initializers.zeros, shape)

    def _keys_width(self) -> int:
        return self.spec.towers * self.spec.retrieval_width

    def retrieval_width(self) -> int:
        """The whole vector."""
        return self._keys_width() + TASTE_WIDTH + 2

    def embed(self, inputs: Inputs, rows: Int[Array, " item"], kinds: Int[Array, " item"]) -> Items:
        """The one region holds the picture's features, for words and labels to be read off."""
        seen = jnp.concatenate([inputs["summary"], inputs["colours"]], axis=-1).astype(jnp.float32)
        # An unseen item counts as worn once: it is new, not unwanted.
        popularity = jnp.log(jnp.maximum(inputs["popularity"], 1).astype(jnp.float32))
        parts = [self._keys(inputs, kinds), inputs["taste"], popularity[:, None], kinds[:, None]]
        return Items(
            seen[:, None], jnp.concatenate([x.astype(jnp.float32) for x in parts], axis=-1)
        )

    def _keys(self, inputs: Inputs, kinds: Int[Array, " item"]) -> Float[Array, "item keys"]:
        spec = self.spec
        parts = [inputs["summary"], spec.colour_weight * inputs["colours"].astype(jnp.float32)]
        if spec.text:
            parts.append(self.without_text(inputs["text"], not self.has_rng("dropout")))
        keys = self.towers(jnp.concatenate([x.astype(jnp.float32) for x in parts], axis=-1), kinds)
        keys *= jax.lax.rsqrt((keys**2).sum(axis=-1, keepdims=True) + 1e-12)
        return keys.reshape(len(kinds), -1)

    def _asked(
        self,
        keys: Float[Array, "outfit slot keys"],
        kinds: Int[Array, "outfit slot"],
        shares: Float[Array, "outfit asked slot"],
        wanted: Int[Array, "outfit asked"],
    ) -> Float[Array, "outfit asked keys"]:
        """Queries for the `wanted` kinds, from each slot's key by its share."""
        if not self.spec.by_kind:
            return SHARPNESS * shares @ keys
        gates = 1 + GATE_RATE * (self.gates + self.gates.swapaxes(0, 1))
        weights = shares[..., None] * gates[wanted[:, :, None], kinds[:, None]]
        return SHARPNESS * (weights * keys[:, None]).sum(axis=2)

    def _queries(
        self,
        vectors: Float[Array, "outfit slot width"],
        context: Bool[Array, "outfit asked slot"],
        wanted: Int[Array, "outfit asked"],
    ) -> Float[Array, "outfit asked compared"]:
        keys, taste = jnp.split(vectors[..., :-2], [self._keys_width()], axis=-1)
        shares = _shares(context)
        learned = self._asked(keys, _kinds_in(vectors), shares, wanted) / self.spec.towers
        agreed = jnp.matmul(shares, taste, precision="highest")
        return jnp.concatenate([self.mix.learned * learned, self.mix.taste * agreed], axis=-1)

    def query(
        self,
        vectors: Float[Array, "outfit slot width"],
        present: Bool[Array, "outfit slot"],
        wanted: Int[Array, " outfit"],
        popularity: Float[Array, " outfit"],
    ) -> Float[Array, "outfit width"]:
        """Its dot product with an item's vector is the item's fit plus its weighted popularity."""
        query = self._queries(vectors, present[:, None], wanted[:, None])[:, 0]
        return jnp.column_stack([query, popularity, jnp.zeros_like(popularity)])

    def rate(
        self, vectors: Float[Array, "outfit slot width"], present: Bool[Array, "outfit slot"]
    ) -> Float[Array, " outfit"]:
        """The mean fit, as a logit of being a real outfit."""
        queries = self._queries(vectors, _the_rest(present), _kinds_in(vectors))
        fits, size = (queries * vectors[..., :-2]).sum(axis=-1), present.sum(axis=1)
        slope, intercept = jnp.array(self.mix.lines)[size.clip(SIZES[0], SIZES[-1]) - SIZES[0]].T
        return slope * fits.sum(axis=1, where=present) / size.clip(1) + intercept

    def match(self, top: Items, bottom: Items) -> Match:
        """An outfit of two."""
        return Match(
            self.rate(jnp.stack([top.vector, bottom.vector])[None], jnp.ones((1, 2), bool))[0]
        )

    def __call__(self, batch: OutfitBatch) -> Losses:  # type: ignore[override]
        """For each tower, a softmax for each item over the step's items that could replace it.

        Rivals turn up as often as they are worn, so a fit learns the log of how much likelier an
        item is in this company than anywhere, and leaves popularity out. A rejected look
        is penalised for the mean of that logarithm over its items.
        """
        spec, (outfits, slots) = self.spec, batch.items.shape
        inputs = jax.tree.map(lambda x: x.reshape(outfits * slots, *x.shape[2:]), batch.inputs)
        keys = self._keys(inputs, batch.kinds.ravel()).reshape(outfits, slots, -1)
        queries = self._asked(keys, batch.kinds, _shares(_the_rest(batch.present)), batch.kinds)
        queries, keys = (x.reshape(outfits * slots, spec.towers, -1) for x in (queries, keys))
        listed = keys, batch.items.ravel(), batch.pools.ravel(), batch.present.ravel()
        rivals, items, pools, present = jax.lax.all_gather(listed, DEVICES, tiled=True)
        known = (batch.items[..., None] == items[None, None]).any(axis=1, keepdims=True)
        known |= (batch.others[..., None] == items[None, None, None]).any(axis=2)
        allowed = (batch.pools[..., None] == pools[None, None]) & present[None, None] & ~known
        logits = einsum("qtw,atw->tqa", queries, rivals, spec.dtype)
        losses = listwise.in_batch(logits, allowed.reshape(outfits * slots, -1)).mean(axis=0)
        losses = losses.reshape(outfits, slots)
        lift = (_shares(batch.present) * (jnp.log1p(allowed.sum(axis=-1)) - losses)).sum(axis=1)
        each = jnp.where(batch.liked[:, None], losses, jax.nn.softplus(lift)[:, None])
        return {"matching": each.sum(where=batch.present)}


def _kinds_in(vectors: Float[Array, "*item width"]) -> Int[Array, "*item"]:
    return vectors[..., -1].round().astype(int)


def _the_rest(present: Bool[Array, "outfit slot"]) -> Bool[Array, "outfit slot slot"]:
    return present[:, None] & ~jnp.eye(present.shape[1], dtype=bool)[None]


def _shares(context: Bool[Array, "*asked slot"]) -> Float[Array, "*asked slot"]:
    return context / context.sum(axis=-1, keepdims=True).clip(1)
