import dataclasses
import functools
import itertools

import jax
import numpy as np
import pytest
from scipy.special import logsumexp

from jaxnor.model.interface import Items
from jaxnor.model.set_model import TASTE_WIDTH, Mix, OutfitBatch, SetModel
from jaxnor.model.spec import ModelSpec
from jaxnor.runtime.placement import DEVICES
from tests import tiny

SPEC = ModelSpec(12, 0, kinds=3, towers=2, tower_width=8, retrieval_width=4)
RNG, ROWS = np.random.default_rng(0), np.arange(12, dtype=np.int32)
KINDS = ROWS % 3
INPUTS = {
    name: RNG.normal(0, scale, (12, width)).astype(np.float32)
    for name, width, scale in (("summary", 6, 1), ("colours", 5, 1), ("taste", TASTE_WIDTH, 0.1))
} | {"popularity": ROWS}


@pytest.fixture(scope="module")
def weights():
    """The parameters, with gates that are not yet all alike, and the items' vectors."""
    model, given = SetModel(SPEC), jax.device_put((INPUTS, ROWS, KINDS))
    init = functools.partial(model.init_with_output, method="embed")
    items, variables = jax.jit(init)(jax.random.key(0), *given)
    gates = RNG.normal(0, 0.1, variables["params"]["gates"].shape).astype(np.float32)
    return variables["params"] | {"gates": jax.device_put(gates)}, np.asarray(items.vector)


def fit_by_tower(weights, item, rest):
    """One item against the rest, in loops."""
    params, vectors = weights
    total, kind = np.zeros(2), KINDS[item]
    for other in rest:
        gate = 1 + 3 * (params["gates"][kind, KINDS[other]] + params["gates"][KINDS[other], kind])
        products = gate * vectors[item, :-3] * vectors[other, :-3]
        total += 12 * products[:8].reshape(2, 4).sum(axis=1) + 4 * products[8:].sum()
    return total / len(rest)


def call(model, method, params, *given):
    return jax.jit(functools.partial(model.apply, method=method))({"params": params}, *given)


def test_a_score_is_the_mean_fit_whatever_the_order_and_the_padding(weights):
    (params, vectors), outfit = weights, (0, 4, 7)
    model = SetModel(SPEC, mix=Mix(0.5, 2.0, lines=((9, 9), (1.5, -1), (9, 9), (9, 9))))
    taste = vectors[:, 8:-3]
    fits = [
        0.5 * fit_by_tower(weights, item, rest := set(outfit) - {item}).mean()
        + 2 * np.mean([taste[item] @ taste[other] for other in rest])
        for item in outfit
    ]
    orders = np.array(list(itertools.permutations((*outfit, 11))))
    found = call(
        model, "score", params, Items(np.zeros((24, 4, 0, 0)), vectors[orders]), orders != 11
    )
    np.testing.assert_allclose(found, 1.5 * np.mean(fits) - 1, atol=1e-4)
    prior = np.float32([[0, 0.5, 3]])
    [query] = call(
        model, "query", params, vectors[None, [4, 7]], np.ones((1, 2), bool), KINDS[:1], prior
    )
    np.testing.assert_allclose(query @ vectors[0], fits[0] + 3, atol=1e-4)  # Item 0 is new.


def batch_of(outfits, liked):
    others = np.full((*outfits.shape, 1), -1, np.int32)
    others[0, 0] = 6
    pools = KINDS + 3 * (ROWS == 9)
    inputs = {name: x[outfits] for name, x in INPUTS.items()}
    return OutfitBatch(
        outfits, outfits != 11, liked, KINDS[outfits], pools[outfits], others, inputs
    )


def loss_of(model, params):
    return jax.vmap(lambda batch: model.apply({"params": params}, batch), axis_name=DEVICES)


OUTFITS = np.int32([[0, 1, 2], [3, 4, 11], [6, 1, 5], [9, 7, 8]])
BATCH = batch_of(OUTFITS, np.array([True, True, True, False]))


@pytest.mark.parametrize("devices", [1, 2])
def test_the_loss_is_a_softmax_over_the_items_that_could_stand_in(weights, devices):
    worn, expected = [item for item in OUTFITS.ravel() if item != 11], 0.0
    for row, outfit in enumerate(set(row) - {11} for row in OUTFITS.tolist()):
        losses, lifts = [], []
        for item in outfit:
            # Item 9 is of another group, and item 6 is known to go where item 0 does.
            alike = (x for x in worn if KINDS[x] == KINDS[item] and 9 not in (x, item))
            rivals = [x for x in alike if x not in outfit and (item, x) != (0, 6)]
            logits = np.array([fit_by_tower(weights, x, outfit - {item}) for x in (item, *rivals)])
            losses.append((logsumexp(logits, axis=0) - logits[0]).mean())
            lifts.append(np.log(len(logits)) - losses[-1])
        expected += sum(losses) if row < 3 else len(outfit) * np.logaddexp(0, np.mean(lifts))
    dealt = jax.tree.map(lambda x: x.reshape(devices, -1, *x.shape[1:]), BATCH)
    found = jax.jit(loss_of(SetModel(SPEC), weights[0]))(dealt)
    assert found["matching"].sum() == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_its_loss_lowers_for_accelerators_with_every_product_in_bfloat16(weights, platform):
    model = SetModel(dataclasses.replace(SPEC, dtype="bfloat16"))
    loss = jax.jit(lambda params, batch: loss_of(model, params)(batch))
    traced = loss.trace(weights[0], jax.tree.map(lambda x: x[None], BATCH))
    assert tiny.share_in_bfloat16(traced.lower(lowering_platforms=(platform,)).as_text()) == 1


def test_the_outfit_loss_by_hand(weights):
    """Of two outfits in the same pools, each is the other's only false twin."""
    items = np.array([[0, 1, 2], [3, 4, 5]], np.int32)
    present, none = np.ones((2, 3), bool), np.full((2, 3, 1), -1, np.int32)
    inputs = jax.tree.map(lambda x: x[items], INPUTS)
    batch = OutfitBatch(items, present, present[:, 0], items % 3, items % 3, none, inputs)
    quiet = dataclasses.replace(SPEC, outfit_loss=2.0, input_dropout=0.0, hidden_dropout=0.0)

    def losses(batch):
        keys = {"dropout": jax.random.key(0)}
        return SetModel(quiet).apply({"params": weights[0]}, batch, rngs=keys)

    found = jax.jit(jax.vmap(losses, axis_name=DEVICES))(jax.tree.map(lambda x: x[None], batch))
    fits = [
        [fit_by_tower(weights, n, set(row) - {n}).mean() for n in row] for row in items.tolist()
    ]
    logits = np.mean(fits, axis=1) - 5
    expected = 2 * (np.logaddexp(0, logits) + np.logaddexp(0, -logits)).sum()
    assert found["outfits"][0] == pytest.approx(expected, rel=1e-4)
