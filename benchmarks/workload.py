"""The paper's sizes, generated batches of that size, and jaxnor's steps on them."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import harness
import jax
import numpy as np

from jaxnor.model.interface import Batch, OutfitModel
from jaxnor.model.nor import Nor
from jaxnor.model.nor_plus import NorPlus
from jaxnor.model.spec import ENCODERS, END, UNKNOWN, ModelSpec, computed_as
from jaxnor.runtime.hardware import default_tuning
from jaxnor.training import buckets, devices, encoder_choice, optimiser, step
from jaxnor.training.resident import Resident

ADAM = optimiser.build(optimiser.OptimiserSpec())
COLOURS = 216  # The colour histogram's bins.


@dataclasses.dataclass(frozen=True)
class Sizes:
    """ExpFashion's, as the paper gives them."""

    picture: int = 224
    batch: int = 64
    vocabulary: int = 92_295
    tops: int = 29_113
    bottoms: int = 20_902
    pairs: int = 200_745
    comments: int = 1_052_821
    queries: int = 2000
    max_words: int = 30

    def spec(self, platform: str | None = None) -> ModelSpec:
        """The paper's model, computed as a platform does by default."""
        computed = computed_as(default_tuning(platform))
        return ModelSpec(self.tops + self.bottoms, self.vocabulary, **computed)


PAPER = Sizes()
TINY = Sizes(32, 8, 300, 300, 200, 240, 1000, 8, 6)


def comment_lengths(rng: np.random.Generator, shape: Any, most: int) -> np.ndarray:
    """At least 4 words, as in ExpFashion, and 7 on average with a long tail."""
    return np.minimum(3 + rng.geometric(0.25, shape), most)


def words(rng: np.random.Generator, shape: Any, vocabulary: int) -> np.ndarray:
    """Word numbers that follow Zipf's law."""
    return (
        (UNKNOWN + (vocabulary - UNKNOWN) ** rng.random(shape)).astype(np.int32).clip(UNKNOWN + 1)
    )


def batch(sizes: Sizes, comments: int, seed: int) -> Batch:
    """One step's positives and negatives, with pictures of noise."""
    rng = np.random.default_rng(seed)
    count = sizes.batch
    is_top = rng.random(count) < 0.5
    tops = rng.integers(sizes.tops, size=(2, count))
    bottoms = sizes.tops + rng.integers(sizes.bottoms, size=(2, count))
    lengths = comment_lengths(rng, (count, comments, 1), sizes.max_words)
    at = np.arange(sizes.max_words + 1)
    text = words(rng, (count, comments, len(at)), sizes.vocabulary) * (at < lengths) + END * (
        at == lengths
    )
    return Batch(
        items=np.stack([tops[0], bottoms[0], np.where(is_top, tops[1], bottoms[1])], 1).astype(
            np.int32
        ),
        negative_is_top=is_top,
        weight=np.ones(count, np.float32),
        negative_weight=np.ones(count, np.float32),
        words=text.astype(np.int32),
        rivals=np.zeros((count, 2, 0), bool),
        inputs={
            "pictures": rng.integers(
                256, size=(count, 3, sizes.picture, sizes.picture, 3), dtype=np.uint8
            )
        },
        lengths=(lengths[..., 0] + 1).astype(np.int32),
    )


def stacked(batches: list[Batch]) -> Batch:
    """Several steps' batches, as the loop sends them."""
    return jax.tree.map(lambda *each: np.stack(each), *batches)


def usual_lengths(sizes: Sizes, comments: int) -> list[np.ndarray]:
    """Comments' lengths in as many batches as training samples. They are not the timed ones."""
    shape = (buckets.SAMPLED_STEPS, sizes.batch, comments)
    return list(comment_lengths(np.random.default_rng(1000), shape, sizes.max_words) + 1)


def usual_buckets(sizes: Sizes, comments: int) -> tuple[buckets.Bucket, ...]:
    """The sizes of step that training on such comments compiles for an accelerator."""
    return buckets.fitted(usual_lengths(sizes, comments), jax.device_count(), sizes.max_words + 1)


def trainer(model: OutfitModel, lengths: list[np.ndarray]) -> devices.Trainer:
    """As training makes it on this hardware, having sampled these lengths."""
    fitted = buckets.fitted(lengths, jax.device_count(), PAPER.max_words + 1)
    return devices.Trainer(model, ADAM, 0, fitted if default_tuning().buckets else ())


def steps_of(model: OutfitModel, params: Any, batches: list[Batch], lengths: list) -> harness.Work:
    """The loop's own compiled step on each batch, sent beforehand."""
    stepper = trainer(model, lengths)
    size = default_tuning().steps_per_dispatch
    groups = [batches[at : at + size] for at in range(0, len(batches), size)]
    sent = [stepper.put(stacked(group), len(group)) for group in groups]
    state = stepper.place(stepper.start(params))

    def work() -> None:
        nonlocal state
        for each in sent:
            state, _ = stepper(state, each, Resident())
        jax.block_until_ready(state)

    return work


@functools.cache
def encoders(sizes: Sizes) -> dict[str, Any]:
    """What training measures of the encoders here, and which it chooses."""
    spec = sizes.spec()
    count = 3 * sizes.batch // jax.device_count()
    if not default_tuning().measures:
        return {"encoder": spec.encoder}
    return encoder_choice.measured(spec, ENCODERS, count, sizes.picture)


def nor(sizes: Sizes) -> Nor:
    """The paper's model, as it trains here."""
    return Nor(dataclasses.replace(sizes.spec(), encoder=encoders(sizes)["encoder"]))


def nor_plus(sizes: Sizes, platform: str | None = None) -> tuple[NorPlus, Callable[[int], Batch]]:
    """The model of `experiments/nor_plus.py`, and its batches of SigLIP-sized features by seed."""
    widths = {"item_width": 64, "match_width": 64, "word_width": 64, "state_width": 256}
    shapes = {"summary": (768,), "colours": (COLOURS,), "regions": (49, 64), "popularity": ()}
    pairs = 2 * sizes.batch

    def features(seed: int) -> Batch:
        rng = np.random.default_rng(seed)
        inputs = {k: rng.random((pairs, 3, *x)).astype(np.float16) for k, x in shapes.items()}
        rivals = np.repeat(~np.eye(pairs, dtype=bool)[:, None], 2, axis=1)
        plain = batch(dataclasses.replace(sizes, batch=pairs, picture=1), 1, seed)
        return plain._replace(inputs=inputs, rivals=rivals)

    spec = dataclasses.replace(sizes.spec(platform), **widths, word_guess=1.0, word_dropout=0.3)
    return NorPlus(spec), features


def weights(sizes: Sizes, spec: ModelSpec | None = None) -> Any:
    """Freshly drawn weights, on the host."""
    return jax.tree.map(
        np.array, step.initial_params(Nor(spec or sizes.spec()), 0, batch(sizes, 1, 0))
    )
