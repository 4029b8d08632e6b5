"""The comment decoder: a GRU with cross-modality attention (eq. 13 to 17 and 19)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model import recurrence
from jaxnor.model.arrays import Array, Bool, Float, Int
from jaxnor.model.latent import rows_of
from jaxnor.model.precision import matmul
from jaxnor.model.recurrence import Outputs, Recurrent, Regions, State
from jaxnor.model.spec import PAD, START, ModelSpec
from jaxnor.model.word_loss import word_loss

LATE_GROUPS = 6  # Comments that outlast `spec.early_words` go on in groups of this part of a batch.

Words = Int[Array, "pair comment word"]


class Prompt(NamedTuple):
    """What the decoder knows of a pair."""

    joined: Float[Array, "*pair width"]  # [v_t, v_b]
    regions: Float[Array, "*pair region feature"]  # Eq. 15: the top's, then the bottom's.


class DecoderWeights(NamedTuple):
    """The gates' columns are ordered reset, update, candidate."""

    initial: Float[Array, "width state"]  # [Wi, Ui]
    embedding: Float[Array, "vocabulary word"]
    from_word: Float[Array, "word gates"]
    from_context: Float[Array, "feature gates"]
    from_state: Float[Array, "state gates"]
    bias: Float[Array, " gates"]
    w_g: Float[Array, "state feature"] | None
    output: Float[Array, "state_and_feature columns"]  # [Wo, Uo], then `spec.spare_words` zeros.

    def recurrent(self) -> Recurrent:
        """Without cross-modality attention Wg is zero, so the context is the regions' mean."""
        blank = jnp.zeros((len(self.from_state), len(self.from_context)))
        w_g = blank if self.w_g is None else self.w_g
        return Recurrent(jnp.concatenate([self.from_state, w_g], axis=1), self.from_context)


class Decoder(nn.Module):
    """Holds the decoder's parameters. The functions below are pure, so `lax` can loop over them."""

    spec: ModelSpec
    joined_width: int
    region_width: int

    @nn.compact
    def __call__(self) -> DecoderWeights:
        spec = self.spec
        xavier = nn.initializers.xavier_uniform()
        state = spec.state_width
        region = self.region_width
        half = self.joined_width // 2
        words = spec.vocabulary + spec.spare_words
        return DecoderWeights(
            self.param(
                "initial", _fused([half, self.joined_width - half]), (self.joined_width, state)
            ),
            self.param("embedding", xavier, (spec.vocabulary, spec.word_width)),
            self.param("from_word", _fused([spec.word_width], 3), (spec.word_width, 3 * state)),
            self.param("from_context", _fused([region], 3), (region, 3 * state)),
            self.param("from_state", _fused([state], 3), (state, 3 * state)),
            self.param("bias", nn.initializers.zeros, (3 * state,)),
            self.param("w_g", xavier, (state, region)) if spec.cross_attention else None,
            self.param("output", _fused([state, region]), (state + region, words)),
        )


def _fused(heights: Sequence[int], across: int = 1) -> Callable[..., Array]:
    """Xavier's method for each of the paper's matrices, which are stored in one.

    They have these heights, and so many stand side by side.
    """

    def draw(key: Array, shape: Sequence[int]) -> Array:
        fans = np.repeat(heights, heights)[:, None] + shape[1] // across
        return jax.random.uniform(key, shape, minval=-1) * np.sqrt(6 / fans).astype(np.float32)

    return draw


def first_state(spec: ModelSpec, weights: DecoderWeights, prompts: Prompt, comments: int) -> State:
    """Eq. 13. The paper leaves the first context open; we take eq. 16 of this state."""
    state = jnp.tanh(matmul(prompts.joined, weights.initial, spec.dtype))
    return jnp.repeat(state[:, None], comments, axis=1)


def word_gates(spec: ModelSpec, weights: DecoderWeights, vectors: Array) -> Array:
    """The part of the gates that comes from words, given their embeddings."""
    gates = matmul(vectors, weights.from_word, spec.dtype)
    return gates + jnp.broadcast_to(weights.bias, gates.shape)


def _scan(
    spec: ModelSpec, weights: DecoderWeights, regions: Regions, first: State, vectors: Array
) -> Outputs:
    gates = word_gates(spec, weights, vectors)
    return recurrence.read(spec, weights.recurrent(), regions, first, gates)


def _late_outputs(
    spec: ModelSpec,
    weights: DecoderWeights,
    regions: Regions,
    state: State,
    vectors: Float[Array, "word pair comment embedded"],
    unfinished: Bool[Array, "pair comment"],
) -> Outputs:
    """Goes on with the unfinished comments alone, in as many groups as they fill. Others get 0."""
    size = -(-unfinished.size // LATE_GROUPS)
    places = jnp.nonzero(unfinished, size=size * LATE_GROUPS, fill_value=unfinished.size)
    pairs, comments = (x.reshape(LATE_GROUPS, size, 1) for x in places)
    blank = jnp.zeros((len(vectors), size, 1, len(weights.output)))

    @jax.checkpoint  # Otherwise an empty group would still write zeros for all that it might save.
    def group(inputs: tuple) -> Array:
        pair, first, read = inputs

        def decode() -> Array:
            return _scan(spec, weights, regions.at[pair[:, 0]].get(mode="clip"), first, read)

        return jax.lax.cond(pair[0, 0] < len(regions), decode, lambda: blank)

    firsts = state.at[pairs, comments].get(mode="clip")
    read = vectors.at[:, pairs, comments].get(mode="clip").swapaxes(0, 1)
    found = jax.lax.map(group, (pairs, firsts, read)).swapaxes(0, 1)
    whole = jnp.zeros((*vectors.shape[:3], found.shape[-1]))
    return whole.at[:, pairs, comments].set(found, mode="drop")


def outputs(spec: ModelSpec, weights: DecoderWeights, prompts: Prompt, words: Words) -> Outputs:
    """What predicts each word, given the true words before it. Padding gets arbitrary values."""
    previous = jnp.moveaxis(jnp.roll(words, 1, axis=-1).at[..., 0].set(START), -1, 0)
    # Looked up once: inside a late group, each would make a gradient the size of the whole table.
    vectors = rows_of(weights.embedding, previous)
    cut = spec.early_words or len(previous)
    first = first_state(spec, weights, prompts, words.shape[1])
    with jax.named_scope("gru"):
        early = _scan(spec, weights, prompts.regions, first, vectors[:cut])
        if cut >= len(previous):
            return early
        unfinished = words[..., cut] != PAD
        state = early[-1, ..., : first.shape[-1]]
        late = _late_outputs(spec, weights, prompts.regions, state, vectors[cut:], unfinished)
        return jnp.concatenate([early, late])


def comment_loss(
    spec: ModelSpec,
    weights: DecoderWeights,
    prompts: Prompt,
    words: Words,
    read: Words | None = None,
) -> Array:
    """Eq. 17 and 19, summed over every word and end mark. The GRU may `read` other words."""
    hidden = outputs(spec, weights, prompts, words if read is None else read)
    targets = jnp.moveaxis(words, -1, 0).ravel()
    with jax.named_scope("output_layer"):
        hidden = hidden.reshape(len(targets), -1)
        return word_loss(spec, hidden, weights.output, targets, targets != PAD)
