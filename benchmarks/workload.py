"""The paper's sizes, and generated batches of that size."""

import dataclasses
from typing import Any

import harness  # noqa: F401
import jax
import numpy as np

from jaxnor.model.interface import Batch
from jaxnor.model.nor import Nor
from jaxnor.model.spec import END, UNKNOWN, ModelSpec
from jaxnor.training import rooms, step
from jaxnor.training.hardware import default_tuning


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
        computed = default_tuning(platform).of_model()
        return ModelSpec(self.tops + self.bottoms, self.vocabulary, **computed)


PAPER = Sizes()
TINY = Sizes(32, 8, 300, 300, 200, 600, 2000, 8, 12)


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
    rng, count = np.random.default_rng(seed), sizes.batch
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


def usual_rooms(sizes: Sizes, comments: int, devices: int = 1) -> tuple[rooms.Room, ...]:
    """The sizes of step that training on such comments would compile for an accelerator."""
    shape = (rooms.SAMPLED_STEPS, sizes.batch, comments)
    lengths = comment_lengths(np.random.default_rng(0), shape, sizes.max_words) + 1
    return rooms.fitted(list(lengths), devices, sizes.max_words + 1)


def weights(sizes: Sizes, spec: ModelSpec | None = None) -> Any:
    """Freshly drawn weights, on the host."""
    return jax.tree.map(
        np.array, step.initial_params(Nor(spec or sizes.spec()), 0, batch(sizes, 1, 0))
    )
