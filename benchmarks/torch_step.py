"""NOR's training step in PyTorch, tuned as a good engineer would.

Each picture is encoded once. The output layer sees real words only, a chunk at a time, and takes
its gradient while a chunk's logits are at hand. On a CPU the GRU drops comments as they end. On a
GPU the vocabulary is aligned and the whole step is a CUDA graph, in the same few sizes as jaxnor's.
Every part can go through `torch.compile`, which makes the update one pass over the state.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
import torch_nor
from torch import Tensor
from torch.nn import functional
from torch_nor import DEVICE, PAD, START, Weights

ALIGNMENT = 128 if DEVICE == "cuda" else 1
RECURRENT = ("from_state", "from_context", "w_g")


def packed(batch: Any, bucket: tuple[int, int] | None = None) -> dict[str, Any]:
    """A data loader's work, outside the timing: pairs sorted by length, and real words listed.

    With a bucket, (words, tokens), all shapes are fixed by it.
    """
    words = np.asarray(batch.words)
    order = np.argsort(-(words != PAD).sum(-1).max(-1), stable=True)
    words = words[order].astype(np.int64)
    pictures = batch.inputs["pictures"][order]
    previous = np.concatenate([np.full_like(words[..., :1], START), words[..., :-1]], -1)
    live = (
        [len(words)] * bucket[0] if bucket else [int(n) for n in (words != PAD).any(1).sum(0) if n]
    )
    targets = np.concatenate([words[:n, :, at].ravel() for at, n in enumerate(live)])
    real = np.flatnonzero(targets)
    filling = (0, bucket[1] - len(real) if bucket else 0)
    arrays = {
        "items": batch.items[order].astype(np.int64),
        "is_top": batch.negative_is_top[order],
        "pictures": pictures.reshape(-1, *pictures.shape[2:]),
        "previous": np.concatenate([previous[:n, :, at] for at, n in enumerate(live)]),
        "real": np.pad(real, filling),
        "targets": np.pad(targets[real], filling),
    }
    return {name: torch.tensor(x, device=DEVICE) for name, x in arrays.items()} | {"live": live}


def _matching(w: Weights, regions: Tensor, latents: Tensor, is_top: Tensor) -> tuple[Tensor, ...]:
    positive, *decoder = torch_nor.start(w, regions, latents)
    wrong = []
    for role, replaced in enumerate((is_top, ~is_top)):
        pictured = torch.where(replaced[:, None, None], regions[:, 2], regions[:, role])
        latent = torch.where(replaced[:, None], latents[:, 2], latents[:, role])
        wrong.append(torch_nor.prepare(w, pictured, latent, role == 0))
    negative = torch_nor.match(w, *wrong)[0]
    losses = functional.softplus(-positive.float()) + functional.softplus(negative.float())
    return losses.sum(), *decoder


def _errors(logits: Tensor, targets: Tensor, words: int) -> tuple[Tensor, Tensor]:
    """A chunk's loss, and its gradient for the logits."""
    columns = torch.arange(logits.shape[1], device=DEVICE)
    real = (targets != PAD)[:, None]
    scores = logits.float()
    if words < logits.shape[1]:
        scores = scores.masked_fill(columns >= words, -torch.inf)
    if torch.compiler.is_compiling():
        total = scores.logsumexp(1, keepdim=True)
        loss = total - scores.gather(1, targets[:, None])
        error = ((scores - total).exp() - (columns == targets[:, None]).float()) * real
    else:  # In as few passes as eager operators allow.
        error = scores.log_softmax(1)
        loss = -error.gather(1, targets[:, None])
        error.exp_().scatter_add_(1, targets[:, None], torch.full_like(loss, -1))
        if DEVICE == "cuda":  # Only a bucket has filling.
            error *= real
    return (loss * real).sum(), error.to(logits.dtype)


def _regularise(weights: list[Tensor], gradients: list[Tensor]) -> None:
    for weight, gradient in zip(weights, gradients, strict=True):
        gradient.add_(weight, alpha=2e-4).clamp_(-5, 5)


def _adam(weights: list, gradients: list, moments: list, step: Tensor) -> None:
    """L2, clipping and Adam, for the compiler to fuse."""
    slow = 1 - 0.999**step
    fast = 1 - 0.9**step
    for weight, gradient, (mean, square) in zip(weights, gradients, moments, strict=True):
        clipped = (gradient + 2e-4 * weight).clamp(-5, 5)
        mean.lerp_(clipped, 0.1)
        square.lerp_(clipped * clipped, 0.001)
        weight.sub_(1e-3 / fast * mean / ((square / slow).sqrt() + 1e-8))


class Trainer:
    """`compiled` covers everything after the encoder. `chunk` is in words of the comments."""

    def __init__(
        self,
        params: Any,
        dtype: str,
        encode: Callable[[Weights, Tensor], Tensor],
        compiled: bool,
        chunk: int,
    ) -> None:
        w = self.weights = torch_nor.weights_from(params)
        self._words = w["output"].shape[1]
        aligned = functional.pad(w["output"].detach(), (0, -self._words % ALIGNMENT))
        w["output"] = aligned.requires_grad_()
        self._dtype = dtype
        self._encode = encode
        self._compiled = compiled
        self._chunk = chunk
        parts = (_matching, torch_nor.advance, _errors, _adam)
        self._matching, self._advance, self._errors, self._update = (
            torch.compile(part) if compiled else part for part in parts
        )
        self._graphs: dict[tuple, tuple[Any, dict[str, Any]]] = {}
        if compiled:
            self._moments = [(torch.zeros_like(x), torch.zeros_like(x)) for x in w.values()]
            self._steps = torch.zeros((), device=DEVICE)
        else:
            self._fused = torch.optim.Adam(w.values(), fused=True, capturable=DEVICE == "cuda")

    def regions(self, pictures: Tensor) -> Tensor:
        """The encoder."""
        with torch_nor.precision(self._dtype):
            return self._encode(self.weights, pictures)

    def backward(self, batch: dict[str, Any]) -> Tensor:
        """Eq. 18 and 19. Leaves each weight's gradient in its `grad`."""
        w = self.weights
        live = batch["live"]
        dtype = getattr(torch, self._dtype)
        for weight in w.values():
            weight.grad = None
        regions = self.regions(batch["pictures"]).unflatten(0, (-1, 3))
        with torch_nor.precision(self._dtype):
            latents = functional.embedding(batch["items"], w["table"])
            matching, both, state, context = self._matching(w, regions, latents, batch["is_top"])
            vectors = functional.embedding(batch["previous"], w["embedding"])
            gates = vectors @ w["from_word"] + w["bias"]
            state, context = (x.repeat(1, gates.shape[1], 1) for x in (state, context))
            recurrent = {name: w[name].to(dtype) for name in RECURRENT}
            both = both.to(dtype)
            outputs = []
            for rows, word in zip(live, gates.split(live), strict=True):
                if rows < len(both):
                    both = both[:rows]
                    state = state[:rows]
                    context = context[:rows]
                state, context, _ = self._advance(recurrent, both, state, context, word)
                outputs.append((state, context))
            hidden = torch.cat([torch.cat(x) for x in zip(*outputs, strict=True)], -1)
            hidden = hidden.flatten(0, 1).index_select(0, batch["real"]).to(dtype)
        generation, gradient = self._output_layer(hidden.detach(), batch["targets"])
        torch.autograd.backward([matching, hidden], [None, gradient])
        return matching.detach() + generation

    @torch.no_grad()
    def _output_layer(self, hidden: Tensor, targets: Tensor) -> tuple[Tensor, Tensor]:
        weight = self.weights["output"]
        losses = []
        gradients = []
        kernel = weight.to(hidden.dtype)
        wide = {} if hidden.dtype == weight.dtype else {"out_dtype": weight.dtype}
        for rows, words in zip(hidden.split(self._chunk), targets.split(self._chunk), strict=True):
            loss, error = self._errors(rows @ kernel, words, self._words)
            losses.append(loss)
            gradients.append(error @ kernel.T)
            if weight.grad is None:
                weight.grad = torch.mm(rows.T, error, **wide)
            elif wide:
                weight.grad += torch.mm(rows.T, error, **wide)
            else:
                weight.grad.addmm_(rows.T, error)
        return torch.stack(losses).sum(), torch.cat(gradients)

    def _step(self, batch: dict[str, Any]) -> None:
        self.backward(batch)
        weights = list(self.weights.values())
        with torch.no_grad():
            if self._compiled:
                self._steps += 1
                self._update(weights, [x.grad for x in weights], self._moments, self._steps)
            else:
                _regularise(weights, [x.grad for x in weights])
                self._fused.step()

    def step(self, batch: dict[str, Any]) -> None:
        """One update. On a GPU, each size of batch is captured when it first comes."""
        if DEVICE != "cuda":
            return self._step(batch)
        size = (len(batch["live"]), len(batch["real"]))
        arrays = sorted(batch.keys() - {"live"})
        if size not in self._graphs:
            fixed = batch | {k: batch[k].clone() for k in arrays}
            graph = torch.cuda.CUDAGraph()
            stream = torch.cuda.Stream()
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                for _ in range(2):
                    self._step(fixed)
            with torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
                self._step(fixed)
            self._graphs[size] = graph, fixed
        graph, fixed = self._graphs[size]
        torch._foreach_copy_([fixed[k] for k in arrays], [batch[k] for k in arrays])
        return graph.replay()
