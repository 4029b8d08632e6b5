"""NOR's encoder in PyTorch: with autograd's gradient, and with jaxnor's sparse one."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch_nor import Weights

NAMES = ("first", "first_bias", "second", "second_bias")
POOL = 16


def _layers(w: Weights, pictures: Tensor) -> tuple[Tensor, Tensor]:
    x = pictures.permute(0, 3, 1, 2) / 127.5 - 1
    first = functional.conv2d(x, w["first"], w["first_bias"], padding=1).relu_()
    return first, functional.conv2d(first, w["second"], w["second_bias"], padding=1)


def dense(w: Weights, pictures: Tensor) -> Tensor:
    """Eq. 1 and 2, channels last, and pooled before the second ReLU and the concatenation."""
    pooled = [functional.max_pool2d(layer, POOL) for layer in _layers(w, pictures)]
    return torch.cat(pooled, 1).relu().flatten(2).transpose(1, 2)


def _around(maps: Tensor, places: Tensor, width: int, rows: int, columns: int) -> Tensor:
    """Blocks of padded [picture, row, column, entry] maps, at [channel, picture, region]."""
    count, height, across, entries = maps.shape
    steps = {"device": maps.device}
    corner = places // width * across + places % width
    corner = corner + torch.arange(count, **steps)[:, None] * (height * across)
    offsets = torch.arange(rows, **steps)[:, None] * across + torch.arange(columns, **steps)
    found = maps.reshape(-1, entries).index_select(0, (corner[..., None, None] + offsets).ravel())
    return found.view(len(places), -1, rows, columns * entries)


def _pooled(w: Weights, pictures: Tensor) -> tuple[Tensor, ...]:
    """The regions, their places, and which units were active beneath the second layer's."""
    layers = _layers(w, pictures)
    pooled = [functional.max_pool2d(layer, POOL, return_indices=True) for layer in layers]
    values, places = (torch.cat(both, 1).flatten(2) for both in zip(*pooled, strict=True))
    places = places.transpose(0, 1)
    channels = len(w["first"])
    active = functional.pad(layers[0].permute(0, 2, 3, 1) > 0, (0, 0, 1, 1, 1, 1))
    beneath = _around(active, places[channels:], pictures.shape[2], 3, 3)
    return values.relu().transpose(1, 2), places, beneath


def _moments(pictures: Tensor, places: Tensor, active: Tensor, cotangent: Tensor) -> tuple:
    """The sums of `jaxnor.model.sparse_gradient.moments`, in the type of `cotangent`."""
    channels = len(active)
    width = pictures.shape[2]
    dtype = cotangent.dtype
    padded = functional.pad((pictures / 127.5 - 1).to(dtype), (0, 0, 2, 2, 2, 2)).flatten(2)
    strips = functional.pad(padded.unfold(2, 15, 3), (0, 1), value=1)
    weights = cotangent.permute(2, 0, 1).reshape(2 * channels, -1, 1, 1)
    own = _around(strips, places[:channels] + width, width, 3, 1) * weights[:channels]
    patches = (_around(strips, places[channels:], width, 5, 1) * weights[channels:]).flatten(2)
    rows = [patches[..., 16 * n : 16 * n + 48].mT @ active[:, :, n].to(dtype) for n in range(3)]
    return own.float().sum(1).flatten(1), torch.stack(rows, 1).float()


def _gradients(direct: Tensor, through: Tensor, *weights: Tensor) -> tuple[Tensor, ...]:
    """With the active units fixed, the maxima are bilinear in the two layers' weights."""
    with torch.enable_grad():
        first, bias, second = given = [w.detach().requires_grad_() for w in weights]
        kernel = first.permute(2, 3, 1, 0)
        shifted = [functional.pad(kernel, (0, 0, 0, 0, x, 2 - x)).flatten(1, 2) for x in range(3)]
        biases = functional.pad(bias.repeat(3)[None, None], (0, 0, 0, 0, 0, 2))
        band = torch.cat([torch.cat(shifted, -1), biases], 1).flatten(0, 1)
        total = (through * band * second.permute(0, 2, 3, 1).flatten(2)[:, :, None]).sum()
        return torch.autograd.grad(total + (direct.T * band.chunk(3, 1)[1]).sum(), given)


def encoder(sparse: bool, micro: int, compiled: bool) -> Callable[[Weights, Tensor], Tensor]:
    """Encodes `micro` pictures at a time."""
    plain, pooled, moments = (
        torch.compile(f, dynamic=False) if compiled else f for f in (dense, _pooled, _moments)
    )

    class Sparse(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, pictures: Tensor, *weights: Tensor) -> Tensor:
            w = dict(zip(NAMES, weights, strict=True))
            regions, *kept = zip(*(pooled(w, x) for x in pictures.split(micro)), strict=True)
            joined = torch.cat(regions)
            context.kept = pictures, weights, joined > 0, kept
            return joined

        @staticmethod
        def backward(context: Any, cotangent: Tensor) -> tuple:
            pictures, weights, alive, kept = context.kept
            cotangent = (cotangent * alive).contiguous()
            parts = map(moments, pictures.split(micro), *kept, cotangent.split(micro))
            sums = next(parts)
            for part in parts:
                torch._foreach_add_(sums, part)
            last = cotangent.float().sum((0, 1)).chunk(2)[1]
            return None, *_gradients(*sums, *weights[:3]), last

    if sparse:
        return lambda w, pictures: Sparse.apply(pictures, *(w[name] for name in NAMES))
    return lambda w, pictures: torch.cat([plain(w, x) for x in pictures.split(micro)])
