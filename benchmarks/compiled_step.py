"""What the step asks of an H100, from compiling it for one. These are counts, not timings.

VENV=.venv-h100 EXTRAS=h100 scripts/env python benchmarks/compiled_step.py [--json] [--hlo FILE]

No GPU is needed, only JAX's CUDA plugin. Autotuning does need one, so all matrix products are left
to cuBLAS; with --here, a real device may fuse some of them with their neighbours.
"""

import contextlib
import dataclasses
import functools
import os
import sys
from pathlib import Path
from typing import Any
from unittest import mock

import harness

if "--here" not in sys.argv:
    os.environ["JAX_PLATFORMS"] = "cpu"

import default_job
import editor_step
import hlo_counts
import jax
import numpy as np
import workload
from jax.experimental import topologies

from jaxnor.model.beam_search import SearchSpec
from jaxnor.model.editor import blocks
from jaxnor.model.interface import Items
from jaxnor.model.nor import Nor
from jaxnor.model.spec import ENCODERS
from jaxnor.runtime import hardware
from jaxnor.runtime.placement import DEVICES
from jaxnor.scoring import grouping
from jaxnor.scoring.scorer import Scorer
from jaxnor.training import buckets, devices, step
from jaxnor.training.resident import Resident

# The SXM part's data sheet, in the fields of XLA's `GpuTargetConfigProto`.
H100 = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "device_memory_size": 84_978_434_048,
    "memory_bandwidth": 3_352_320_000_000,
    "l2_cache_size": 50 * 2**20,
    "shared_memory_per_core": 228 * 1024,
    "shared_memory_per_block": 48 * 1024,
    "shared_memory_per_block_optin": 227 * 1024,
    "registers_per_core_limit": 2**16,
    "registers_per_block_limit": 2**16,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "cuda_compute_capability": "{major: 9}",
}
UNTUNED = {"xla_gpu_autotune_level": "0", "xla_gpu_enable_triton_gemm": False}
EDITOR_PARTS = {
    "shape": ("garment", "remainder", "decoder", "optimiser", "other"),
    "texture": ("encoder", "generator", "discriminators", "perception", "optimiser", "other"),
}
DEFAULT_JOB_PARTS = {
    "backbone": ("attention", "merging", "mlp", "colours", "other"),
    "text": ("attention", "mlp", "other"),
    "outfits": ("towers", "optimiser", "other"),
    "search": ("other",),
}
PROGRAMS = ("nor", "nor_plus", "ranking", "beam_search", *EDITOR_PARTS, *DEFAULT_JOB_PARTS)
PHOTOS = 8, 16_000  # In the editor's batch, and resident: about the paper's training set.


def described_h100() -> Any:
    """A device that can be compiled for, and not run on."""
    fields = " ".join(f"{name}: {value}" for name, value in H100.items())
    target = f"""gpu_device_info {{ {fields} }} dnn_version_info {{ major: 9 minor: 10 }}
        platform_name: "CUDA" device_description_str: "NVIDIA H100 80GB HBM3" """
    found = topologies.get_topology_desc("h100", "cuda", target_config=target, topology="1x1x1")
    return found.devices[0]


def cudnn_assumed() -> Any:
    """JAX asks this machine's own GPU and cuDNN whether they can do fused attention."""
    module = "jax._src.cudnn.fused_attention_stablehlo"
    return mock.patch(f"{module}.check_cudnn_version", return_value=91000)


def training(model: Any, batch: Any, lengths: list[np.ndarray], most: int) -> tuple:
    """The step in the size that most batches take, its arguments, and that size."""
    fitted = buckets.fitted(lengths, 1, most)
    taken = [buckets.smallest(fitted, each, 1) for each in lengths]
    bucket = max(fitted, key=taken.count)
    trainer = devices.Trainer(model, workload.ADAM, 0, fitted)
    state = jax.eval_shape(
        lambda: trainer.aligned(trainer.start(step.initial_params(model, 0, batch)))
    )
    given = state, workload.stacked([batch]), np.int32(0), Resident()
    share = taken.count(bucket) / len(taken)
    return functools.partial(trainer.step, bucket), given, bucket._asdict() | {"of_batches": share}


def editor_training(name: str, side: int) -> tuple:
    """The step of Fashion++'s VAE or GAN, which takes its photos from those on the device."""
    batch, held = PHOTOS
    module = editor_step.network(name, side, hardware.GPU.dtype)
    shapes = {"labels": (side, side)} | ({"pixels": (side, side, 3)} if name == "texture" else {})
    example = {k: np.zeros((1, *shape), np.uint8) for k, shape in shapes.items()}
    trainer = devices.Trainer(module, editor_step.ADAM, 0)
    state = jax.eval_shape(lambda: trainer.start(blocks.initial_params(module, 0, example)))
    rows = blocks.PhotoBatch(np.zeros((1, batch), np.int32), np.ones((1, batch), np.float32), {})
    photos = {k: jax.ShapeDtypeStruct((held, *shape), np.uint8) for k, shape in shapes.items()}
    given = state, rows, np.int32(0), Resident(photos)
    return functools.partial(trainer.step, None), given, {"pictures": batch, "side": side}


def program(
    name: str, sizes: workload.Sizes, encoder: str, comments: int, tuning: hardware.Tuning
) -> tuple:
    """A function, its arguments, and what to say of its size."""
    if name in DEFAULT_JOB_PARTS:
        return default_job.program(name, tuning, tiny=sizes is workload.TINY)
    if name in EDITOR_PARTS:
        return editor_training(name, 256 if sizes is workload.PAPER else 32)
    model = Nor(dataclasses.replace(sizes.spec("gpu"), encoder=encoder))
    batch = workload.batch(sizes, comments, 0)
    most = sizes.max_words + 1
    if name == "nor":
        return training(model, batch, workload.usual_lengths(sizes, comments), most)
    if name == "nor_plus":
        plus, features = workload.nor_plus(sizes, "gpu")
        doubled = dataclasses.replace(sizes, batch=2 * sizes.batch)
        return training(plus, features(0), workload.usual_lengths(doubled, 1), most)
    params = jax.eval_shape(lambda: step.initial_params(model, 0, batch))
    scorer = Scorer(model, None, SearchSpec(), tuning=hardware.GPU)

    def items(count: int) -> Items:
        regions = jax.ShapeDtypeStruct((count, (sizes.picture // 16) ** 2, 64), "float16")
        return Items(regions, jax.ShapeDtypeStruct((count, 300), "float32"))

    if name == "beam_search":
        pairs = items(hardware.GPU.commented)
        return scorer.compiled["comment"], (params, pairs, pairs), {"pairs": len(pairs.vector)}
    tops = np.arange(sizes.queries).repeat(100)
    bottoms = np.random.default_rng(0).integers(sizes.bottoms, size=len(tops))
    blocks = grouping.grouped(tops, bottoms), grouping.grouped(bottoms, tops)
    given = params, items(sizes.queries), items(sizes.bottoms), *blocks
    return scorer.compiled["grouped"], given, {"pairs": len(tops)}


def traced_for(device: Any, function: Any, given: tuple, donates: bool) -> Any:
    """As `pmap` would trace it for one device."""
    mesh = jax.sharding.Mesh(np.array([device]), (DEVICES,))
    whole = jax.NamedSharding(mesh, jax.P())
    shapes = jax.tree.map(lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=whole), given)
    mapped = jax.shard_map(
        function, mesh=mesh, in_specs=jax.P(), out_specs=jax.P(), check_vma=False
    )
    return jax.jit(mapped, donate_argnums=(0,) * donates).trace(*shapes)


def table(results: dict[str, Any]) -> str:
    """For reading."""
    lines = [f"{'':16}{'kernels':>8}{'GB moved':>10}{'waits for the host':>20}"]
    for part, row in results["parts"].items():
        lines.append(f"{part:16}{row['kernels']:8}{row['bytes'] / 1e9:10.2f}{row['waits']:20}")
    size = ", ".join(f"{name} {value:g}" for name, value in results["size"].items())
    head = f"{results['program']} on {results['device']}: {size}. Counts, not timings."
    return "\n".join([head, *lines, f"Temporaries: {results['temporary_bytes'] / 1e9:.2f} GB"])


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=None)
    flags.add_argument("--hlo", type=Path, metavar="FILE", help="save the optimised module")
    flags.add_argument("--program", choices=PROGRAMS, default="nor", help="default: NOR's step")
    flags.add_argument("--encoder", choices=ENCODERS, default=hardware.GPU.encoder)
    flags.add_argument("--comments", type=int, default=1, help="on each pair, for nor (default: 1)")
    flags.add_argument("--here", action="store_true", help="compile for this machine's device")
    flags.add_argument("--tpu", action="store_true", help="only lower it, for a TPU")
    args = flags.parse_args()
    chosen = workload.TINY if args.tiny else workload.PAPER
    target = jax.devices()[0] if args.here or args.tpu else described_h100()
    tuning = hardware.TPU if args.tpu else hardware.GPU
    if args.here:
        tuning = dataclasses.replace(tuning, attention=hardware.default_tuning().attention)
    function, given, size = program(args.program, chosen, args.encoder, args.comments, tuning)
    trains = args.program in ("nor", "nor_plus", "outfits", *EDITOR_PARTS)
    with contextlib.nullcontext() if args.here else cudnn_assumed():
        traced = traced_for(target, function, given, trains)
        lowered = traced.lower(lowering_platforms=("tpu",)) if args.tpu else traced.lower()
    if args.tpu:
        kernels = lowered.as_text().count("@tpu_custom_call")
        harness.report(
            {"program": args.program, "size": size, "pallas_kernels": kernels}, args.json
        )
        sys.exit()
    executable = lowered.compile({} if args.here else UNTUNED)
    if args.hlo:
        args.hlo.write_text(executable.as_text())
    found = {
        "program": args.program,
        "device": target.device_kind,
        "encoder": None if args.program in EDITOR_PARTS | DEFAULT_JOB_PARTS else args.encoder,
        "size": size,
        "parts": hlo_counts.count(
            executable.as_text(),
            (EDITOR_PARTS | DEFAULT_JOB_PARTS).get(args.program, hlo_counts.PARTS),
        ),
        "temporary_bytes": executable.memory_analysis().temp_size_in_bytes,
    }
    harness.report(found, args.json, table(found))
