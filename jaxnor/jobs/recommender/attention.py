"""Putting a finished model's two attention maps to the deletion test."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from tqdm import tqdm

from jaxnor.data_pipeline.files.pictures import BLANK
from jaxnor.data_pipeline.prepare.attributes import ClaimReader
from jaxnor.data_pipeline.prepare.vocabulary import tokenise
from jaxnor.evaluation import deletion
from jaxnor.evaluation.holdout import Holdout
from jaxnor.model import decoder
from jaxnor.model.arrays import Array, Float, Int, UInt8
from jaxnor.model.interface import Items, OutfitModel, take
from jaxnor.model.precision import matmul
from jaxnor.recommend.run import LoadedRun

PAIRS = 64  # Each takes up to ten pictures through the encoder.
PAIRS_WITH_BACKBONE = 24
FEWEST_PAIRS = 10
SMALLEST_PICTURE = 48  # Below this, a garment has too few parts to choose between.


def tested(run: LoadedRun, held: Holdout) -> dict[str, Any]:
    """The verdicts on "mutual" and "words". Each is None if there is no such map to test.

    A run keeps thumbnails, so those are what is covered and what it is compared with.
    """
    labels = np.concatenate([lists.labels for lists in held.lists.values()])
    real = np.unique(np.concatenate(held.listed())[labels], axis=0)
    count = PAIRS_WITH_BACKBONE if run.trained.backbone else PAIRS
    pairs = np.random.default_rng(0).permutation(real)[:count]
    is_small = len(pairs) < FEWEST_PAIRS or run.config.data.picture_size < SMALLEST_PICTURE
    if is_small or run.items.items(pairs[0]).regions.shape[1] < 2:
        return {"mutual": None, "words": None}
    if BLANK in map(run.items.thumbnail, pairs.ravel()):
        return {"mutual": None, "words": None}
    with tqdm(desc="testing attention", total=5, delay=3, leave=False) as bar:
        trial = _Trial(run, held.popularity, pairs, bar)
        return {"mutual": trial.mutual(), "words": trial.words()}


def telling(words: Sequence[str], reader: ClaimReader) -> list[int]:
    """The places of the words that name a colour, a pattern or a type; failing those, of all."""
    named = {part for claim in reader.claims(" ".join(words)) for part in tokenise(claim.value)}
    return [at for at, word in enumerate(words) if word.lower() in named or not named]


def log_probability(
    model: OutfitModel,
    tops: Items,
    bottoms: Items,
    words: Int[Array, "pair word"],
    places: Int[Array, " pair"],
) -> Float[Array, " pair"]:
    """Of one word of each pair's comment, after the words before it."""
    prompts = model.each_pair("prompt", model.prepare(tops, True), model.prepare(bottoms, False))
    spec = dataclasses.replace(model.spec, early_words=0)
    weights = model.decoder_weights()
    row = jnp.arange(len(places))
    hidden = decoder.outputs(spec, weights, prompts, words[:, None])[places, row, 0]
    return jax.nn.log_softmax(matmul(hidden, weights.output, spec.dtype))[row, words[row, places]]


@dataclasses.dataclass
class _Trial:
    """Some pairs, and what the model makes of them with parts covered."""

    run: LoadedRun
    popularity: np.ndarray
    pairs: Int[np.ndarray, "pair 2"]
    bar: tqdm

    def __post_init__(self) -> None:
        self._rng = np.random.default_rng(0)
        thumbnails = map(self.run.items.thumbnail, self.pairs.ravel())
        self._pictures = np.array([self.run.reader.decode(x).pixels for x in thumbnails])
        self._whole = self._read(self._pictures)

    def _read(self, pictures: UInt8[np.ndarray, "picture size size 3"]) -> list[Items]:
        """The tops and the bottoms with these pictures. They keep their latent factors."""
        numbers = self.pairs.ravel()
        inputs = self.run.trained.features.of_pixels(pictures)
        inputs["popularity"] = self.popularity[numbers].astype(np.int32)
        kinds = self.run.items.kinds.among(self.run.kinds)[numbers]
        items = self.run.scorer.embed(inputs, numbers, kinds)
        self.bar.update()
        return [take(items, np.s_[side::2]) for side in (0, 1)]

    def _covered(self, maps: np.ndarray, *, together: bool) -> list[list[Items]]:
        """The pairs without what is marked, and without as much elsewhere.

        `together` puts a pair's two maps on one scale; otherwise each picture loses its own share.
        """
        side = math.isqrt(self._whole[0].regions.shape[1])
        pictures = self._pictures.reshape(-1, 1 + together, *self._pictures.shape[1:])
        maps = maps.reshape(*pictures.shape[:2], side, side)
        each = [deletion.covered(*x, self._rng) for x in zip(pictures, maps, strict=True)]
        return list(map(self._read, np.concatenate(each, axis=1)))

    def mutual(self) -> dict[str, Any] | None:
        """The effect is how far the score moves, either way."""
        match = self.run.scorer.match
        before = match(*self._whole)
        if before.attention is None or not self.run.config.model.mutual_attention:
            return None
        after = self._covered(np.asarray(before.attention), together=False)
        return deletion.verdict(*(np.abs(match(*x).score - before.score) for x in after))

    def words(self) -> dict[str, Any] | None:
        """The effect is the fall in the log-probability of one `telling` word of each comment."""
        run = self.run
        if not (len(run.trained.vocabulary) and run.config.model.cross_attention):
            return None
        comments = run.scorer.comment(*self._whole)
        words = np.asarray(comments.words)
        texts = map(run.trained.vocabulary.decode, words)
        places = np.array([self._rng.choice(telling(x, run.commentary.claims)) for x in texts])
        maps = np.asarray(comments.attention)[np.arange(len(places)), places]
        compiled = jax.jit(functools.partial(run.trained.model.apply, method=log_probability))
        before, *after = (
            np.asarray(compiled({"params": run.scorer.params}, *sides, words, places))
            for sides in (self._whole, *self._covered(maps, together=True))
        )
        return deletion.verdict(*(before - x for x in after))
