"""Calling a compiled function of one fixed shape on any number of rows."""

import operator
from collections.abc import Callable
from typing import Any

import jax
import numpy as np


def padded(tree: Any, size: int) -> Any:
    """Host arrays lengthened to `size` rows by repeating the last."""

    def pad(x: np.ndarray) -> np.ndarray:
        return x if len(x) == size else x[np.minimum(np.arange(size), len(x) - 1)]

    return jax.tree.map(pad, tree)


def in_chunks(function: Callable[..., Any], size: int, *trees: Any) -> Any:
    """Applies a compiled function to `size` rows at a time, a call ahead of fetching results."""
    rows, parts = len(jax.tree.leaves(trees)[0]), []
    for start in range(0, rows, size):
        some = jax.tree.map(operator.itemgetter(slice(start, start + size)), trees)
        parts.append(function(*padded(some, size)))
        parts[-2:-1] = jax.device_get(parts[-2:-1])
    return jax.tree.map(lambda *xs: np.concatenate(xs)[:rows], *parts)
