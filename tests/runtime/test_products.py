import dataclasses

import jax
import numpy as np
import pytest

from jaxnor.runtime import hardware, products
from jaxnor.runtime.products import ANY, NONE, Candidates, Queries


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    small = dataclasses.replace(hardware.CPU, searched=(4, 16))
    monkeypatch.setitem(hardware.PLATFORMS, "cpu", small)


def case(seed):
    """Small whole numbers, so that products are exact and many tie."""
    rng = np.random.default_rng(seed)
    count = (3, 33, 70)[seed % 3]
    vectors, groups = rng.integers(-2, 3, (count, 4)).astype(float), rng.integers(3, size=count)
    queries = Queries(
        rng.integers(-2, 3, (19, 4)).astype(float),
        rng.integers(3, size=19),
        rng.integers(NONE, count, (19, 2)),
    )
    scores = queries.vectors @ vectors.T
    allowed = np.zeros(scores.shape, bool)
    for row, at in np.ndindex(*scores.shape):
        own, its = queries.groups[row], groups[at]
        allowed[row, at] = (ANY in (own, its) or own == its) and at not in queries.excluded[row]
    return Candidates(vectors, groups), queries, scores, allowed


@pytest.mark.parametrize("seed", range(6))
def test_the_best_allowed_are_found_and_the_earliest_wins_a_tie(seed):
    candidates, queries, scores, allowed = case(seed)
    found = candidates.top(queries, 20)
    for row in range(19):
        best = [at for at in np.argsort(-scores[row], stable=True) if allowed[row, at]][:20]
        assert found.places[row].tolist() == best + [NONE] * (20 - len(best))
        assert found.scores[row].tolist() == [*scores[row, best], *[-np.inf] * (20 - len(best))]


@pytest.mark.parametrize("seed", range(6))
def test_ranks_count_the_better_and_the_equal(seed):
    candidates, queries, scores, allowed = case(seed)
    rows, places = np.arange(19), np.random.default_rng(0).integers(scores.shape[1], size=19)
    allowed[rows, places] = False
    own = scores[rows, places, None]
    expected = ((scores > own) & allowed).sum(axis=1), ((scores == own) & allowed).sum(axis=1)
    np.testing.assert_array_equal(candidates.ranks(queries, places), expected)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_an_accelerator_multiplies_in_full_float32(platform):
    rows, numbers = np.zeros((8, 4), np.float32), np.zeros((8, 4), np.int32)
    given = (
        products.Best(rows, numbers),
        Queries(rows, numbers[:, 0], numbers),
        products.Tile(rows, numbers[:, 0], numbers[:, 0]),
    )
    text = jax.jit(products.improved).trace(*given).lower(lowering_platforms=(platform,)).as_text()
    assert text.count("dot_general") == text.count("precision = [HIGHEST, HIGHEST]") == 1
