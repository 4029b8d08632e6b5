"""NOR's equations in PyTorch, on jaxnor's weights: the peer in every benchmark."""

import contextlib
from typing import Any

import numpy as np
import torch
from flax import traverse_util
from torch import Tensor

PAD, START, END, UNKNOWN = range(4)
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"

torch.set_flush_denormal(True)  # As XLA does. Denormal softmax tails would slow a CPU severalfold.
torch.backends.cudnn.benchmark = True
torch._dynamo.config.cache_size_limit = 64

Weights = dict[str, Tensor]


def weights_from(params: Any) -> Weights:
    """jaxnor's parameters by their last name. Only the convolutions change layout."""
    weights = {}
    for path, array in traverse_util.flatten_dict(params).items():
        tensor = torch.tensor(array, device=DEVICE)
        if tensor.ndim == 4:
            tensor = tensor.permute(3, 2, 0, 1).contiguous(memory_format=torch.channels_last)
        weights[path[-1]] = tensor.requires_grad_()
    return weights


def gradients_of(weights: Weights) -> dict[str, np.ndarray]:
    """The gradients in jaxnor's layouts."""
    return {
        k: (w.grad.permute(2, 3, 1, 0) if w.ndim == 4 else w.grad).cpu().numpy()
        for k, w in weights.items()
    }


def precision(dtype: str) -> Any:
    """Autocast, where jaxnor computes in bfloat16."""
    return (
        torch.autocast(DEVICE, torch.bfloat16) if dtype == "bfloat16" else contextlib.nullcontext()
    )


def finish() -> None:
    """Waits for queued work."""
    if DEVICE == "cuda":
        torch.cuda.synchronize()


def prepare(w: Weights, regions: Tensor, latent: Tensor, is_top: bool) -> tuple[Tensor, ...]:
    """An item's own terms of eq. 4 and 11."""
    regions = regions.float()
    shared = latent @ w["w_s" if is_top else "u_s"][latent.shape[-1] :]
    return regions, regions @ w["w_a"], regions.mean(-2) @ w["u_a"], shared


def match(w: Weights, top: tuple, bottom: tuple) -> tuple[Tensor, Tensor, Tensor]:
    """Eq. 4 to 12: scores and both visual vectors. Either side may broadcast."""

    def visual(item: tuple, partner: tuple) -> Tensor:
        energy = (torch.tanh(item[1] + partner[2].unsqueeze(-2)) @ w["v_a"]).squeeze(-1)
        attended = torch.einsum("...r,...rf->...f", energy.softmax(-1), item[0])
        return (attended @ w["w_p"]).relu()

    of_top = visual(top, bottom)
    of_bottom = visual(bottom, top)
    width = w["w_p"].shape[1]
    hidden = of_top @ w["w_s"][:width] + of_bottom @ w["u_s"][:width] + top[3] + bottom[3]
    return hidden.relu() @ (w["w_r"][:, 1] - w["w_r"][:, 0]), of_top, of_bottom


def attend(w: Weights, regions: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 16 for [pair, comment, state]: the context and the attention."""
    attention = ((state @ w["w_g"]) @ regions.transpose(1, 2)).softmax(-1)
    return attention @ regions, attention


def advance(w: Weights, regions: Tensor, state: Tensor, context: Tensor, gates: Tensor) -> tuple:
    """Eq. 14 and 16: the state, the context and the attention."""
    outer = (gates + context @ w["from_context"]).chunk(3, -1)
    inner = (state @ w["from_state"]).chunk(3, -1)
    reset = (outer[0] + inner[0]).sigmoid()
    update = (outer[1] + inner[1]).sigmoid()
    state = update * state + (1 - update) * (outer[2] + reset * inner[2]).tanh()
    return state, *attend(w, regions, state)


def start(w: Weights, regions: Tensor, latents: Tensor) -> tuple[Tensor, ...]:
    """From [pair, 2, ...]: the scores, the 2L regions, and the first state and context."""
    sides = [prepare(w, regions[:, n], latents[:, n], n == 0) for n in (0, 1)]
    scores, top, bottom = match(w, *sides)
    state = (torch.cat([top, latents[:, 0], bottom, latents[:, 1]], 1) @ w["initial"]).tanh()
    both = regions[:, :2].flatten(1, 2).float()
    state = state[:, None].float()
    return scores, both, state, attend(w, both, state)[0]
