"""A model and batches small enough for NumPy loops."""

import dataclasses
import functools
import math
import re

import jax
import numpy as np

from jaxnor.model.interface import Batch
from jaxnor.model.spec import END, ModelSpec
from jaxnor.training import step

SPEC = ModelSpec(
    items=10, vocabulary=9, channels=3, pool=4, item_width=5, match_width=6, word_width=4,
    state_width=7, token_chunk=8,
)  # fmt: skip
gradients = jax.jit(step.gradients, static_argnums=0)  # Tests of one model and shape share it.


def spec(**changes):
    return dataclasses.replace(SPEC, **changes)


def batch(seed=0, pairs=4, size=8):
    rng, at = np.random.default_rng(seed), np.arange(5)
    lengths = rng.integers(-1, 5, size=(pairs, 2, 1))  # -1 leaves a slot without a comment.
    words = rng.integers(4, 9, size=(pairs, 2, 5)) * (at < lengths) + END * (at == lengths)
    return Batch(
        items=rng.integers(12, size=(pairs, 3)).astype(np.int32),  # 10 and 11 are untrained.
        negative_is_top=np.arange(pairs) % 2 == 0,
        weight=np.ones(pairs, np.float32),
        negative_weight=(np.arange(pairs) != 1).astype(np.float32),
        words=words.astype(np.int32),
        rivals=np.zeros((pairs, 2, 0), bool),
        inputs={"pictures": rng.integers(256, size=(pairs, 3, size, size, 3), dtype=np.uint8)},
    )


def _shapes(model, example):
    return jax.eval_shape(lambda: step.initial_params(model, 0, example))


_usual_shapes = functools.cache(lambda model: _shapes(model, batch()))


def params(model, example=None, seed=0):
    """Weights with no zeros, so a bias that is left out shows."""
    rng = np.random.default_rng(seed)
    shapes = _shapes(model, example) if example else _usual_shapes(model)
    return jax.tree.map(lambda x: rng.normal(0, 0.4, x.shape).astype(np.float32), shapes)


def share_in_bfloat16(lowered):
    """Of the products in StableHLO text, each weighed by its number of multiplications."""
    work = {True: 0.0, False: 0.0}
    for line in re.findall(r"stablehlo\.(?:dot_general|convolution).* : (\(.*)", lowered):
        shapes, types = zip(*re.findall(r"tensor<((?:\d+x)*)(\w+)>", line), strict=True)
        sizes = map(int, "".join(shapes).split("x")[:-1])
        work[types[:2] == ("bf16", "bf16")] += math.prod(sizes) ** 0.5  # (mk kn mn) ** 0.5
    return work[True] / sum(work.values())


def assert_close(actual, expected, tolerance=1e-4):
    for one, other in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(
            one, other, atol=tolerance * (1e-2 + np.abs(other).max()), rtol=0
        )
