"""A training step of Fashion++'s full-size networks: pictures a second, and memory.

python benchmarks/editor_step.py [--batch 8] [--json]

It needs only JAX, Flax and Optax. Weights and pictures are random, and the perceptual loss runs
on a backbone of DINOv2-small's sizes. Each network runs in a process of its own.
"""

import concurrent.futures
import multiprocessing
import resource
from typing import Any

import harness
import jax
import numpy as np
import optax

from jaxnor.model.backbone import BackboneSpec, Trunk
from jaxnor.model.editor import blocks
from jaxnor.model.editor.blocks import PhotoBatch
from jaxnor.model.editor.shape import ShapeVae
from jaxnor.model.editor.texture import TextureGan, perception
from jaxnor.model.interface import take
from jaxnor.runtime.hardware import default_tuning
from jaxnor.training import devices, resident

LABELS = 18
ADAM = optax.adam(2e-4, 0.5)


def network(name: str, side: int, dtype: str) -> Any:
    """With the supplement's widths and depths, or shallow at a toy size."""
    sizes: dict[str, Any] = {"dtype": dtype}
    if side != 256:
        sizes |= {"halvings": 1, "residuals": 0}
    if name == "shape":
        return ShapeVae(LABELS, (side, side), **sizes)
    seen = side // 16 * 14
    backbone = BackboneSpec("dinov2", 384, 5 if side == 256 else 1, 6, 1536, 14, seen, dtype)
    weights = jax.jit(Trunk(backbone).init)(jax.random.key(0), np.zeros((1, seen, seen, 3)))
    return TextureGan(LABELS, perception(backbone, weights["params"]), **sizes)


def measure(name: str, side: int, batch: int, rounds: int) -> dict[str, Any]:
    """The step that training runs, with its Adam update, over all devices."""
    rng = np.random.default_rng(0)
    module = network(name, side, default_tuning().dtype)
    steps = default_tuning().steps_per_dispatch
    regions = rng.integers(LABELS, size=(batch, 8, 8), dtype=np.uint8)
    inputs = {
        "labels": regions.repeat(side // 8, 1).repeat(side // 8, 2),
        "pixels": rng.integers(256, size=(batch, side, side, 3), dtype=np.uint8),
    }
    params = blocks.initial_params(module, 0, jax.tree.map(lambda x: x[:1], inputs))
    count = sum(x.size for x in jax.tree.leaves(params))
    trainer = devices.Trainer(module, ADAM, 0)
    rows = np.tile(np.arange(batch, dtype=np.int32), (steps, 1))
    sent = trainer.put(PhotoBatch(rows, np.ones(rows.shape, np.float32), {}), steps)
    held = resident.load(lambda at: take(inputs, at), batch, 1)
    state = trainer.place(trainer.start(params))
    del params

    def work() -> None:
        nonlocal state
        state, losses = trainer(state, sent, held)
        if not np.isfinite(list(jax.device_get(losses).values())).all():
            raise SystemExit(f"A loss of the {name} network is not finite.")
        jax.block_until_ready(state)

    timed = harness.race({name: work}, rounds, units={name: steps})
    host = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    memory = jax.local_devices()[0].memory_stats() or {}
    return {
        "parameters": count,
        "pictures_per_second": batch / timed["seconds"][name],
        **{key: timed[key][name] for key in ("seconds", "spread", "first_call_seconds")},
        "peak_gb": memory.get("peak_bytes_in_use", host) / 1e9,
    }


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=3)
    flags.add_argument("--batch", type=int, default=8, help="pictures in a step (default: 8)")
    args = flags.parse_args()
    side = 32 if args.tiny else 256
    spawn = multiprocessing.get_context("spawn")
    found = {}
    for stage in ("shape", "texture"):
        with concurrent.futures.ProcessPoolExecutor(1, spawn) as pool:
            found[stage] = pool.submit(measure, stage, side, args.batch, args.rounds).result()
    harness.report({"batch": args.batch} | found, args.json)
