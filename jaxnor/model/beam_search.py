"""Batched beam search with length normalisation (section 4.2), in fixed shapes."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxnor.model import decoder, recurrence
from jaxnor.model.arrays import Array, Bool, Float, Int
from jaxnor.model.decoder import DecoderWeights, Prompt
from jaxnor.model.precision import matmul
from jaxnor.model.recurrence import View
from jaxnor.model.spec import ALIGNMENT, END, PAD, START, UNKNOWN, ModelSpec

BLOCK = 64  # Words are searched for their best in blocks of this many.
# Above this many words, the output layer runs on the fewest rows that hold the live beams,
LARGE_VOCABULARY = 16_384
LEAST_ROWS = 8  # out of `spec.live_sizes` row counts that are at least this far apart.


@dataclasses.dataclass(frozen=True)
class SearchSpec:
    """How comments are searched for."""

    beam_size: int = 3
    max_words: int = 30
    no_repeat: int = 0  # No run of this many words occurs twice; 0 allows any.
    specificity: float = 0.0  # How much a comment loses for being likely of an average pair too.


class Comments(NamedTuple):
    """Each pair's beams, best first. A beam that could not be filled scores minus infinity."""

    words: Int[Array, "pair beam word"]  # PAD after END.
    scores: Float[Array, "pair beam"]  # Log-probability for each word, END included.
    attention: Float[Array, "pair beam word region"]


class _Beams(NamedTuple):
    step: Int[Array, ""]
    view: View
    words: Int[Array, "pair beam word"]
    totals: Float[Array, "pair beam"]
    ended: Bool[Array, "pair beam"]
    origins: Int[Array, "pair beam word"]  # The slot that each beam held at each step.
    attention: Float[Array, "word pair slot region"]


def beam_search(
    spec: ModelSpec, search: SearchSpec, weights: DecoderWeights, prompts: Prompt
) -> Comments:
    """Writes `search.beam_size` distinct comments on each pair.

    A beam that ends keeps its slot, so the search narrows and stops when all have ended. Beams
    are ranked by log-probability over length, those that ended ahead of those cut off.
    """
    pairs = len(prompts.joined)
    size = search.beam_size
    steps = search.max_words + 1
    row = jnp.arange(pairs)[:, None]
    # Converted once, outside the loop.
    recurrent, regions, kernel = jax.tree.map(
        lambda x: x.astype(spec.dtype), (weights.recurrent(), prompts.regions, weights.output)
    )
    # In bfloat16 the kernel is copied anyway: into an aligned part, and the few other words.
    cut = kernel.shape[1] // ALIGNMENT * ALIGNMENT * (spec.dtype != "float32")
    slices = jax.lax.optimization_barrier([x for x in jnp.split(kernel, [cut], axis=1) if x.size])

    def extend(beams: _Beams) -> _Beams:
        last = jnp.where(beams.step == 0, START, beams.words[..., beams.step - 1])
        gates = decoder.word_gates(spec, weights, weights.embedding[last])
        view = recurrence.advance(spec, recurrent, regions, beams.view, gates)
        banned = _banned(beams.words, beams.step, search.no_repeat)
        gains, words = _best_words(spec, slices, view.output(), banned, _live(beams), size)
        # An ended beam has one continuation, itself, which nothing can displace.
        itself = jnp.where(jnp.arange(size) == 0, jnp.inf, -jnp.inf)[None, None]
        totals = jnp.where(beams.ended[..., None], itself, beams.totals[..., None] + gains)
        totals, best = jax.lax.top_k(totals.reshape(pairs, -1), size)
        parent = best // size
        ended = beams.ended[row, parent] & (totals > 0)
        word = jnp.where(jnp.isfinite(totals), words.reshape(pairs, -1)[row, best], PAD)
        return _Beams(
            step=beams.step + 1,
            view=jax.tree.map(lambda x: x[row, parent], view),
            words=beams.words[row, parent].at[..., beams.step].set(word),
            totals=jnp.where(ended, beams.totals[row, parent], totals),
            ended=ended | (word == END),
            origins=beams.origins[row, parent].at[..., beams.step].set(parent),
            attention=beams.attention.at[beams.step].set(view.attention),
        )

    blank = jnp.zeros((pairs, size, steps), jnp.int32)
    first = decoder.first_state(spec, weights, prompts, size)
    beams = _Beams(
        step=jnp.int32(0),
        view=recurrence.look(spec, recurrent, regions, first),
        words=blank,
        totals=jnp.full((pairs, size), -jnp.inf).at[:, 0].set(0),
        ended=jnp.zeros((pairs, size), bool),
        origins=blank,
        attention=jnp.zeros((steps, pairs, size, prompts.regions.shape[1])),
    )
    beams = jax.lax.while_loop(lambda b: (b.step < steps) & _live(b).any(), extend, beams)

    written = beams.words != PAD
    totals = beams.totals
    if search.specificity:
        totals -= search.specificity * _on_no_pair(spec, weights, prompts, beams.words)
    scores = totals / jnp.maximum(written.sum(axis=-1), 1)
    order = jnp.lexsort((-scores, ~beams.ended), axis=-1)
    attention = beams.attention[jnp.arange(steps)[None, None], row[..., None], beams.origins]
    found = Comments(beams.words, scores, attention * written[..., None])
    return jax.tree.map(lambda x: x[row, order], found)


def _live(beams: _Beams) -> Bool[Array, "pair beam"]:
    return ~beams.ended & (beams.totals > -jnp.inf)


def _banned(words: Array, step: Array, no_repeat: int) -> Int[Array, "pair beam banned"]:
    """The words that may not come next: marks, an empty comment, and repeats."""
    marks = jnp.array([PAD, START, UNKNOWN, jnp.where(step == 0, END, PAD)])
    banned = jnp.broadcast_to(marks, (*words.shape[:2], len(marks)))
    if not no_repeat:
        return banned
    at = jnp.arange(words.shape[-1])
    repeats = jnp.broadcast_to((at >= no_repeat - 1) & (at < step), words.shape)
    for back in range(1, no_repeat):
        repeats &= jnp.roll(words, back, axis=-1) == words[..., step - back][..., None]
    return jnp.concatenate([banned, jnp.where(repeats, words, PAD)], axis=-1)


def _best_words(
    spec: ModelSpec, slices: list[Array], hidden: Array, banned: Array, live: Array, count: int
) -> tuple[Float[Array, "pair beam count"], Int[Array, "pair beam count"]]:
    """Eq. 17 for live beams only: the log-probabilities and numbers of the likeliest words."""
    rows = live.size
    hidden = hidden.reshape(rows, -1)
    banned = banned.reshape(rows, -1)
    order = jnp.argsort(~live.ravel(), stable=True)

    def on(size: int) -> tuple[Array, Array]:
        at = order[:size]
        gains, words = _likeliest(spec, slices, hidden[at], banned[at], count)
        gains = jnp.full((rows, count), -jnp.inf).at[at].set(gains)
        return gains, jnp.zeros((rows, count), jnp.int32).at[at].set(words)

    parts = spec.live_sizes if sum(x.shape[1] for x in slices) > LARGE_VOCABULARY else 1
    parts = max(1, min(parts, rows // LEAST_ROWS))
    sizes = sorted({-(-rows * n // parts) for n in range(1, parts + 1)})
    branches = [lambda size=size: on(size) for size in sizes]
    gains, words = jax.lax.switch((live.sum() > jnp.array(sizes)).sum(), branches)
    return gains.reshape(*live.shape, count), words.reshape(*live.shape, count)


def _likeliest(
    spec: ModelSpec, slices: list[Array], hidden: Array, banned: Array, count: int
) -> tuple[Float[Array, "row count"], Int[Array, "row count"]]:
    """Finds each slice's best words, and merges them. The logits are read twice."""
    row = jnp.arange(len(hidden))[:, None]
    parts = []
    start = 0
    repeated = jnp.tril(banned[:, :, None] == banned[:, None, :], -1).any(axis=-1)
    for kernel in slices:
        logits = matmul(hidden, kernel, spec.dtype)
        places = jnp.where((banned >= start) & ~repeated, banned - start, kernel.shape[1])
        barred = logits.at[row, places].get(mode="fill", fill_value=-jnp.inf)
        # Read before they are overwritten, or XLA would copy all the logits.
        barred, logits = jax.lax.optimization_barrier((barred, logits))
        logits = logits.at[row, places].set(-jnp.inf, mode="drop")
        values, best = _top_k(logits, count)
        peak = jnp.maximum(values[:, :1], barred.max(axis=-1, keepdims=True))
        total = sum(jnp.exp(x - peak).sum(axis=-1, keepdims=True) for x in (logits, barred))
        parts.append((peak + jnp.log(total), values, best + start))
        start += kernel.shape[1]
    normalisers, values, words = (jnp.hstack(each) for each in zip(*parts, strict=True))
    values, best = jax.lax.top_k(values, count)
    normaliser = jax.nn.logsumexp(normalisers, axis=-1, keepdims=True)
    return values - normaliser, jnp.take_along_axis(words, best, axis=1)


def _top_k(logits: Array, count: int) -> tuple[Array, ...]:
    """`lax.top_k`, but sorting only the blocks whose maxima are highest, which hold the answer."""
    rows, words = logits.shape
    blocks = words // BLOCK
    if blocks <= count:
        padding = ((0, 0), (0, max(0, count - words)))
        return tuple(jax.lax.top_k(jnp.pad(logits, padding, constant_values=-jnp.inf), count))
    peaks = logits[:, : blocks * BLOCK].reshape(rows, blocks, BLOCK).max(axis=-1)
    starts = jax.lax.top_k(peaks, count)[1][..., None] * BLOCK
    rest = jnp.tile(jnp.arange(blocks * BLOCK, words), (rows, 1))
    among = jnp.concatenate([(starts + jnp.arange(BLOCK)[None, None]).reshape(rows, -1), rest], 1)
    values, best = jax.lax.top_k(jnp.take_along_axis(logits, among, axis=1), count)
    return values, jnp.take_along_axis(among, best, axis=1)


def _on_no_pair(
    spec: ModelSpec, weights: DecoderWeights, prompts: Prompt, words: Array
) -> Float[Array, "pair beam"]:
    """Each comment's log-probability when the decoder is shown nothing."""
    hidden = decoder.outputs(spec, weights, jax.tree.map(jnp.zeros_like, prompts), words)

    def log_probability(step: tuple[Array, Array]) -> Array:
        logits = jax.nn.log_softmax(matmul(step[0], weights.output, spec.dtype))
        chosen = jnp.take_along_axis(logits, step[1][..., None], axis=-1)[..., 0]
        return jnp.where(step[1] == PAD, 0, chosen)

    return jax.lax.map(log_probability, (hidden, jnp.moveaxis(words, -1, 0))).sum(axis=0)
