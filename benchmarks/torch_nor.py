"""NOR in PyTorch, tuned as its users would: the peer in every benchmark.

It takes jaxnor's weights. Each picture is encoded once, in channels-last micro-batches, and pooled
before the second ReLU and the concatenation. The GRU drops comments as they end, and the output
layer sees real words only. Adam is fused. Each part can go through `torch.compile`.
"""

import contextlib
from typing import Any

import numpy as np
import torch
from flax import traverse_util
from torch import Tensor
from torch.nn import functional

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


def encode(w: Weights, pictures: Tensor) -> Tensor:
    """Eq. 1 and 2."""
    x = pictures.permute(0, 3, 1, 2) / 127.5 - 1
    first = functional.conv2d(x, w["first"], w["first_bias"], padding=1).relu_()
    second = functional.conv2d(first, w["second"], w["second_bias"], padding=1)
    pooled = [functional.max_pool2d(first, 16), functional.max_pool2d(second, 16).relu()]
    return torch.cat(pooled, 1).flatten(2).transpose(1, 2)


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

    of_top, of_bottom, width = visual(top, bottom), visual(bottom, top), w["w_p"].shape[1]
    hidden = of_top @ w["w_s"][:width] + of_bottom @ w["u_s"][:width] + top[3] + bottom[3]
    return hidden.relu() @ (w["w_r"][:, 1] - w["w_r"][:, 0]), of_top, of_bottom


def attend(w: Weights, regions: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 16 for [pair, comment, state]: the context and the attention."""
    attention = ((state @ w["w_g"]) @ regions.transpose(1, 2)).softmax(-1)
    return attention @ regions, attention


def advance(w: Weights, regions: Tensor, state: Tensor, context: Tensor, gates: Tensor) -> tuple:
    """Eq. 14 and 16: the state, the context and the attention."""
    outer, inner = (
        (gates + context @ w["from_context"]).chunk(3, -1),
        (state @ w["from_state"]).chunk(3, -1),
    )
    reset, update = (outer[0] + inner[0]).sigmoid(), (outer[1] + inner[1]).sigmoid()
    state = update * state + (1 - update) * (outer[2] + reset * inner[2]).tanh()
    return state, *attend(w, regions, state)


def start(w: Weights, regions: Tensor, latents: Tensor) -> tuple[Tensor, ...]:
    """From [pair, 2, ...]: the scores, the 2L regions, and the first state and context."""
    sides = [prepare(w, regions[:, n], latents[:, n], n == 0) for n in (0, 1)]
    scores, top, bottom = match(w, *sides)
    state = (torch.cat([top, latents[:, 0], bottom, latents[:, 1]], 1) @ w["initial"]).tanh()
    both, state = regions[:, :2].flatten(1, 2).float(), state[:, None].float()
    return scores, both, state, attend(w, both, state)[0]


def _matching(w: Weights, regions: Tensor, latents: Tensor, is_top: Tensor) -> tuple[Tensor, ...]:
    positive, *decoder = start(w, regions, latents)
    rows, slots = torch.arange(len(is_top), device=DEVICE), (2 * is_top, 2 - is_top.long())
    wrong = [prepare(w, regions[rows, at], latents[rows, at], n == 0) for n, at in enumerate(slots)]
    losses = functional.softplus(-positive.float()) + functional.softplus(
        match(w, *wrong)[0].float()
    )
    return losses.sum(), *decoder


def _word_loss(hidden: Tensor, kernel: Tensor, targets: Tensor) -> Tensor:
    return functional.cross_entropy(hidden @ kernel, targets, reduction="sum")


def _regularise(weights: list[Tensor], gradients: list[Tensor]) -> None:
    for weight, gradient in zip(weights, gradients, strict=True):
        gradient.add_(weight, alpha=2e-4).clamp_(-5, 5)


def packed(batch: Any) -> dict[str, Any]:
    """A data loader's work, outside the timing: pairs sorted by length, and real words listed."""
    words = np.asarray(batch.words)
    order = np.argsort(-(words != PAD).sum(-1).max(-1), stable=True)
    words = words[order]
    previous = np.concatenate([np.full_like(words[..., :1], START), words[..., :-1]], -1)
    live = [int(n) for n in (words != PAD).any(1).sum(0) if n]
    targets = np.concatenate([words[:n, :, at].ravel() for at, n in enumerate(live)])
    arrays = {
        "items": batch.items[order].astype(np.int64),
        "is_top": batch.negative_is_top[order],
        "pictures": batch.inputs["pictures"][order].reshape(
            -1, *batch.inputs["pictures"].shape[2:]
        ),
        "previous": np.concatenate([previous[:n, :, at] for at, n in enumerate(live)]).astype(
            np.int64
        ),
        "real": np.flatnonzero(targets),
        "targets": targets[targets != PAD].astype(np.int64),
    }
    return {name: torch.tensor(x, device=DEVICE) for name, x in arrays.items()} | {"live": live}


class Trainer:
    """`encoder` is (micro-batch size, whether compiled); `compiled` covers everything after it."""

    def __init__(
        self, weights: Weights, dtype: str, encoder: tuple[int, bool], compiled: bool
    ) -> None:
        self.weights, self._dtype, self._micro = weights, dtype, encoder[0]
        self._encode = torch.compile(encode, dynamic=False) if encoder[1] else encode
        parts = (_matching, advance, _word_loss, _regularise)
        self._matching, self._advance, self._word_loss, self._regularise = (
            torch.compile(part) if compiled else part for part in parts
        )
        self._adam = torch.optim.Adam(weights.values(), 1e-3, fused=True)

    def regions(self, pictures: Tensor) -> Tensor:
        """The encoder, a micro-batch at a time."""
        with precision(self._dtype):
            return torch.cat([self._encode(self.weights, x) for x in pictures.split(self._micro)])

    def loss(self, batch: dict[str, Any]) -> Tensor:
        """Eq. 18 and 19."""
        w, live = self.weights, batch["live"]
        regions = self.regions(batch["pictures"]).unflatten(0, (-1, 3))
        with precision(self._dtype):
            latents = functional.embedding(batch["items"], w["table"])
            matching, both, state, context = self._matching(w, regions, latents, batch["is_top"])
            gates = (
                functional.embedding(batch["previous"], w["embedding"]) @ w["from_word"] + w["bias"]
            )
            state, context = (x.repeat(1, gates.shape[1], 1) for x in (state, context))
            outputs = []
            for rows, word in zip(live, gates.split(live), strict=True):
                both = both[:rows]
                state, context, _ = self._advance(w, both, state[:rows], context[:rows], word)
                outputs.append(torch.cat([state, context], -1))
            hidden = torch.cat(outputs).flatten(0, 1)[batch["real"]]
            return matching + self._word_loss(hidden, w["output"], batch["targets"])

    def step(self, batch: dict[str, Any]) -> None:
        """One update: gradients, L2, clipping and Adam."""
        self._adam.zero_grad()
        self.loss(batch).backward()
        with torch.no_grad():
            self._regularise(list(self.weights.values()), [w.grad for w in self.weights.values()])
        self._adam.step()
