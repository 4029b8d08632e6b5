"""The trained baselines, as section 5.1 adapts them. docs/comparison.md lists our departures."""

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxnor.model.arrays import Array, Float
from jaxnor.model.decoder import Decoder, DecoderWeights, Prompt
from jaxnor.model.interface import Batch, Inputs, Items, Losses, Match, OutfitModel
from jaxnor.model.latent import LatentFactors


class Bpr(OutfitModel):
    """The models that train by Bayesian personalised ranking."""

    def matching_losses(self, positive: Array, negative: Array, batch: Batch) -> Losses:
        """A pair should outscore its negative."""
        return {"matching": jax.nn.softplus(negative - positive) @ batch.negative_weight}


def _summary(inputs: Inputs) -> Float[Array, "*item width"]:
    return inputs["summary"].astype(jnp.float32)


class Nrt(OutfitModel):
    """Neural rating and tips: ids alone, one hidden layer, and a GRU that sees no picture."""

    reads = "ids"
    writes_comments = True

    def setup(self) -> None:
        spec = self.spec
        self.latent = LatentFactors(spec.items, spec.item_width)
        self.shared = nn.Dense(spec.match_width)
        self.hidden = nn.Dense(spec.match_width)
        self.rating = nn.Dense(1)
        self.decoder = Decoder(spec, 2 * spec.item_width + 1, 1)

    def embed(self, inputs: Inputs, rows: Array, is_top: Array) -> Items:
        """Latent factors."""
        return Items.of(self.latent(rows))

    def match(self, top: Items, bottom: Items) -> Match:
        """A sigmoid network on both items' factors."""
        shared = jax.nn.sigmoid(self.shared(jnp.concatenate([top.vector, bottom.vector])))
        return Match(self.rating(jax.nn.sigmoid(self.hidden(shared)))[0])

    def prompt(self, top: Items, bottom: Items) -> Prompt:
        """The first state reads both factors and the predicted match."""
        rating = jax.nn.sigmoid(self.match(top, bottom).score)[None]
        return Prompt(jnp.concatenate([top.vector, bottom.vector, rating]), jnp.zeros((2, 1)))

    def decoder_weights(self) -> DecoderWeights:
        """NOR's GRU, whose context here is always zero."""
        return self.decoder()


class CnnF(nn.Module):
    """CNN-F (Chatfield et al., 2014): five convolutions and three dense layers."""

    dtype: str

    def _convolve(self, x: Array, channels: int, side: int, stride: int) -> Array:
        size = x.shape[1]
        reach = (side // 2, side // 2)
        if stride > 1 or size > 8:
            return nn.Conv(channels, (side, side), stride, dtype=self.dtype)(x)
        # On a CPU, XLA convolves so small a map far more slowly than it multiplies its patches.
        padded = jnp.pad(x, ((0, 0), reach, reach, (0, 0)))
        shifted = [padded[:, i : i + size, j : j + size] for i in range(side) for j in range(side)]
        return nn.Dense(channels, dtype=self.dtype)(jnp.concatenate(shifted, axis=-1))

    @nn.compact
    def __call__(self, pictures: Array) -> Float[Array, "item 100"]:
        x = pictures / 127.5 - 1
        # (Channels, kernel, stride, whether pooling follows.)
        layers = [(64, 11, 4, True), (256, 5, 1, True), (256, 3, 1, False), (256, 3, 1, False)]
        for channels, side, stride, pooled in [*layers, (256, 3, 1, True)]:
            x = jax.nn.relu(self._convolve(x, channels, side, stride))
            x = nn.max_pool(x, (2, 2), (2, 2), "SAME") if pooled else x
        x = x.reshape(len(x), -1)
        for _ in range(2):  # 4,096 units at 224 pixels, and in proportion at other sizes.
            x = jax.nn.relu(nn.Dense(4096 * pictures.shape[1] // 224, dtype=self.dtype)(x))
            x = nn.Dropout(0.5)(x, not self.has_rng("dropout"))
        return nn.Dense(100, dtype=self.dtype)(x).astype(jnp.float32)


class Dvbpr(Bpr):
    """A CNN-F trained from scratch; the score is a dot product (eq. 22)."""

    def setup(self) -> None:
        self.network = CnnF(self.spec.dtype)

    def embed(self, inputs: Inputs, rows: Array, is_top: Array) -> Items:
        """100 numbers from the picture."""
        return Items.of(self.network(inputs["pictures"]))

    def match(self, top: Items, bottom: Items) -> Match:
        """Eq. 22."""
        return Match(top.vector @ bottom.vector)


class SetRnn(OutfitModel):
    """An RNN pools the outfit's items, and a classifier reads its last state."""

    reads = "backbone"

    def setup(self) -> None:
        self.project = nn.Dense(self.spec.match_width)
        self.classify = nn.Dense(1)
        self.cell = nn.SimpleCell(self.spec.match_width)

    def embed(self, inputs: Inputs, rows: Array, is_top: Array) -> Items:
        """One trained layer on the backbone's summary."""
        return Items.of(jax.nn.relu(self.project(_summary(inputs))))

    def match(self, top: Items, bottom: Items) -> Match:
        """Reads the top, then the bottom."""
        state, _ = self.cell(jnp.zeros_like(top.vector), top.vector)
        return Match(self.classify(self.cell(state, bottom.vector)[0])[0])


class Ibr(OutfitModel):
    """Image-based recommendation: closeness in a linear style space of 100 dimensions."""

    reads = "backbone"

    def setup(self) -> None:
        self.style = nn.Dense(100, use_bias=False, kernel_init=nn.initializers.normal(0.003))
        self.threshold = self.param("threshold", nn.initializers.ones, ())

    def embed(self, inputs: Inputs, rows: Array, is_top: Array) -> Items:
        """The same map for tops and bottoms."""
        return Items.of(self.style(_summary(inputs)))

    def match(self, top: Items, bottom: Items) -> Match:
        """A learned threshold less the squared distance."""
        return Match(self.threshold - ((top.vector - bottom.vector) ** 2).sum())


class BprDae(Bpr):
    """An autoencoder for each kind, whose 512-number codes are matched by dot product under BPR."""

    reads = "backbone"
    code_width = 512
    reconstruction_weight = 0.1

    def setup(self) -> None:
        self.encoders = nn.Dense(2 * self.code_width)

    def _by_kind(self, both: Array, is_top: Array) -> Array:
        as_top, as_bottom = jnp.split(both, 2, axis=-1)
        return jnp.where(is_top[..., None], as_top, as_bottom)

    def embed(self, inputs: Inputs, rows: Array, is_top: Array) -> Items:
        """A code from the kind's own encoder."""
        return Items.of(jnp.tanh(self._by_kind(self.encoders(_summary(inputs)), is_top)))

    def match(self, top: Items, bottom: Items) -> Match:
        """The codes' dot product, scaled for their width."""
        return Match(top.vector @ bottom.vector / self.code_width**0.5)

    @nn.compact
    def __call__(self, batch: Batch) -> Losses:
        """Adds the mean squared error of rebuilding each pair's features from their codes."""
        wanted = _summary(batch.inputs)[:, :2]
        codes = self.embed_batch(batch).vector[:, :2]
        both = nn.Dense(2 * wanted.shape[-1], name="decoders")(codes)
        error = ((self._by_kind(both, jnp.array([[True, False]])) - wanted) ** 2).mean(axis=(1, 2))
        return super().__call__(batch) | {
            "rebuilding": self.reconstruction_weight * error @ batch.weight
        }
