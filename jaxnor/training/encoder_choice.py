"""Which way of computing NOR's encoder is fastest on this device, among those that are right."""

import dataclasses
import functools
import logging
import time
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxnor.model import encoder
from jaxnor.model.encoder import Kernels
from jaxnor.model.spec import ModelSpec

CHECKED_PICTURES = 8
# bfloat16 moves some maxima, which costs a gradient a few per cent. 0.14 is a cosine of 0.99.
TOLERANCE = {"float32": 0.05, "bfloat16": 0.14}
SECONDS = 1.0  # For which each way is timed.
LEAD = 1.05  # Another way must be this much faster than the platform's own.

log = logging.getLogger("jaxnor")


@functools.partial(jax.jit, static_argnums=0)
def _there_and_back(spec: ModelSpec, kernels: Kernels, pictures: Any, cotangent: Any) -> Any:
    regions, pull_back = jax.vjp(lambda k: encoder.regions(spec, k, pictures), kernels)
    return regions, pull_back(cotangent)


def _example(spec: ModelSpec, count: int, size: int) -> tuple[Kernels, Any, Any]:
    """Patches of colour under noise, beside a flat backdrop where all positions tie."""
    rng = np.random.default_rng(0)
    channels = spec.channels
    side = size // spec.pool
    shapes = (3, 3, 3, channels), (channels,), (3, 3, channels, channels), (channels,)
    kernels = Kernels._make(rng.normal(0, 0.1, shape).astype(np.float32) for shape in shapes)
    colours = rng.integers(192, size=(count, side, side, 3), dtype=np.uint8)
    pictures = colours.repeat(spec.pool, 1).repeat(spec.pool, 2)
    pictures += rng.integers(64, size=pictures.shape, dtype=np.uint8)
    pictures[:, :, : size // 4] = 255
    return jax.device_put((kernels, pictures, rng.random((count, side**2, 2 * channels), "f")))


def _error(spec: ModelSpec, size: int) -> float:
    """The largest relative error of the regions or a gradient, against plain float32."""
    given = _example(spec, CHECKED_PICTURES, size)
    with jax.default_matmul_precision("highest"):
        exact = _there_and_back(dataclasses.replace(spec, encoder="dense", dtype="float32"), *given)
    found, exact = map(jax.tree.leaves, jax.device_get((_there_and_back(spec, *given), exact)))
    norm = np.linalg.norm
    return float(np.max([norm(x - y) / norm(y) for x, y in zip(found, exact, strict=True)]))


def _seconds(spec: ModelSpec, given: tuple) -> float:
    jax.block_until_ready(_there_and_back(spec, *given))
    start = time.perf_counter()
    times = list[float]()
    while len(times) < 2 or time.perf_counter() < start + SECONDS:
        before = time.perf_counter()
        jax.block_until_ready(_there_and_back(spec, *given))
        times.append(time.perf_counter() - before)
    return float(np.median(times))


def measured(spec: ModelSpec, ways: Sequence[str], count: int, size: int) -> dict[str, Any]:
    """Checks and times each way on `count` pictures. "encoder" is the winner.

    `spec.encoder` wins a near tie. A way that cannot be compiled or run is passed over.
    """
    errors = {}
    seconds = {}
    given = _example(spec, count, size)
    for way in ways:
        trial = dataclasses.replace(spec, encoder=way)
        try:
            error = _error(trial, size)
            errors[way] = error if np.isfinite(error) else None
            if error <= TOLERANCE[spec.dtype]:
                seconds[way] = _seconds(trial, given)
            else:
                log.warning("The %s encoder is off by %.1f%% here.", way, 100 * error)
        except Exception as problem:  # No memory for it, say. XLA's errors have no narrower type.
            log.warning("The %s encoder does not run here: %s", way, str(problem)[:200])
    best = min(seconds, key=lambda x: seconds[x] / (LEAD if x == spec.encoder else 1), default=None)
    return {"encoder": best, "seconds": seconds, "errors": errors}
