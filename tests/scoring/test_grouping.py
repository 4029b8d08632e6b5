import dataclasses

import jax
import numpy as np
import pytest

from jaxnor.model.beam_search import SearchSpec
from jaxnor.model.interface import Items, take
from jaxnor.model.nor import Nor
from jaxnor.model.nor_plus import NorPlus
from jaxnor.runtime import hardware
from jaxnor.scoring import grouping, scorer
from tests import tiny


def test_blocks_by_hand():
    # In blocks of 3 the work is 2 x (3 + 6); of 2 it is 3 x (2 + 6), and of 4 it is 2 x (4 + 6).
    blocks = grouping.grouped(np.array([2, 0, 2, 0, 2]), np.array([5, 6, 7, 8, 9]))
    assert [x.tolist() for x in blocks] == [[0, 2], [[6, 8, 0], [5, 7, 9]], [3, 0, 4, 1, 5]]


@pytest.mark.parametrize("seed", range(8))
def test_every_pair_has_a_slot_of_its_own(seed):
    rng = np.random.default_rng(seed)
    owners = rng.zipf(1.3, 3**seed) % 50
    partners = rng.integers(1000, size=len(owners))
    blocks = grouping.grouped(owners, partners)
    assert len(set(blocks.slots)) == len(owners)
    np.testing.assert_array_equal(blocks.partners.ravel()[blocks.slots], partners)
    np.testing.assert_array_equal(blocks.owners[blocks.slots // blocks.partners.shape[1]], owners)


@pytest.mark.parametrize(
    ("kind", "changes", "of_tops", "attends"),
    [
        (Nor, {}, True, True),
        (Nor, {}, False, True),
        (Nor, {"mutual_attention": False}, True, True),
        (Nor, {"latent_factors": False}, False, True),
        (Nor, {"pictures": False}, False, False),
        (NorPlus, {"towers": 1, "retrieval_width": 5}, False, True),
        (NorPlus, {"towers": 1, "retrieval_width": 5, "hard_negatives": 0}, True, False),
    ],
)
def test_lists_score_as_pairs_do(kind, changes, of_tops, attends, monkeypatch):
    monkeypatch.setitem(hardware.PLATFORMS, "cpu", dataclasses.replace(hardware.CPU, grouped=16))
    model, rng = kind(tiny.spec(**changes)), np.random.default_rng(0)
    regions = rng.normal(size=(20, 4, 6)).astype(np.float16)
    items = Items(regions, rng.normal(size=(20, 5 * model.spec.latent_factors)).astype(np.float32))
    shapes = jax.eval_shape(
        lambda x: model.init(jax.random.key(0), x, x, method=scorer._match)["params"], items
    )
    params = jax.tree.map(lambda x: rng.normal(size=x.shape).astype(np.float32), shapes)
    queries, lengths = np.array([3, 1, 3, 0, 7]), [9, 1, 0, 30, 5]
    listed, scoring = rng.integers(20, size=45), scorer.Scorer(model, params, SearchSpec())
    found = scoring.lists(
        lambda numbers: take(items, numbers), queries, np.cumsum([0, *lengths]), listed, of_tops
    )
    pairs = [take(items, queries.repeat(lengths)), take(items, listed)]
    assert model.attends() == attends
    assert found.std() > 0.1
    tiny.assert_close(found, scoring.match(*pairs[:: 1 if of_tops else -1]).score)
