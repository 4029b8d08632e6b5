"""What a model must offer to be trained, evaluated, compared and served."""

from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Bool, Float, Int
from jaxnor.model.decoder import DecoderWeights, Prompt, comment_loss
from jaxnor.model.spec import ModelSpec

Inputs = dict[str, Array]
Losses = dict[str, Float[Array, ""]]


class Items(NamedTuple):
    """What is stored of an item once its picture has been read. Either part may be empty."""

    regions: Float[Array, "*item region feature"]
    vector: Float[Array, "*item width"]

    @classmethod
    def of(cls, vector: Float[Array, "item width"]) -> "Items":
        """Items that are one vector each."""
        return cls(jnp.zeros((len(vector), 0, 0)), vector)


class Match(NamedTuple):
    """A model's view of one pair."""

    score: Float[Array, ""]
    attention: Float[Array, "2 region"] | None = None  # Over the top, then over the bottom.
    joined: Float[Array, " width"] | None = None  # [v_t, v_b], for the decoder.


class Batch(NamedTuple):
    """One device's share of a step. See `data_pipeline.prepare.batches`."""

    items: Int[Array, "pair 3"]  # The top, the bottom and the negative.
    negative_is_top: Bool[Array, " pair"]
    weight: Float[Array, " pair"]  # 0 where the row pads an epoch's last batch.
    negative_weight: Float[Array, " pair"]  # 0 also where no negative exists.
    words: Int[Array, "pair comment word"]  # Each ends with END; PAD fills the rest.
    rivals: Bool[Array, "pair 2 all_pairs"]  # Which bottoms, then tops, of the step are negatives.
    inputs: Inputs  # Each [pair, 3, ...].
    # For the host, which picks a size of step by them: the lengths of all processes' comments.
    lengths: Int[Array, "listed_pair comment"] | None = None


def take(tree: Any, index: Any) -> Any:
    """Indexes every array of a tree."""
    return jax.tree.map(lambda x: x[index], tree)


class OutfitModel(nn.Module):
    """The base of NOR, NOR+ and every trained baseline.

    A subclass makes its layers in `setup` and writes `embed` and `match`. The other methods have
    defaults: no work for each item, no comments, no retrieval, and the loss of eq. 18.
    """

    spec: ModelSpec

    # "pictures": inputs["pictures"] holds bytes [item, size, size, 3].
    # "backbone": inputs holds "summary", "regions" and "colours" from a pretrained backbone.
    # "ids": no picture is read.
    reads: ClassVar[str] = "pictures"
    writes_comments: ClassVar[bool] = False
    uses_rivals: ClassVar[bool] = False
    whole_outfits: ClassVar[bool] = False  # See `SetModel`.

    def embed(
        self, inputs: Inputs, rows: Int[Array, " item"], is_top: Bool[Array, " item"]
    ) -> Items:
        """Reads items. A row of `spec.items` or more is an item with no training pair.

        Every model's inputs include "popularity", the item's number of training pairs.
        `self.has_rng("dropout")` tells training from use.
        """
        raise NotImplementedError

    def prepare(self, items: Items, is_top: bool) -> Any:
        """Work that is done once for an item, however many pairs it is in."""
        return items

    def match(self, top: Any, bottom: Any) -> Match:
        """Scores one pair of prepared items; callers `vmap` it."""
        raise NotImplementedError

    def retrieval_width(self) -> int:
        """How many leading entries of `Items.vector` have a dot product close to the score."""
        return 0

    def attends(self) -> bool:
        """Whether `match` reads regions, and only through a `Matcher` named `matcher`."""
        return False

    def prompt(self, top: Any, bottom: Any) -> Prompt:
        """Where the comment on one pair of prepared items starts."""
        raise NotImplementedError

    def decoder_weights(self) -> DecoderWeights:
        """The weights that write comments."""
        raise NotImplementedError

    def matching_losses(self, positive: Array, negative: Array, batch: Batch) -> Losses:
        """Eq. 18, from the scores of each pair and of its negative."""
        likely = jax.nn.softplus(-positive) * batch.weight
        return {"matching": (likely + jax.nn.softplus(negative) * batch.negative_weight).sum()}

    def embed_batch(self, batch: Batch) -> Items:
        """Encodes each of a batch's pictures once: [pair, 3, ...]."""
        pairs, roles = batch.items.shape
        flag = batch.negative_is_top
        is_top = jnp.stack([jnp.ones_like(flag), jnp.zeros_like(flag), flag], axis=1)[:, :roles]
        flat = jax.tree.map(lambda x: x.reshape(pairs * roles, *x.shape[2:]), batch.inputs)
        items = self.embed(flat, batch.items.ravel(), is_top.ravel())
        return jax.tree.map(lambda x: x.reshape(pairs, roles, *x.shape[1:]), items)

    def each_pair(self, method: str, tops: Any, bottoms: Any) -> Any:
        """`match` or `prompt`, mapped over pairs."""
        mapped = nn.vmap(
            lambda model, top, bottom: getattr(model, method)(top, bottom),
            variable_axes={"params": None},
            split_rngs={"params": False, "dropout": True},
        )
        return mapped(self, tops, bottoms)

    def __call__(self, batch: Batch) -> Losses:
        """The data terms of eq. 21, each summed over the batch."""
        items = self.embed_batch(batch)
        top, bottom, other = (take(items, (slice(None), role)) for role in range(3))
        top, bottom = self.prepare(top, True), self.prepare(bottom, False)

        def where(replace: Array, new: Any, old: Any) -> Any:
            return jax.tree.map(jax.vmap(jnp.where), jax.tree.map(lambda _: replace, new), new, old)

        wrong_top = where(batch.negative_is_top, self.prepare(other, True), top)
        wrong_bottom = where(~batch.negative_is_top, self.prepare(other, False), bottom)
        positive = self.each_pair("match", top, bottom).score
        negative = self.each_pair("match", wrong_top, wrong_bottom).score
        losses = self.matching_losses(positive, negative, batch)
        return losses | self.comment_losses(top, bottom, batch)

    def comment_losses(self, tops: Any, bottoms: Any, batch: Batch) -> Losses:
        """Eq. 19, if the model has a vocabulary."""
        if not self.spec.vocabulary:
            return {}
        prompts = self.each_pair("prompt", tops, bottoms)
        return {"generation": comment_loss(self.spec, self.decoder_weights(), prompts, batch.words)}
