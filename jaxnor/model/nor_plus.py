"""NOR+: NOR's attentions and decoder on a pretrained backbone, with a retrieval score.

The score is a dot product of two towers' vectors, which can be searched, plus a correction from
mutual attention. Matching and comments share no weights, so comments, and any attributes that
they were made from, have no effect on a ranking.
"""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnor.model import listwise
from jaxnor.model.arrays import Array, Bool, Float, Int
from jaxnor.model.backbone import Linear
from jaxnor.model.decoder import Decoder, DecoderWeights, Prompt, comment_loss
from jaxnor.model.interface import Batch, Inputs, Items, Losses, Match, OutfitModel, take
from jaxnor.model.matcher import Matcher, Side
from jaxnor.model.precision import einsum
from jaxnor.model.spec import PAD, UNKNOWN
from jaxnor.model.towers import Towers
from jaxnor.runtime.placement import DEVICES

SHARPNESS = 12.0  # The retrieval score is this many times a mean cosine.
DESCRIPTION_WIDTH = 128


class Prepared(NamedTuple):
    """An item's terms for matching and for comments."""

    retrieval: Float[Array, "*item retrieval"]
    description: Float[Array, "*item description"]
    side: Side


class Memory(nn.Module):
    """What the decoder attends to: regions that know their place and their garment."""

    dtype: str

    @nn.compact
    def __call__(
        self, regions: Float[Array, "region feature"], description: Float[Array, " description"]
    ) -> Float[Array, "region feature"]:
        width = regions.shape[-1]
        whole = Linear(width, self.dtype, name="garment")(description[None])
        places = self.param("places", nn.initializers.normal(0.5), regions.shape)
        return jnp.tanh(0.3 * Linear(width, self.dtype, name="region")(regions) + places + whole)


class NorPlus(OutfitModel):
    """docs/models.md describes it."""

    reads = "backbone"
    writes_comments = True
    uses_rivals = True

    def setup(self) -> None:
        spec = self.spec
        self.towers = Towers(spec, spec.towers, spec.retrieval_width)
        self.matcher = Matcher(spec, 0)
        self.describer = Towers(spec, 1, DESCRIPTION_WIDTH)
        self.top_memory = Memory(spec.dtype)
        self.bottom_memory = Memory(spec.dtype)
        self.decoder = Decoder(spec, 2 * DESCRIPTION_WIDTH, 2 * spec.channels)
        self.guesser = Linear(spec.vocabulary, spec.dtype)

    def retrieval_width(self) -> int:
        """All towers' vectors, end to end."""
        return self.spec.towers * self.spec.retrieval_width

    def embed(
        self, inputs: Inputs, rows: Int[Array, " item"], is_top: Bool[Array, " item"]
    ) -> Items:
        """The vector is the retrieval vector, then the description that the decoder reads."""
        spec = self.spec
        summary, colours = (inputs[name].astype(jnp.float32) for name in ("summary", "colours"))
        towers = self.towers(jnp.concatenate([summary, spec.colour_weight * colours], -1), is_top)
        towers *= jax.lax.rsqrt((towers**2).sum(axis=-1, keepdims=True) + 1e-12)
        parts = [towers.reshape(len(rows), -1) * (SHARPNESS / spec.towers) ** 0.5]
        if spec.vocabulary:
            seen = jax.lax.stop_gradient(jnp.concatenate([summary, colours], -1))
            description = self.describer(seen, is_top)[:, 0]
            parts.append(jax.nn.standardize(description) if spec.word_guess else description)
        return Items(inputs["regions"].astype(jnp.float32), jnp.concatenate(parts, axis=-1))

    def prepare(self, items: Items, is_top: bool) -> Prepared:
        """As in NOR, with no latent factors."""
        retrieval, description = jnp.split(items.vector, [self.retrieval_width()], axis=-1)
        side = self.matcher.prepare(items._replace(vector=items.vector[..., :0]), is_top)
        return Prepared(retrieval, description, side)

    def match(self, top: Prepared, bottom: Prepared) -> Match:
        """The dot product, plus eq. 4 to 12 unless `hard_negatives` is 0."""
        retrieved = (top.retrieval * bottom.retrieval).sum()
        if not self.spec.hard_negatives:
            return Match(retrieved)
        correction = self.correction(top.side, bottom.side)
        return Match(retrieved + correction.score, correction.attention)

    def attends(self) -> bool:
        """Unless the score is the dot product alone."""
        return bool(self.spec.pictures and self.spec.hard_negatives)

    def correction(self, top: Side, bottom: Side) -> Match:
        """Mutual attention's part of the score."""
        return self.matcher(top, bottom)

    def prompt(self, top: Prepared, bottom: Prepared) -> Prompt:
        """Eq. 13 and 15, from the pictures alone."""
        assert top.side.picture and bottom.side.picture
        regions = jax.lax.stop_gradient((top.side.picture.regions, bottom.side.picture.regions))
        memory = [
            self.top_memory(regions[0], top.description),
            self.bottom_memory(regions[1], bottom.description),
        ]
        return Prompt(
            jnp.concatenate([top.description, bottom.description]), jnp.concatenate(memory)
        )

    def decoder_weights(self) -> DecoderWeights:
        """The weights of eq. 13 to 17."""
        return self.decoder()

    def comment_losses(self, tops: Prepared, bottoms: Prepared, batch: Batch) -> Losses:
        """Eq. 19, with two remedies for a GRU that learns long texts by heart and stops looking.

        Earlier words are hidden at random. And one layer must tell which words a comment has from
        the two garments' memories alone, so those come to hold what is said.
        """
        spec = self.spec
        if not spec.vocabulary:
            return {}
        prompts = self.each_pair("prompt", tops, bottoms)
        read = batch.words
        if spec.word_dropout:
            hidden = jax.random.bernoulli(self.make_rng("dropout"), spec.word_dropout, read.shape)
            read = jnp.where(hidden & (read != PAD), UNKNOWN, read)
        weights = self.decoder_weights()
        losses = {"generation": comment_loss(spec, weights, prompts, batch.words, read)}
        if spec.word_guess:
            pairs, _, width = prompts.regions.shape
            glance = prompts.regions.reshape(pairs, 2, -1, width).mean(axis=2).reshape(pairs, -1)
            chances = jax.nn.log_softmax(self.guesser(glance))
            words = batch.words.reshape(pairs, -1)
            likely = jnp.take_along_axis(chances, words, axis=1).sum(where=words > UNKNOWN)
            losses["guessing"] = -spec.word_guess * likely
        return losses

    @nn.nowrap
    def read_of(self, batch: Batch) -> Batch:
        """Not the paper's negative."""
        items, inputs = jax.tree.map(lambda x: x[:, :2], (batch.items, batch.inputs))
        return batch._replace(items=items, inputs=inputs)

    def __call__(self, batch: Batch) -> Losses:
        """Listwise losses in both directions, in place of eq. 18, and eq. 19."""
        spec = self.spec
        items = self.embed_batch(self.read_of(batch))
        sides = [self.prepare(take(items, (slice(None), n)), n == 0) for n in (0, 1)]
        losses = {"retrieval": jnp.float32(0), "matching": jnp.float32(0)}
        for asking in (0, 1):
            own = sides[asking]
            partner = sides[1 - asking]
            popularity = batch.inputs["popularity"][:, 1 - asking]
            rivals, popularity = jax.lax.all_gather((partner, popularity), DEVICES, tiled=True)
            shape = (-1, spec.towers, spec.retrieval_width)
            queries = own.retrieval.reshape(shape)
            keys = rivals.retrieval.reshape(shape)
            logits = spec.towers * einsum("ptw,atw->tpa", queries, keys, spec.dtype)
            logits -= spec.popularity_weight * jnp.log1p(popularity)[None, None]
            allowed = batch.rivals[:, asking]
            losses["retrieval"] += listwise.in_batch(logits, allowed).mean(axis=0) @ batch.weight
            if spec.hard_negatives:
                chosen, real = listwise.hard_negatives(
                    self.make_rng("dropout"), logits.mean(axis=0), allowed, spec.hard_negatives
                )
                listed = take(rivals.side, chosen.ravel())
                asked = jax.tree.map(lambda x: jnp.repeat(x, chosen.shape[1], axis=0), own.side)  # noqa: B023
                pair = (asked, listed) if asking == 0 else (listed, asked)
                scores = self.each_pair("correction", *pair).score.reshape(chosen.shape)
                losses["matching"] += listwise.first_wins(scores, real) @ batch.weight
        return losses | self.comment_losses(sides[0], sides[1], batch)
