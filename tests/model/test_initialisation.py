"""Each of the paper's matrices starts at its own Xavier scale, however they are stored."""

import jax
import numpy as np
import pytest

from jaxnor.model.decoder import Decoder
from jaxnor.model.latent import LatentFactors, as_two_tables
from tests import tiny


def assert_xavier(matrix):
    limit = np.sqrt(6 / sum(matrix.shape))
    assert (np.abs(matrix).max(), matrix.std()) == pytest.approx((limit, limit / 3**0.5), rel=0.05)


def test_the_decoders():
    spec = tiny.spec(vocabulary=50, word_width=30, state_width=120)
    weights = jax.device_get(jax.jit(Decoder(spec, 200, 40).init)(jax.random.key(0)))["params"]
    gates = [np.hsplit(weights[f"from_{x}"], 3) for x in ("word", "context", "state")]
    fused = np.vsplit(weights["initial"], 2), np.vsplit(weights["output"], [120]), *gates
    for matrix in (weights["embedding"], weights["w_g"], *(x for its in fused for x in its)):
        assert_xavier(matrix)


def test_the_tops_and_the_bottoms_factors():
    is_top = np.arange(500) % 5 > 0
    table = LatentFactors(500, 30).init(jax.random.key(0), jax.numpy.zeros(1, int))["params"][
        "table"
    ]
    table = np.asarray(as_two_tables(table, is_top))
    assert_xavier(table[is_top])
    assert_xavier(table[~is_top])
