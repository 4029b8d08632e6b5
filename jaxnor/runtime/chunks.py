"""Calling a compiled function of one fixed shape on any number of rows."""

import collections
import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import jax
import numpy as np


def padded(tree: Any, size: int) -> Any:
    """Host arrays lengthened to `size` rows by repeating the last."""

    def pad(x: np.ndarray) -> np.ndarray:
        return x if len(x) == size else x[np.minimum(np.arange(size), len(x) - 1)]

    return jax.tree.map(pad, tree)


def padded_chunks(tree: Any, size: int) -> Iterator[Any]:
    """`size` rows of host arrays at a time."""
    for start in range(0, len(jax.tree.leaves(tree)[0]), size):
        yield padded(jax.tree.map(operator.itemgetter(slice(start, start + size)), tree), size)


def prefetched(values: Iterable[Any], ahead: int) -> Iterator[Any]:
    """Each value once `ahead` more have been made, so that devices work while the host waits."""
    queue = collections.deque[Any]()
    for value in values:
        queue.append(value)
        if len(queue) > ahead:
            yield queue.popleft()
    yield from queue


def in_chunks(function: Callable[..., Any], size: int, *trees: Any) -> Any:
    """Applies a compiled function to `size` rows at a time, a call ahead of fetching results."""
    calls = (function(*chunk) for chunk in padded_chunks(trees, size))
    parts = map(jax.device_get, prefetched(calls, 1))
    return jax.tree.map(lambda *xs: np.concatenate(xs)[: len(jax.tree.leaves(trees)[0])], *parts)
