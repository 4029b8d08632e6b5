"""SigLIP's picture tower against the same in PyTorch, with random weights, on one device.

Both start from bytes in the host's memory, and multiply in half precision on a GPU. PyTorch has
fused attention, and is eager or compiled, whichever is faster. Only jaxnor also counts colours.
"""

import functools
from typing import Any

import default_job
import harness
import jax
import numpy as np
import torch
import workload
from torch.nn import functional

from jaxnor.model.backbone import BackboneSpec
from jaxnor.model.picture_features import PictureFeatures
from jaxnor.runtime.hardware import default_tuning
from jaxnor.runtime.placement import replicated
from jaxnor.runtime.streaming import Streamer


def summaries(spec: BackboneSpec, w: Any, pixels: torch.Tensor) -> torch.Tensor:
    """The summary of `PictureFeatures`, with no token merged."""

    def linear(layer: Any, x: torch.Tensor) -> torch.Tensor:
        return functional.linear(x, layer["kernel"].T, layer["bias"])

    def norm(layer: Any, x: torch.Tensor) -> torch.Tensor:
        return functional.layer_norm(x, (spec.width,), layer["scale"], layer["bias"], 1e-6)

    def attention(layer: Any, queries: torch.Tensor, x: torch.Tensor) -> torch.Tensor:
        heads = [
            linear(layer[role], its).unflatten(-1, (spec.heads, -1)).transpose(1, 2)
            for role, its in (("query", queries), ("key", x), ("value", x))
        ]
        mixed = functional.scaled_dot_product_attention(*heads)
        return linear(layer["out"], mixed.transpose(1, 2).flatten(2))

    def mlp(layer: Any, x: torch.Tensor) -> torch.Tensor:
        hidden = functional.gelu(linear(layer["up"], norm(layer["norm"], x)), approximate="tanh")
        return x + linear(layer["down"], hidden)

    rows, columns = spec.grid
    count = len(pixels)
    x = pixels.to(w["probe"].dtype) / 127.5 - 1
    x = x.reshape(count, rows, spec.patch, columns, spec.patch, 3).transpose(2, 3)
    x = linear(w["patches"], x.reshape(count, rows * columns, -1)) + w["positions"]
    for block in (w[f"block_{depth}"] for depth in range(spec.depth)):
        normed = norm(block["norm"], x)
        x = mlp(block["mlp"], x + attention(block["attention"], normed, normed))
    pooled = attention(w["pool"], w["probe"].expand(count, 1, -1), norm(w["norm"], x))
    return mlp(w["pool_mlp"], pooled)[:, 0]


def run(sizes: workload.Sizes, rounds: int) -> dict[str, Any]:
    """Seconds a picture."""
    harness.require_one_device()
    tuning = default_tuning()
    tiny = sizes is workload.TINY
    spec = default_job.tower(tuning, tiny=tiny)
    each = tuning.backbone_pictures
    device = "cuda" if torch.cuda.is_available() else "cpu"
    params = jax.device_get(default_job.tower_weights(spec))
    pixels = default_job.pictures(spec, each * (16 if device == "cuda" else 2))
    dtype = getattr(torch, spec.dtype)
    theirs = jax.tree.map(lambda x: torch.tensor(x, dtype=dtype, device=device), params)
    held = torch.from_numpy(pixels).pin_memory() if device == "cuda" else torch.from_numpy(pixels)

    def peer(compiled: bool, batch: int) -> harness.Work:
        forward = functools.partial(summaries, spec, theirs)
        forward = torch.compile(forward) if compiled else forward

        @torch.inference_mode()
        def work() -> np.ndarray:
            parts = [forward(x.to(device, non_blocking=True)) for x in held.split(batch)]
            return torch.cat(parts).float().cpu().numpy()

        return work

    ways = [(compiled, each * n) for compiled in (False, True)[: 2 - tiny] for n in (1, 2)]
    way = harness.fastest("PyTorch", {x: functools.partial(peer, *x) for x in ways})
    placed = replicated(params, spec.dtype)
    work = {"torch": peer(*way)}
    for name, kept in (("jaxnor", default_job.kept(spec)), ("all_tokens", ())):
        streamer = Streamer(PictureFeatures(spec, True, kept), placed, each)
        work[name] = functools.partial(streamer, pixels)
    raced = harness.race(work, rounds, units=dict.fromkeys(work, len(pixels)))
    return raced | {
        "lead": harness.lead(raced, "torch"),
        "lead_with_all_tokens": harness.lead(raced, "torch", "all_tokens"),
        "least_cosine": harness.least_cosine(work["all_tokens"]()["summary"], work["torch"]()),
        "torch_compiled_and_batch": way,
    }
