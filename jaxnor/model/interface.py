"""What a model must offer to be trained, evaluated, compared and served."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.data_pipeline.errors import InputError
from jaxnor.model.arrays import Array, Bool, Float, Int
from jaxnor.model.backbone import TunedBlocks
from jaxnor.model.decoder import DecoderWeights, Prompt, comment_loss
from jaxnor.model.spec import ModelSpec

Inputs = dict[str, Array]
Losses = dict[str, Float[Array, ""]]


class Items(NamedTuple):
    """What is stored of an item once its picture has been read. Either part may be empty."""

    regions: Float[Array, "*item region feature"]
    vector: Float[Array, "*item width"]

    @classmethod
    def of(cls, vector: Float[Array | np.ndarray, "item width"]) -> "Items":
        """Items that are one vector each."""
        return cls._make((np.zeros((len(vector), 0, 0), np.float16), vector))


class Match(NamedTuple):
    """A model's view of one pair."""

    score: Float[Array, ""]
    attention: Float[Array, "2 region"] | None = None  # Over the top, then over the bottom.
    joined: Float[Array, " width"] | None = None  # [v_t, v_b], for the decoder.


class Prior(NamedTuple):
    """What is added to an item's fit when one kind is completed, to guess what a stylist picks."""

    taste: float = 0.0  # More weight on the scorer that needs no training.
    popularity: float = 0.0  # The weight of an item's log popularity.
    novelty: tuple[float, ...] = ()  # By kind: the log popularity to expect of an unseen item.

    def weights(self, kind: int) -> tuple[float, float, float]:
        """As `OutfitModel.query` takes them."""
        novelty = self.novelty[kind] if self.novelty else 0.0
        return self.taste, self.popularity, self.popularity * novelty


class Batch(NamedTuple):
    """The paper's batch: one device's share of a step. See `data_pipeline.prepare.batches`."""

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


def stacked(items: Sequence[Items]) -> Items:
    """Several sets of rows on the host, as one."""
    return jax.tree.map(lambda *each: np.concatenate(each), *items)


class OutfitModel(nn.Module):
    """The one protocol: `embed` items, `score` outfits, and optionally `query` or `prompt`.

    A pair is an outfit of two. A model of pairs writes `match`, which `score` then calls, and
    trains on the paper's batch with the loss of eq. 18 unless it has its own.
    """

    spec: ModelSpec

    # The kinds of an outfit's items, in the order that `score` takes them. Empty for any.
    slots: ClassVar[tuple[str, ...]] = ("top", "bottom")
    batch_type: ClassVar[type] = Batch  # What `__call__` trains on.
    # "pictures": inputs["pictures"] holds bytes [item, size, size, 3].
    # "backbone": inputs holds "summary", "regions" and "colours" from a pretrained backbone.
    # "ids": no picture is read.
    reads: ClassVar[str] = "pictures"
    # If not, the backbone gives "taste" and "text" in their place, and `score` gets vectors alone.
    reads_regions: ClassVar[bool] = True
    writes_comments: ClassVar[bool] = False
    uses_rivals: ClassVar[bool] = False

    @classmethod
    def arranged(cls, kinds: Sequence[str]) -> list[int]:
        """The order in which `score` takes items of these kinds, if it can."""
        if cls.slots and sorted(kinds) != sorted(cls.slots):
            raise InputError(
                f"this run matches one {' with one '.join(cls.slots)}; "
                "for whole outfits, use `--config outfits`"
            )
        return [kinds.index(kind) for kind in cls.slots] or list(range(len(kinds)))

    @property
    def exact_query(self) -> bool:
        """Whether a product with `query` is an item's whole fit."""
        return False

    @nn.nowrap
    def through_backbone(self, params: Any, inputs: Inputs) -> Inputs:
        """Where blocks are fine-tuned, what they make of "tokens". The model's callers do this."""
        if not self.spec.tuned:
            return inputs
        *rows, count, width = inputs["tokens"].shape
        blocks = TunedBlocks(self.spec.tuned, self.reads_regions)
        tokens = inputs["tokens"].reshape(-1, count, width)
        found = blocks.apply({"params": params["backbone"]}, tokens)
        return inputs | jax.tree.map(lambda x: x.reshape(*rows, *x.shape[1:]), found)

    @nn.nowrap
    def read_of(self, batch: Any) -> Any:
        """The part of a batch that its losses read."""
        return batch

    @property
    def prior(self) -> Prior:
        """What `complete` asks `query` with."""
        return Prior()

    @property
    def has_learned(self) -> bool:
        """Whether training has any part in the score."""
        return True

    def tuned_values(self) -> dict[str, Any]:
        """What was chosen after training, for `model.json` to keep."""
        return {}

    def with_tuned_values(self, stored: dict[str, Any]) -> "OutfitModel":
        """The model with those."""
        return self

    def embed(self, inputs: Inputs, rows: Int[Array, " item"], kinds: Array) -> Items:
        """Reads items. A row of `spec.items` or more is an item with no training outfit.

        `kinds` has each item's place among the run's sorted kinds. With `slots`, that is a boolean,
        which is true of a top. Every model's inputs include "popularity", the item's number of
        training outfits. `self.has_rng("dropout")` tells training from use.
        """
        raise NotImplementedError

    def score(self, items: Items, present: Bool[Array, "outfit slot"]) -> Float[Array, " outfit"]:
        """Each outfit's logit. The items are [outfit, slot, ...]."""
        tops = self.prepare(take(items, (slice(None), 0)), True)
        bottoms = self.prepare(take(items, (slice(None), 1)), False)
        return self.each_pair("match", tops, bottoms).score

    def query(
        self,
        vectors: Float[Array, "outfit slot width"],
        present: Bool[Array, "outfit slot"],
        wanted: Int[Array, " outfit"],
        prior: Float[Array, "outfit 3"],
    ) -> Float[Array, "outfit retrieval"]:
        """Its product with an item's retrieval vector ranks the `wanted` kind as the next item."""
        return vectors[:, 0, : self.retrieval_width()]

    def score_of_fit(self, fit: Any, given: Any = None) -> Any:
        """With `exact_query`: the scores of outfits of two, from a row of such products for each
        `given` vector.
        """
        return fit

    def prepare(self, items: Items, is_top: bool) -> Any:
        """Work that is done once for an item, however many pairs it is in."""
        return items

    def match(self, top: Any, bottom: Any) -> Match:
        """Scores one prepared top with one prepared bottom; callers `vmap` it."""
        raise NotImplementedError

    def retrieval_width(self) -> int:
        """How many leading entries of `Items.vector` are its retrieval vector; 0 for no `query`."""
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

    def __call__(self, batch: Any) -> Losses:
        """The losses, each summed over a batch of `batch_type`. Here, eq. 21's data terms."""
        items = self.embed_batch(batch)
        top, bottom, other = (take(items, (slice(None), role)) for role in range(3))
        top = self.prepare(top, True)
        bottom = self.prepare(bottom, False)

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
