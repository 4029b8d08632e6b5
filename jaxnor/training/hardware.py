"""The settings that differ between a CPU and an accelerator."""

import dataclasses

import jax

from jaxnor.model.spec import ModelSpec


@dataclasses.dataclass(frozen=True)
class Tuning:
    """The config's `compute` section documents these, and overrides them."""

    dtype: str
    picture_batch: int
    token_chunk: int
    steps_per_dispatch: int
    log_every: int
    word_chunk: int = 0  # This and the rest are not settings.
    early_words: int = 0
    winograd_from: int = 0

    def of_model(self) -> dict:
        """The fields that `ModelSpec` has too."""
        shared = {field.name for field in dataclasses.fields(ModelSpec)}
        return {name: value for name, value in vars(self).items() if name in shared}


# On a CPU several steps a dispatch gain nothing, and put any dense convolution's gradient inside a
# compiled loop, where XLA runs it some 30 times slower.
CPU = Tuning(
    "float32",
    picture_batch=1,
    token_chunk=640,
    steps_per_dispatch=1,
    log_every=10,
    word_chunk=4096,
    early_words=12,
    winograd_from=128,
)
ACCELERATOR = Tuning("bfloat16", 0, token_chunk=2048, steps_per_dispatch=16, log_every=256)


def default_tuning() -> Tuning:
    """The settings for the devices that JAX found."""
    return CPU if jax.default_backend() == "cpu" else ACCELERATOR
