"""The set model: it scores an outfit of any kinds, in any order, and asks for what is missing.

An item's key is a unit vector from each of several towers, and then its `taste` vector, which
needs no training. The query for a missing kind is a mean of the other items' keys, with a weight
for each entry and each two kinds, much as in the type-aware embeddings of Vasileva et al. (2018).
An item's fit is its key's dot product with the query of the rest, and an outfit's score is its
items' mean fit. So finding the next item is one dot product.

An item's stored vector is its key, its log popularity, whether it is new, and its kind. A photo of
a kind that training never had, numbered -1, has only the `taste` part of a key.
"""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model import listwise
from jaxnor.model.arrays import Array, Bool, Float, Int
from jaxnor.model.interface import Inputs, Items, Losses, OutfitModel, Prior
from jaxnor.model.precision import einsum
from jaxnor.model.towers import Towers
from jaxnor.model.whole_outfits import OutfitBatch, WholeOutfitModel, kinds_in, shares, the_rest
from jaxnor.runtime.placement import DEVICES

SHARPNESS = 12.0  # A fit is this many times a mean cosine.
EVEN_FIT = 5.0  # In training, the mean fit of an outfit that is as likely real as false.
TASTE_WIDTH = 125
TASTE_AT_FIRST = 4.0  # The weight of the taste vectors' product when training starts.
AFTER_KEY = 3  # Entries of a stored vector.
APPEAL_WIDTH = TASTE_WIDTH + AFTER_KEY
GATE_RATE = 3.0  # The weights of kinds move this many times as fast as the others.
TEXT_DROPOUT = 0.25  # The share of items that train without their text, as a photo has none.
SIZES = (2, 3, 4, 5)  # Outfits of these lengths have a line each; longer ones share the last.


class Mix(NamedTuple):
    """What is chosen on `valid` once training is over. No item's vector depends on it."""

    learned: float = 1.0  # The weight of the trained keys,
    taste: float = 0.0  # and that of the scorer that needs no training.
    prior: Prior = Prior()
    # For each of `SIZES`, the slope and the intercept that make a mean fit a logit.
    lines: tuple[tuple[float, float], ...] = ((1.0, 0.0),) * len(SIZES)
    # For a catalogue of pairs, by kind: the weights of a vector's last entries in `appeal`.
    appeal: tuple[tuple[float, ...], ...] = ()


class SetModel(WholeOutfitModel):
    """`mix` is chosen after training, and stored with the weights."""

    mix: Mix = Mix()

    @property
    def prior(self) -> Prior:
        """As chosen on `valid`."""
        return self.mix.prior

    @property
    def has_learned(self) -> bool:
        """Unless the scorer that needs no training answers alone."""
        return bool(self.mix.learned)

    def tuned_values(self) -> dict[str, Any]:
        """The mix."""
        return {"mix": self.mix._asdict() | {"prior": self.mix.prior._asdict()}}

    def with_tuned_values(self, stored: dict[str, Any]) -> OutfitModel:
        """JSON's lists cannot be a module's fields."""
        mix = stored["mix"]
        prior = Prior(**mix["prior"])._replace(novelty=tuple(mix["prior"]["novelty"]))
        lines = tuple(map(tuple, mix["lines"]))
        appeal = tuple(map(tuple, mix["appeal"]))
        return self.clone(mix=Mix(mix["learned"], mix["taste"], prior, lines, appeal))

    def setup(self) -> None:
        spec = self.spec
        self.towers = Towers(spec, spec.towers, spec.retrieval_width)
        self.without_text = nn.Dropout(TEXT_DROPOUT, broadcast_dims=(1,))
        if spec.by_kind:
            shape = (spec.kinds, spec.kinds, self._learned_width() + TASTE_WIDTH)
            self.gates = self.param("gates", nn.initializers.zeros, shape)

    def _learned_width(self) -> int:
        return self.spec.towers * self.spec.retrieval_width

    def retrieval_width(self) -> int:
        """The whole vector."""
        return self._learned_width() + TASTE_WIDTH + AFTER_KEY

    def embed(self, inputs: Inputs, rows: Int[Array, " item"], kinds: Int[Array, " item"]) -> Items:
        """The key, and what follows it."""
        worn = inputs["popularity"].astype(jnp.float32)
        after = jnp.log(worn.clip(1)), worn == 0, kinds
        vector = jnp.column_stack(
            [self._keys(inputs, kinds), *(x.astype(jnp.float32) for x in after)]
        )
        return Items.of(vector)

    def _keys(self, inputs: Inputs, kinds: Int[Array, " item"]) -> Float[Array, "item key"]:
        spec = self.spec
        inputs = jax.tree.map(lambda x: x.astype(jnp.float32), inputs)
        parts = [inputs["summary"], spec.colour_weight * inputs["colours"]]
        if spec.text:
            parts.append(self.without_text(inputs["text"], not self.has_rng("dropout")))
        learned = self.towers(jnp.concatenate(parts, axis=-1), kinds)
        learned *= jax.lax.rsqrt((learned**2).sum(axis=-1, keepdims=True) + 1e-12)
        learned *= (kinds >= 0)[:, None, None]
        return jnp.concatenate([learned.reshape(len(kinds), -1), inputs["taste"]], axis=-1)

    def _asked(
        self,
        keys: Float[Array, "outfit slot key"],
        kinds: Int[Array, "outfit slot"],
        context: Bool[Array, "outfit asked slot"],
        wanted: Int[Array, "outfit asked"],
    ) -> Float[Array, "outfit asked key"]:
        """The trained queries for the `wanted` kinds, each from the slots in its context."""
        weights = shares(context)[..., None]
        if self.spec.by_kind:
            gates = 1 + GATE_RATE * (self.gates + self.gates.swapaxes(0, 1))
            is_known = (wanted[:, :, None] >= 0) & (kinds[:, None] >= 0)
            weights *= jnp.where(is_known[..., None], gates[wanted[:, :, None], kinds[:, None]], 1)
        scales = np.array([SHARPNESS / self.spec.towers, TASTE_AT_FIRST], np.float32)
        scale = jnp.asarray(np.repeat(scales, [self._learned_width(), TASTE_WIDTH]))
        return scale[None, None] * (weights * keys[:, None]).sum(axis=2)

    def _mixed(
        self,
        vectors: Float[Array, "outfit slot width"],
        context: Bool[Array, "outfit asked slot"],
        wanted: Int[Array, "outfit asked"],
        more_taste: Float[Array, " outfit"],
    ) -> Float[Array, "outfit asked key"]:
        """The same, blended with the queries of the scorer that needs no training."""
        keys = vectors[..., :-AFTER_KEY]
        width = self._learned_width()
        agreed = (shares(context)[..., None] * keys[:, None, :, width:]).sum(axis=2)
        agreed *= (self.mix.taste + more_taste)[:, None, None]
        learned = self.mix.learned * self._asked(keys, kinds_in(vectors), context, wanted)
        return learned.at[..., width:].add(agreed)

    def query(
        self,
        vectors: Float[Array, "outfit slot width"],
        present: Bool[Array, "outfit slot"],
        wanted: Int[Array, " outfit"],
        prior: Float[Array, "outfit 3"],
    ) -> Float[Array, "outfit width"]:
        """Its product with an item's vector is the item's fit, plus what `Prior.weights` add."""
        query = self._mixed(vectors, present[:, None], wanted[:, None], prior[:, 0])[:, 0]
        query = jnp.column_stack([query, prior[:, 1:], jnp.zeros(len(query))])
        return query.at[:, -APPEAL_WIDTH:].add(self._appeal(wanted)) if self.mix.appeal else query

    @nn.nowrap
    def _appeal(self, kinds: Int[Array, "*item"]) -> Float[Array, "*item last"]:
        weights = jnp.array(self.mix.appeal)[kinds]
        return jnp.where(kinds[..., None] >= 0, weights, 0)

    @nn.nowrap
    def appeal(self, vectors: Float[Array | np.ndarray, "*item width"]) -> Any:
        """How much more often than most an item is worn, or looks as if it would be."""
        if not self.mix.appeal:
            return 0.0
        last = jnp.asarray(vectors[..., -APPEAL_WIDTH:])
        return (last * self._appeal(kinds_in(last))).sum(axis=-1)

    def score(self, items: Items, present: Bool[Array, "outfit slot"]) -> Float[Array, " outfit"]:
        """The mean fit, as a logit of being a real outfit."""
        vectors = items.vector
        size = present.sum(axis=1)
        queries = self._mixed(vectors, the_rest(present), kinds_in(vectors), jnp.zeros(len(size)))
        fits = (queries * vectors[..., :-AFTER_KEY]).sum(axis=-1) + 2 * self.appeal(vectors)
        slope, intercept = jnp.array(self.mix.lines)[size.clip(SIZES[0], SIZES[-1]) - SIZES[0]].T
        return slope * fits.sum(axis=1, where=present) / size.clip(1) + intercept

    def score_of_fit(self, fit: Any, given: Any = None) -> Any:
        """The other item's fit is the same, by symmetry."""
        slope, intercept = self.mix.lines[0]
        if self.mix.appeal and given is not None:
            fit = fit + np.asarray(self.appeal(given))[:, None]
        return slope * fit + intercept

    def __call__(self, batch: OutfitBatch) -> Losses:
        """For each tower, a softmax for each item over the step's items that could replace it.

        Rivals turn up as often as they are worn, so a fit learns the log of how much likelier an
        item is in this company than anywhere, and leaves popularity out. A rejected look
        is penalised for the mean of that logarithm over its items.
        """
        spec = self.spec
        outfits, slots = batch.items.shape
        inputs = jax.tree.map(lambda x: x.reshape(outfits * slots, *x.shape[2:]), batch.inputs)
        keys = self._keys(inputs, batch.kinds.ravel()).reshape(outfits, slots, -1)
        if spec.outfit_loss:
            queries, whole = self._against_false(batch, keys)
        else:
            queries = self._asked(keys, batch.kinds, the_rest(batch.present), batch.kinds)
            whole = {}
        queries, keys = (x.reshape(outfits * slots, -1) for x in (queries, keys))
        listed = keys, batch.items.ravel(), batch.pools.ravel(), batch.present.ravel()
        rivals, items, pools, present = jax.lax.all_gather(listed, DEVICES, tiled=True)
        allowed = batch.allows(items, pools) & present[None, None]
        width = self._learned_width()
        asking, answering = (
            x[:, :width].reshape(len(x), spec.towers, -1) for x in (queries, rivals)
        )
        logits = spec.towers * einsum("qtw,atw->tqa", asking, answering, spec.dtype)
        logits += einsum("qw,aw->qa", queries[:, width:], rivals[:, width:], spec.dtype)[None]
        losses = listwise.in_batch(logits, allowed.reshape(outfits * slots, -1)).mean(axis=0)
        losses = losses.reshape(outfits, slots)
        lift = (shares(batch.present) * (jnp.log1p(allowed.sum(axis=-1)) - losses)).sum(axis=1)
        each = jnp.where(batch.liked[:, None], losses, jax.nn.softplus(lift)[:, None])
        return {"matching": each.sum(where=batch.present)} | whole

    def _against_false(
        self, batch: OutfitBatch, keys: Float[Array, "outfit slot key"]
    ) -> tuple[Float[Array, "outfit slot key"], Losses]:
        """The queries, and a loss of real outfits against false ones, as in Sarkar et al. (2023).

        A softmax only orders one slot's rivals. This puts all outfits' scores on one scale.
        """
        wrong, exists = self.negatives(batch, Items(jnp.zeros((*keys.shape[:2], 0, 0)), keys), 1)
        both = jnp.concatenate([keys, wrong.vector[:, :, 0]])
        kinds, present = (jnp.tile(x, (2, 1)) for x in (batch.kinds, batch.present))
        queries = self._asked(both, kinds, the_rest(present), kinds)
        fits = ((queries * both).sum(axis=-1) * shares(present)).sum(axis=1)
        real, false = jnp.split(fits - EVEN_FIT, 2)
        each = jax.nn.softplus(-real) + jax.nn.softplus(false)
        loss = each.sum(where=exists.any(axis=(1, 2)) & batch.liked)
        return queries[: len(keys)], {"outfits": self.spec.outfit_loss * loss}
