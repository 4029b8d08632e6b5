"""What a model of whole outfits adds to the protocol: its batch, its negatives and a first loss."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Bool, Float, Int
from jaxnor.model.interface import Inputs, Items, Losses, Match, OutfitModel, take


class OutfitBatch(NamedTuple):
    """One device's share of a step. See `data_pipeline.prepare.batches`."""

    items: Int[Array, "outfit slot"]
    present: Bool[Array, "outfit slot"]
    liked: Bool[Array, " outfit"]  # False for a look that a user rejected.
    kinds: Int[Array, "outfit slot"]
    pools: Int[Array, "outfit slot"]  # Only items of one pool are each other's negatives.
    others: Int[Array, "outfit slot other"]  # Items that training also has in this slot's place.
    inputs: Inputs  # Each [outfit, slot, ...].

    def allows(
        self, items: Int[Array, " rival"], pools: Int[Array, " rival"]
    ) -> Bool[Array, "outfit slot rival"]:
        """Which of some items are negatives for each slot."""
        known = (self.items[..., None] == items[None, None]).any(axis=1, keepdims=True)
        known |= (self.others[..., None] == items[None, None, None]).any(axis=2)
        return (self.pools[..., None] == pools[None, None]) & ~known


class WholeOutfitModel(OutfitModel):
    """Write `embed` and `score`, for outfits of any kinds in any order.

    The inputs are the backbone's "summary", the garment's "colours", the untrained scorer's "taste"
    and, with `model.text`, "text". An item is its vector alone. With a `retrieval_width`, items are
    found by `query`, and recall is measured. Without one, every candidate is scored.
    """

    slots = ()
    batch_type = OutfitBatch
    reads = "backbone"
    reads_regions = False

    @property
    def exact_query(self) -> bool:
        """A query, where there is one, has the last word on the next item."""
        return bool(self.retrieval_width())

    def score(self, items: Items, present: Bool[Array, "outfit slot"]) -> Float[Array, " outfit"]:
        """Each outfit's logit. The items are [outfit, slot, ...], and not all are `present`."""
        raise NotImplementedError

    def query(
        self,
        vectors: Float[Array, "outfit slot width"],
        present: Bool[Array, "outfit slot"],
        wanted: Int[Array, " outfit"],
        prior: Float[Array, "outfit 3"],
    ) -> Float[Array, "outfit retrieval"]:
        """By default, the mean of the outfit's retrieval vectors."""
        return (shares(present)[..., None] * vectors[..., : self.retrieval_width()]).sum(axis=1)

    def match(self, top: Items, bottom: Items) -> Match:
        """An outfit of two."""
        both = jax.tree.map(lambda *each: jnp.stack(each)[None], top, bottom)
        return Match(self.score(both, jnp.ones((1, 2), bool))[0])

    def embed_batch(self, batch: OutfitBatch) -> Items:  # type: ignore[override]
        """Reads each of a batch's items once: [outfit, slot, ...]."""
        flat = jax.tree.map(lambda x: x.reshape(batch.items.size, *x.shape[2:]), batch.inputs)
        items = self.embed(flat, batch.items.ravel(), batch.kinds.ravel())
        shape = batch.items.shape
        return jax.tree.map(lambda x: jnp.asarray(x).reshape(shape + x.shape[1:]), items)

    def negatives(
        self, batch: OutfitBatch, items: Items, count: int
    ) -> tuple[Items, Bool[Array, "outfit slot count"]]:
        """For each slot, `count` of the batch's other items that could fill it, and which exist.

        Where there is none, the slot's own item stands in.
        """
        outfits, slots = batch.items.shape
        allowed = batch.allows(batch.items.ravel(), batch.pools.ravel())
        allowed &= batch.present.ravel()[None, None] & batch.present[..., None]
        totals = allowed.cumsum(axis=-1)
        drawn = jax.random.uniform(self.make_rng("dropout"), (outfits, slots, count))
        places = (totals[:, :, None] <= (drawn * totals[..., -1:])[..., None]).sum(axis=-1)
        exists = jnp.broadcast_to(totals[..., -1:] > 0, places.shape)
        places = jnp.where(exists, places, jnp.arange(outfits * slots).reshape(outfits, slots, 1))
        return take(items, (places // slots, places % slots)), exists

    def __call__(self, batch: OutfitBatch) -> Losses:
        """Logistic regression, between each outfit and a false one of the same kinds."""
        items = self.embed_batch(batch)
        wrong, exists = self.negatives(batch, items, 1)
        real = self.score(items, batch.present)
        false = self.score(take(wrong, jnp.s_[:, :, 0]), batch.present)
        likely = jax.nn.softplus(jnp.where(batch.liked, -real, real))
        loss = likely.sum(where=batch.present.any(axis=1))
        return {"matching": loss + jax.nn.softplus(false).sum(where=exists.any(axis=(1, 2)))}


def kinds_in(vectors: Float[Array, "*item width"]) -> Int[Array, "*item"]:
    """Of a model that keeps each item's kind as its vector's last entry."""
    return vectors[..., -1].round().astype(int)


def shares(present: Bool[Array, "*outfit slot"]) -> Float[Array, "*outfit slot"]:
    """The weights of a mean over the slots that are filled."""
    return present / present.sum(axis=-1, keepdims=True).clip(1)


def the_rest(present: Bool[Array, "outfit slot"]) -> Bool[Array, "outfit slot slot"]:
    """For each slot, the others that are filled."""
    return present[:, None] & ~jnp.eye(present.shape[1], dtype=bool)[None]
