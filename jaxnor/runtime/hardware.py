"""Every choice that depends on the platform."""

import dataclasses

import jax


@dataclasses.dataclass(frozen=True)
class Tuning:
    """The config's `compute` section documents the first six, and overrides them."""

    dtype: str
    encoder: str  # On an accelerator, training starts from this and measures the others.
    picture_batch: int
    token_chunk: int
    steps_per_dispatch: int
    log_every: int

    # `ModelSpec` explains these.
    live_sizes: int = 6
    early_words: int = 0
    winograd_from: int = 0
    unroll: bool = False

    attention: str = "cudnn"  # A backbone's kernel; see `attention_kernels.py`.
    measures: bool = True  # Whether training times the encoders; see `encoder_choice.py`.
    buckets: bool = True  # Whether the host picks a padded size for each step; see `buckets.py`.
    quantised: bool = False  # Whether a server searches a large index by short codes.

    # How many are computed at a time.
    embedded: int = 256
    matched: int = 4096
    commented: int = 512
    grouped: int = 16_384  # Pairs, in ranking grouped by item.
    listed: int | None = 32  # Blocks of pairs, in ranking list by list. None takes them singly.
    backbone_pictures: int = 64  # On each device,
    backbone_texts: int = 256  # and so are these.
    searched: tuple[int, int] = (2048, 32_768)  # Queries on each device, and candidates.
    parsed_pictures: int = 32


CPU = Tuning(
    "float32",
    encoder="sparse",
    picture_batch=1,
    token_chunk=640,
    steps_per_dispatch=1,
    log_every=10,
    live_sizes=24,
    early_words=12,
    winograd_from=128,
    attention="plain",
    measures=False,
    buckets=False,
    quantised=True,
    embedded=64,
    matched=256,
    commented=128,
    grouped=320,
    listed=None,
    backbone_pictures=16,
    backbone_texts=32,
    searched=(256, 4096),
    parsed_pictures=2,
)
# Chosen from counts of the compiled step, not from timings. Unrolled, it has no loop to drive.
GPU = Tuning("bfloat16", "sparse", 0, 4096, steps_per_dispatch=16, log_every=256, unroll=True)
# A TPU is slow at the sparse path's small gathers, and runs loops itself.
TPU = dataclasses.replace(GPU, encoder="dense", unroll=False, attention="pallas")
PLATFORMS = {"cpu": CPU, "gpu": GPU, "tpu": TPU}


def default_tuning(platform: str | None = None) -> Tuning:
    """The settings for a platform; by default, for the devices that JAX found."""
    return PLATFORMS.get(platform or jax.default_backend(), GPU)


def memory_for_inputs() -> int:
    """The bytes of item inputs that may stay on each device: 40% of its memory, or 2 GiB."""
    limit = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    return int(0.4 * limit) if limit else 2 * 2**30
