"""Every check and benchmark for a GPU or TPU.

python benchmarks/accelerator.py [--parts checks steps ...] [--json]

It runs the parts that this machine can: `epoch` needs jaxnor's own requirements, and the others
only JAX, Flax and Optax. The races need PyTorch too, and run in a process that sees one device.
"""

import dataclasses
import functools
import importlib.util
import json
import os
import subprocess
import sys
import time
from typing import Any

import default_job
import harness
import jax
import numpy as np
import workload

from jaxnor.model.interface import OutfitModel
from jaxnor.model.nor import Nor
from jaxnor.runtime.hardware import default_tuning
from jaxnor.training import step

LEAST_COSINE = 0.99
DEFAULT_JOB = {
    "backbone": default_job.backbone,
    "set_step": default_job.set_step,
    "search": default_job.search,
}
ALONE = ("checks", "steps", *DEFAULT_JOB, "epoch")
RACES = ("torch_backbone", "train_step", "ranking", "beam_search")
NEEDS = {"epoch": "grain"} | dict.fromkeys(RACES, "torch")


def bfloat16_cosines(sizes: workload.Sizes) -> dict[str, float]:
    """How closely each part's gradient in bfloat16 follows plain autodiff's in float32."""
    batch = workload.batch(sizes, 1, 0)
    params = workload.weights(sizes)
    found = []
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
    seeds = range(2 * default_tuning().steps_per_dispatch)
    found = {}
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
    if name in DEFAULT_JOB:
        return DEFAULT_JOB[name](rounds, tiny=sizes is workload.TINY)
    run = importlib.import_module(name).run
    if name == "epoch":
        return run(sizes, comments=1, epochs=min(rounds, 2))
    return run(sizes, rounds, five=False) if name == "train_step" else run(sizes, rounds)


def on_one_device(parts: list[str], rounds: int, tiny: bool) -> dict[str, Any]:
    """Runs parts in a process that sees only the first of this one's devices."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0]
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": first, "JAX_NUM_CPU_DEVICES": "1"}
    command = [sys.executable, __file__, "--json", f"--rounds={rounds}", *["--tiny"] * tiny]
    printed = subprocess.check_output([*command, "--parts", *parts], env=environment)
    return {name: found for name, found in json.loads(printed).items() if name in parts}


def possible() -> list[str]:
    """The parts whose libraries are installed. PyTorch cannot race on a TPU."""
    parts = ALONE + RACES * (jax.default_backend() != "tpu")
    if lacking := [x for x in parts if x in NEEDS and not importlib.util.find_spec(NEEDS[x])]:
        harness.note("Left out: " + ", ".join(f"{x} (needs {NEEDS[x]})" for x in lacking))
    return [name for name in parts if name not in lacking]


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=8)
    flags.add_argument("--parts", nargs="+", choices=ALONE + RACES, help="default: all that apply")
    args = flags.parse_args()
    start = time.monotonic()
    results = {}
    parts = args.parts or possible()
    if jax.device_count() > 1 and (races := [name for name in parts if name in RACES]):
        results = on_one_device(races, args.rounds, args.tiny)
    for wanted in [name for name in parts if name not in results]:
        harness.note(f"== {wanted}")
        results[wanted] = part(wanted, workload.TINY if args.tiny else workload.PAPER, args.rounds)
    harness.report(results | {"total_seconds": time.monotonic() - start}, args.json)
    cosines = results.get("checks", {}).get("bfloat16_cosines", {})
    if not all(cosine >= LEAST_COSINE for cosine in cosines.values()):
        raise SystemExit(f"A bfloat16 gradient's cosine is below {LEAST_COSINE}.")
