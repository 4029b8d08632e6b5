"""The shopper model, its keys and its measure, against hand arithmetic."""

import jax.numpy as jnp
import numpy as np
import pytest

from jaxnor.evaluation import shoppers
from jaxnor.model.shopper import KEY_WIDTH, ShopperBatch, ShopperModel, Weights
from jaxnor.pretrained import shopper_keys


def test_the_loss_is_a_softmax_over_keys_times_the_metric_times_the_profile():
    rng = np.random.default_rng(0)
    keys = rng.normal(0, 0.3, (8, KEY_WIDTH)).astype("f")
    change = rng.normal(0, 0.1, (KEY_WIDTH, KEY_WIDTH)).astype("f")
    # Three answers, two given pieces and three owned items. The third and the seventh are absent.
    present = np.array([1, 1, 0, 1, 1, 1, 0, 1], bool)
    batch = ShopperBatch(
        jnp.zeros((2, 8), int),
        jnp.stack([present] * 2),
        jnp.array([[False, True]] * 2),
        jnp.array([1.0, 0.0]),
        {"key": jnp.stack([keys] * 2)},
    )
    params = {"metric": jnp.array(change), "pooling": jnp.array([0, 0, 0, 0, np.log(2) / 4], "f")}
    losses = ShopperModel(3, 0.5).apply({"params": params}, batch)

    older = 1.25**-0.3
    profile = 2.2 * (keys[5] + older * keys[7]) / (1 + older + 8)
    profile += (1.2 * keys[3] + 2.4 * keys[4]) / 3
    right, wrong = keys[:2] @ (np.eye(KEY_WIDTH) + (change + change.T) / 2) @ profile
    assert losses["purchases"] == pytest.approx(np.log1p(np.exp(wrong - right)), rel=1e-4)
    squares = (1 + 1 + 4) / 3 * (change**2).sum() + (np.log(2) / 4) ** 2
    assert losses["prior"] == pytest.approx(0.5 * squares, rel=1e-4)


def test_untrained_it_is_likeness_to_the_history_alone():
    weights = Weights.untrained()
    keys = np.eye(KEY_WIDTH, dtype="f")[:2]
    one = np.ones(1, bool)
    shares = np.hstack([weights.of_history(one), weights.of_given(one, ~one)])
    np.testing.assert_allclose(weights.query(keys, shares), keys[0] * 2.2 / 9, rtol=1e-6)


def items(rng, count):
    words = [" ".join(rng.choice(["Laine", "côtelé", "silk,", "棉"], 2)) for _ in range(count)]
    return {
        "summary": rng.normal(size=(count, 12)).astype("f"),
        "colours": rng.random((count, 6)).astype("f"),
        "words": np.array(words, object),
        "price": rng.uniform(5, 90, (count, 1)),
    }


def test_keys_are_centred_on_their_kind_and_their_products_have_a_spread_of_one():
    sample = items(np.random.default_rng(0), 600)
    kinds = np.arange(600) % 2
    sample["summary"][kinds == 1] += 1
    fitted = shopper_keys.fit(sample, kinds, 2)
    keys = shopper_keys.keys(fitted, sample, kinds)
    assert set(fitted["words.list"].tobytes().decode().split()) == {"laine", "côtelé", "silk", "棉"}
    assert np.linalg.norm(keys, axis=1).max() == pytest.approx(fitted["length"][0])
    whole = shopper_keys.keys(fitted | {"length": np.array([1e6], "f")}, sample, kinds)
    assert np.abs(whole[kinds == 1].mean(axis=0)).max() < 0.02
    assert (whole @ whole.T).std() == pytest.approx(1, abs=0.01)


def test_what_is_unknown_of_an_item_adds_nothing():
    rng = np.random.default_rng(0)
    kinds = np.zeros(50, int)
    sample = items(rng, 50)
    bare = sample | {"words": np.full(50, "", object), "price": np.full((50, 1), np.nan)}
    fitted = shopper_keys.fit(sample, kinds, 1)
    seen = {name: x for name, x in fitted.items() if name not in ("words.kernel", "price.kernel")}
    expected = shopper_keys.keys(seen, sample, kinds)
    np.testing.assert_array_equal(shopper_keys.keys(fitted, bare, kinds), expected)
    assert np.isfinite(shopper_keys.keys(shopper_keys.fit(bare, kinds, 1), sample, kinds - 1)).all()


def test_auc_counts_ties_half_and_skips_absent_answers():
    scores = np.array([[2.0, 1, 2, 3, 9], [0, 1, 1, 1, -1]])
    exists = np.array([[1, 1, 1, 1, 0], [1, 1, 1, 1, 1]], bool)
    assert shoppers.auc(scores, exists).tolist() == [1.5 / 3, 1 / 4]


def test_repeating_a_shoppers_questions_does_not_narrow_the_interval():
    values = np.random.default_rng(0).random(40)
    once = shoppers.interval(values, np.arange(40))
    assert shoppers.interval(values.repeat(9), np.arange(40).repeat(9)) == pytest.approx(once)
    assert once[1] - once[0] == pytest.approx(2 * 1.96 * values.std() / 40**0.5, rel=0.15)


def test_a_stranger_is_never_the_shopper():
    who = np.random.default_rng(0).integers(3, size=300)
    others = who[shoppers.strangers(who)]
    assert (others != who).all()
    assert set(others[who == 1]) == {0, 2}
