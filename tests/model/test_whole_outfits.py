"""The protocol's negatives, and the two published models that are written on it."""

import itertools

import jax
import numpy as np
import pytest

from jaxnor import config as configs
from jaxnor.config import models
from jaxnor.model.interface import Items
from jaxnor.model.whole_outfits import OutfitBatch

ITEMS = np.array([[0, 1, 2], [3, 4, 5], [6, 7, 6], [9, 1, 11]], np.int32)
PRESENT = np.arange(12).reshape(4, 3) != 8
FEATURES = np.random.default_rng(0).normal(size=(12, 5)).astype(np.float32)
OTHERS = np.where(ITEMS == 0, 3, -1)[..., None].astype(np.int32)  # 3 also completes 1 and 2.
INPUTS = {"summary": FEATURES[ITEMS], "colours": FEATURES[ITEMS, :2]}
BATCH = OutfitBatch(ITEMS, PRESENT, np.ones(4, bool), ITEMS % 3, ITEMS % 3, OTHERS, INPUTS)
KEYS = dict.fromkeys(("params", "dropout"), jax.random.key(0))


def built(name, **settings):
    config = configs.override(configs.load(name), {f"model.{k}": x for k, x in settings.items()})
    model = models.build(models.model_class(config, None), config, 12, 0, None, 3)
    batch = jax.device_put(BATCH)
    variables = jax.jit(model.init)(KEYS, batch)

    def call(method, *given):
        return jax.jit(lambda *x: model.apply(variables, *x, method=method))(*given)

    return model, variables, call


def test_negatives_have_the_slots_pool_and_make_no_known_outfit():
    model, variables, _ = built("type_aware", width=4, hidden=4)
    numbers = jax.device_put(Items(np.zeros((4, 3, 0, 0)), ITEMS[..., None]))
    given = jax.device_put(BATCH), numbers, 60
    wrong, exists = model.apply(variables, *given, method="negatives", rngs=KEYS)
    drawn = [[set(x.ravel().tolist()) for x in row] for row in wrong.vector]
    assert drawn[0] == [{6, 9}, {4, 7}, {5, 11}]
    assert np.array_equal(exists.all(axis=-1), PRESENT)


def test_the_type_aware_score_and_query_by_hand():
    _, variables, call = built("type_aware", width=4, hidden=4)
    items = call("embed_batch", BATCH)
    spaces = np.asarray(items.vector)[0, :, :-2].reshape(3, 3, 4)
    metric = np.asarray(variables["params"]["metric"])
    pairs = {
        (i, j): spaces[i, j] * spaces[j, i] @ metric for i, j in itertools.permutations(range(3), 2)
    }
    assert call("score", items, PRESENT)[0] == pytest.approx(np.mean([*pairs.values()]), abs=1e-5)
    query = call("query", items.vector[:, :2], PRESENT[:, :2], ITEMS[:, 2] % 3, np.zeros((4, 3)))
    assert query[0] @ items.vector[0, 2, :-2] == pytest.approx(
        (pairs[0, 2] + pairs[1, 2]) / 2, abs=1e-5
    )


def test_outfit_transformer_ignores_order_and_padding_and_retrieves_by_distance():
    _, _, call = built("outfit_transformer", width=8, heads=2, layers=1)
    vectors = np.asarray(call("embed_batch", BATCH).vector)
    outfits = np.stack([vectors[0], vectors[0, [1, 0, 2]], [*vectors[0, :2], vectors[1, 0]]])
    present = np.array([[True, True, False]] * 3)
    scores = call("score", Items(np.zeros((3, 3, 0, 0), "f"), outfits), present)
    np.testing.assert_allclose(scores, scores[0], atol=1e-5)
    query = np.asarray(call("query", outfits, present, np.full(3, 2), None))[0]
    every = vectors.reshape(12, -1)
    target = query[:-1] / 2
    distances = np.square(every[:, :-1] - target).sum(axis=1)
    np.testing.assert_allclose(target @ target - every @ query, distances, rtol=1e-4)
