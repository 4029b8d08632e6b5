"""Putting a finished pair model's two attention maps to the deletion test."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

from jaxnor.data_pipeline.prepare.attributes import ClaimReader
from jaxnor.data_pipeline.prepare.splits import DIRECTIONS
from jaxnor.data_pipeline.prepare.vocabulary import tokenise
from jaxnor.evaluation import deletion
from jaxnor.evaluation.holdout import Holdout
from jaxnor.model import decoder
from jaxnor.model.arrays import Array, Float, Int, UInt8
from jaxnor.model.interface import Items, OutfitModel, take
from jaxnor.model.precision import matmul
from jaxnor.recommend.engine import Engine

PAIRS, PAIRS_WITH_BACKBONE = 64, 24  # Each takes up to ten pictures through the encoder.
FEWEST_PAIRS = 10
SMALLEST_PICTURE = 48  # Below this, a garment has too few parts to choose between.

Pictures = UInt8[np.ndarray, "pair 2 size size 3"]  # The top's, then the bottom's.


def tested(engine: Engine, held: Holdout) -> dict[str, Any]:
    """The verdicts on "mutual" and "words". Each is None if there is no such map to test.

    A run keeps thumbnails, so those are what is covered and what it is compared with.
    """
    verdicts = dict.fromkeys(("mutual", "words"))
    if engine.whole_outfits or engine.config.data.picture_size < SMALLEST_PICTURE:
        return verdicts
    pairs = _sample(held, PAIRS_WITH_BACKBONE if engine.trained.backbone else PAIRS)
    if len(pairs) < FEWEST_PAIRS or engine.own.items(pairs[0]).regions.shape[1] < 2:
        return verdicts
    with tqdm(desc="testing attention", total=5, delay=3, leave=False) as bar:
        trial = _Trial(engine, held, pairs, bar)
        return {"mutual": trial.mutual(), "words": trial.words()}


def telling(words: Sequence[str], reader: ClaimReader) -> list[int]:
    """The places of the words that name a colour, a pattern or a type; failing those, of all."""
    named = {part for claim in reader.claims(" ".join(words)) for part in tokenise(claim.value)}
    return [at for at, word in enumerate(words) if word in named or not named]


def _sample(held: Holdout, count: int) -> Int[np.ndarray, "pair 2"]:
    """A seeded draw of the split's real pairs."""
    real = []
    for direction, of_tops in DIRECTIONS.items():
        lists = held.lists[direction]
        sides = lists.query_of_each(), lists.candidates
        real.append(np.column_stack(sides if of_tops else sides[::-1])[lists.labels])
    return np.random.default_rng(0).permutation(np.unique(np.concatenate(real), axis=0))[:count]


def log_probability(
    model: OutfitModel,
    tops: Items,
    bottoms: Items,
    words: Int[Array, "pair word"],
    places: Int[Array, " pair"],
) -> Float[Array, " pair"]:
    """Of one word of each pair's comment, after the words before it."""
    prompts = model.each_pair("prompt", model.prepare(tops, True), model.prepare(bottoms, False))
    spec, weights = dataclasses.replace(model.spec, early_words=0), model.decoder_weights()
    row = jnp.arange(len(places))
    hidden = decoder.outputs(spec, weights, prompts, words[:, None])[places, row, 0]
    return jax.nn.log_softmax(matmul(hidden, weights.output, spec.dtype))[row, words[row, places]]


class _Trial:
    """Some pairs, and what the model makes of them with parts covered."""

    def __init__(self, engine: Engine, held: Holdout, pairs: np.ndarray, bar: tqdm) -> None:
        self._engine, self._popularity, self._pairs, self._bar = engine, held.popularity, pairs, bar
        self._rng = np.random.default_rng(0)
        self._pictures = np.array(
            [[engine.reader.decode(engine.own.thumbnail(n)).pixels for n in x] for x in pairs]
        )
        self._whole = self._read(self._pictures)
        self._side = math.isqrt(self._whole[0].regions.shape[1])

    def _read(self, pictures: Pictures) -> list[Items]:
        """The tops and the bottoms with these pictures. They keep their latent factors."""
        engine, numbers = self._engine, self._pairs.ravel()
        flat = pictures.reshape(-1, *pictures.shape[2:])
        inputs = engine.trained.features.of_pixels(flat)
        inputs["popularity"] = self._popularity[numbers].astype(np.int32)
        items = engine.scorer.embed(inputs, numbers, engine.own.kinds.among(engine.kinds)[numbers])
        self._bar.update()
        return [take(items, np.s_[side::2]) for side in (0, 1)]

    def _covered(self, maps: np.ndarray, *, together: bool) -> list[list[Items]]:
        """The pairs without what is marked, and without as much elsewhere.

        `together` puts a pair's two maps on one scale; otherwise each picture loses its own share.
        """
        pictures = self._pictures.reshape(-1, 1 + together, *self._pictures.shape[2:])
        maps = maps.reshape(*pictures.shape[:2], self._side, self._side)
        each = [deletion.covered(*x, self._rng) for x in zip(pictures, maps, strict=True)]
        return [self._read(x.reshape(self._pictures.shape)) for x in np.stack(each, axis=1)]

    def mutual(self) -> dict[str, Any] | None:
        """The effect is how far the score moves, either way."""
        match = self._engine.scorer.match
        before = match(*self._whole)
        if before.attention is None or not self._engine.config.model.mutual_attention:
            return None
        after = self._covered(np.asarray(before.attention), together=False)
        return deletion.verdict(*(np.abs(match(*x).score - before.score) for x in after))

    def words(self) -> dict[str, Any] | None:
        """The effect is the fall in the log-probability of one `telling` word of each comment."""
        engine, vocabulary = self._engine, self._engine.trained.vocabulary
        if not (len(vocabulary) and engine.config.model.cross_attention):
            return None
        comments, reader = engine.scorer.comment(*self._whole), engine.commentary.claims
        words = np.asarray(comments.words)
        places = np.array([self._rng.choice(telling(vocabulary.decode(x), reader)) for x in words])
        maps = np.asarray(comments.attention)[np.arange(len(places)), places]
        compiled = jax.jit(functools.partial(engine.trained.model.apply, method=log_probability))
        before, *after = (
            np.asarray(compiled({"params": engine.scorer.params}, *sides, words, places))
            for sides in (self._whole, *self._covered(maps, together=True))
        )
        return deletion.verdict(*(before - x for x in after))
