"""From picture files to features on a CPU, against PyTorch and OpenVINO with the published model.

python benchmarks/features.py [--pictures DIR] [--count 64] [--json]

jaxnor starts each round with an empty cache, and also hashes, makes thumbnails, finds the garment's
colours and stores it all. The peers only decode, in threads, and compute the summary. Each peer's
batch size, and OpenVINO's mode, are the fastest of a few.
"""

import concurrent.futures
import dataclasses
import functools
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import harness

if "openvino" not in sys.modules:  # Its telemetry would report this run.
    sys.modules["openvino_telemetry"] = None

import generated_shop
import numpy as np
import openvino
import torch
import transformers
from PIL import Image

from jaxnor.data_pipeline.files import scanning
from jaxnor.data_pipeline.files.folders import default_cache
from jaxnor.jobs.tagging import BACKBONE
from jaxnor.pretrained import reading, weights
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.runtime import allocator

Forward = Callable[[Sequence[np.ndarray]], np.ndarray]  # From batches of scaled pixels.


class Pooled(torch.nn.Module):
    """The reference model's summary alone."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = transformers.SiglipVisionModel.from_pretrained(folder).eval()

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.model(pixels).pooler_output


def with_torch(model: Pooled) -> Forward:
    """Eager, with fused attention."""

    @torch.inference_mode()
    def forward(batches: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([model(torch.from_numpy(batch)).numpy() for batch in batches])

    return forward


def with_openvino(model: Pooled, size: int, batch: int, mode: str) -> Forward:
    """In the precision that it picks for this processor, with as many requests as it asks for."""
    example = torch.zeros(batch, 3, size, size)
    converted = openvino.convert_model(model, example_input=example, input=[*example.shape])
    queue = openvino.AsyncInferQueue(
        openvino.compile_model(converted, "CPU", {"PERFORMANCE_HINT": mode})
    )

    def forward(batches: Sequence[np.ndarray]) -> np.ndarray:
        found = {}

        def keep(request: Any, at: int) -> None:
            found[at] = request.get_output_tensor(0).data.copy()

        queue.set_callback(keep)
        for at, pixels in enumerate(batches):
            queue.start_async(pixels, at)
        queue.wait_all()
        return np.concatenate([found[at] for at in sorted(found)])

    return forward


def peer(forward: Forward, paths: Sequence[Path], size: int, batch: int) -> np.ndarray:
    """Decodes as jaxnor does, at a reduced size where it can."""

    def scaled(path: Path) -> np.ndarray:
        with Image.open(path) as picture:
            picture.draft(None, (size, size))
            resized = picture.convert("RGB").resize((size, size), Image.Resampling.BICUBIC)
        return np.asarray(resized, np.float32).transpose(2, 0, 1) / 127.5 - 1

    with concurrent.futures.ThreadPoolExecutor() as pool:
        pixels = list(pool.map(scaled, paths))
    return forward([np.stack(pixels[at : at + batch]) for at in range(0, len(pixels), batch)])


def ours(backbone: BackboneFeatures, paths: Sequence[Path]) -> np.ndarray:
    """The job's own pass."""
    with tempfile.TemporaryDirectory() as cache:
        fresh = dataclasses.replace(backbone, cache_dir=Path(cache))
        fresh.params = backbone.params
        hashes = reading.read(fresh, paths).hashes
        return fresh.cache.get([hashes[number] for number in range(len(paths))])["summary"]


def run(name: str, paths: Sequence[Path], rounds: int) -> dict[str, Any]:
    """Seconds a picture."""
    folder = weights.locate(name, default_cache())
    size = weights.own_size(folder)
    model = Pooled(folder)
    merging = BackboneFeatures.named(
        name, size, "float32", 0, default_cache(), summary_only=True, merges=True
    )
    work = {
        "jaxnor": functools.partial(ours, merging, paths),
        "all_tokens": functools.partial(ours, merging.plain, paths),
    }

    def built(some: Sequence[Path], batch: int, mode: str = "") -> harness.Work:
        forward = with_openvino(model, size, batch, mode) if mode else with_torch(model)
        return functools.partial(peer, forward, some, size, batch)

    ways: dict[str, list[tuple]] = {
        "torch": [(4,), (8,), (16,)],
        "openvino": [(1, "THROUGHPUT"), (4, "THROUGHPUT"), (8, "LATENCY")],
    }
    tuned = {}
    for library, its in ways.items():
        options = {way: functools.partial(built, paths[:16], *way) for way in its}
        tuned[library] = harness.fastest(library, options, trials=2)
        work[library] = built(paths, *tuned[library])
    found: dict[str, np.ndarray] = {}
    keeping = {key: lambda key=key: found.update({key: work[key]()}) for key in work}
    raced = harness.race(keeping, rounds, units=dict.fromkeys(work, len(paths)))
    best = min(ways, key=raced["seconds"].__getitem__)
    return raced | {
        "tuned": tuned,
        "faster_peer": best,
        "lead": harness.lead(raced, best),
        "lead_with_all_tokens": harness.lead(raced, best, "all_tokens"),
        "least_cosine": {k: harness.least_cosine(x, found["all_tokens"]) for k, x in found.items()},
    }


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=3)
    flags.add_argument("--pictures", type=Path, metavar="DIR", help="default: generated ones")
    flags.add_argument("--count", type=int, default=64, help="a multiple of 16 (default: 64)")
    flags.add_argument("--backbone", default=BACKBONE, help="a SigLIP's name or folder")
    args = flags.parse_args()
    allocator.keep_freed_memory()
    count = 16 if args.tiny else args.count
    with tempfile.TemporaryDirectory() as scratch:
        if not args.pictures:
            generated_shop.write(Path(scratch), count)
        every = scanning.pictures_in(args.pictures or Path(scratch))
        chosen = every[:: len(every) // count][:count]
        harness.report(run(args.backbone, chosen, args.rounds), args.json)
