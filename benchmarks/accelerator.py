"""Every check and benchmark for a GPU or TPU.

python benchmarks/accelerator.py [--parts checks steps ...] [--json]

`checks` and `steps` need only JAX, Flax and Optax; `epoch` needs jaxnor's own requirements. The
other parts race PyTorch, so they are left out on a TPU and on several devices.
"""

import dataclasses
import functools
import importlib
import time
from typing import Any

import harness
import jax
import numpy as np
import workload

from jaxnor.model.interface import OutfitModel
from jaxnor.model.nor import Nor
from jaxnor.runtime.hardware import default_tuning
from jaxnor.training import step

LEAST_COSINE = 0.99
ALONE, RACES = ("checks", "steps", "epoch"), ("train_step", "ranking", "beam_search")


def bfloat16_cosines(sizes: workload.Sizes) -> dict[str, float]:
    """How closely each part's gradient in bfloat16 follows plain autodiff's in float32."""
    batch, params, found = workload.batch(sizes, 1, 0), workload.weights(sizes), []
    usual = dataclasses.replace(workload.nor(sizes).spec, unroll=False)
    exact = {"dtype": "float32", "encoder": "dense"}
    for changes, precision in ((exact, "highest"), ({"dtype": "bfloat16"}, "default")):
        gradients = functools.partial(step.gradients, Nor(dataclasses.replace(usual, **changes)))
        with jax.default_matmul_precision(precision):
            gradient = jax.jit(gradients)(params, batch, jax.random.key(0))[0]
        parts = {name: jax.tree.leaves(jax.device_get(x)) for name, x in gradient.items()}
        found.append({name: np.concatenate(x, None, dtype=float) for name, x in parts.items()})
    return {
        name: float(x @ found[1][name] / np.linalg.norm(x) / np.linalg.norm(found[1][name]))
        for name, x in found[0].items()
    }


def rate(model: OutfitModel, batches: list, lengths: list, rounds: int) -> dict[str, Any]:
    """Of bare steps, over all devices."""
    params = step.initial_params(model, 0, batches[0])
    work = workload.steps_of(model, params, batches, lengths)
    timed = harness.race({"jaxnor": work}, rounds, units={"jaxnor": len(batches)})
    timed = {name: value["jaxnor"] for name, value in timed.items()}
    return timed | {"pairs_per_second": len(batches[0].items) / timed["seconds"]}


def steps(sizes: workload.Sizes, rounds: int) -> dict[str, Any]:
    """NOR with one comment a pair and with five, and NOR+ at its batch of twice the size."""
    seeds, found = range(2 * default_tuning().steps_per_dispatch), {}
    for name, comments in (("nor", 1), ("nor_five_comments", 5)):
        batches = [workload.batch(sizes, comments, seed) for seed in seeds]
        lengths = workload.usual_lengths(sizes, comments)
        found[name] = rate(workload.nor(sizes), batches, lengths, rounds)
    model, batch = workload.nor_plus(sizes)
    lengths = workload.usual_lengths(dataclasses.replace(sizes, batch=2 * sizes.batch), 1)
    return found | {"nor_plus": rate(model, list(map(batch, seeds)), lengths, rounds)}


def part(name: str, sizes: workload.Sizes, rounds: int) -> dict[str, Any]:
    """Each imports what it needs."""
    if name == "checks":
        return {"encoders": workload.encoders(sizes), "bfloat16_cosines": bfloat16_cosines(sizes)}
    if name == "steps":
        return steps(sizes, rounds)
    run = importlib.import_module(name).run
    if name == "epoch":
        return run(sizes, comments=1, epochs=min(rounds, 2))
    return run(sizes, rounds, five=False) if name == "train_step" else run(sizes, rounds)


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=8)
    flags.add_argument("--parts", nargs="+", choices=ALONE + RACES, help="default: all that apply")
    args, start, results = flags.parse_args(), time.monotonic(), {}
    races = jax.default_backend() != "tpu" and jax.device_count() == 1
    for wanted in args.parts or ALONE + RACES * races:
        harness.note(f"== {wanted}")
        results[wanted] = part(wanted, workload.TINY if args.tiny else workload.PAPER, args.rounds)
    harness.report(results | {"total_seconds": time.monotonic() - start}, args.json)
    cosines = results.get("checks", {}).get("bfloat16_cosines", {})
    if not all(cosine >= LEAST_COSINE for cosine in cosines.values()):
        raise SystemExit(f"A bfloat16 gradient's cosine is below {LEAST_COSINE}.")
