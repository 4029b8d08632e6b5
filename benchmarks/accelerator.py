"""Every check and benchmark for a GPU or TPU. Needs only JAX, Flax, Optax and PyTorch.

python benchmarks/accelerator.py [--json]
"""

import dataclasses
import functools
import time
from typing import Any

import beam_search
import harness
import jax
import numpy as np
import ranking
import train_step
import workload

from jaxnor.model.nor import Nor
from jaxnor.training import step
from jaxnor.training.hardware import default_tuning

LEAST_COSINE = 0.99


def bfloat16_cosines(sizes: workload.Sizes, params: Any) -> dict[str, float]:
    """How closely each part's gradient in bfloat16 follows the one in float32."""
    batch, found = workload.batch(sizes, 1, 0), []
    for dtype, precision in (("float32", "highest"), ("bfloat16", "default")):
        model = Nor(dataclasses.replace(sizes.spec(), dtype=dtype))
        with jax.default_matmul_precision(precision):
            gradient = jax.jit(functools.partial(step.gradients, model))(
                params, batch, jax.random.key(0)
            )[0]
        found.append(
            {
                k: np.concatenate([np.ravel(x) for x in jax.tree.leaves(v)])
                for k, v in gradient.items()
            }
        )
    exact, rough = found
    return {
        k: float(x @ rough[k] / np.linalg.norm(x) / np.linalg.norm(rough[k]))
        for k, x in exact.items()
    }


def encoder_settings(sizes: workload.Sizes, params: Any) -> dict[str, float]:
    """Seconds a step under each way of computing the encoder, for choosing `compute.*`."""
    steps = default_tuning().steps_per_dispatch
    batches = [workload.batch(sizes, 1, seed) for seed in range(steps)]
    settings: dict[str, dict[str, Any]] = {"default": {}, "picture_batch=8": {"picture_batch": 8}}
    if jax.default_backend() != "cpu" or sizes is workload.TINY:
        settings["sparse_gradient=false"] = {"sparse_gradient": False}
    works = {
        k: train_step.jaxnor_work(Nor(dataclasses.replace(sizes.spec(), **x)), params, batches)
        for k, x in settings.items()
    }
    return harness.race(works, 3, units=dict.fromkeys(works, steps))["seconds"]


if __name__ == "__main__":
    args, start = harness.parser(__doc__, rounds=5).parse_args(), time.monotonic()
    chosen = workload.TINY if args.tiny else workload.PAPER
    weights = workload.weights(chosen)
    results = {
        "bfloat16_cosines": bfloat16_cosines(chosen, weights),
        "encoder_settings": encoder_settings(chosen, weights),
        "train_step": train_step.run(chosen, args.rounds, five=False),
        "ranking": ranking.run(chosen, args.rounds),
        "beam_search": beam_search.run(chosen, args.rounds),
    }
    harness.report(results | {"total_seconds": time.monotonic() - start}, args.json)
    if min(results["bfloat16_cosines"].values()) < LEAST_COSINE:
        raise SystemExit(f"A bfloat16 gradient's cosine is below {LEAST_COSINE}.")
