"""The accelerator's path on simulated devices: buckets, resident inputs and validation."""

import dataclasses
import json
import os
import subprocess
import sys
import threading

import jax
import numpy as np
import pytest

from jaxnor.data_pipeline.prepare.splits import Lists
from jaxnor.evaluation.holdout import Holdout, headline
from jaxnor.jobs.recommender import validation
from jaxnor.model.beam_search import SearchSpec
from jaxnor.model.interface import take
from jaxnor.model.nor import Nor
from jaxnor.runtime import hardware
from jaxnor.scoring.scorer import Scorer
from jaxnor.training import buckets, checkpoints, devices, optimiser, resident
from jaxnor.training.buckets import Bucket
from jaxnor.training.resident import Resident
from tests import support, tiny

ADAM = optimiser.build(optimiser.OptimiserSpec())
ITEMS = np.arange(13)  # The first seven are tops.
PICTURES = np.random.default_rng(0).integers(256, size=(13, 8, 8, 3), dtype=np.uint8)


def read(numbers):
    return {"pictures": PICTURES[numbers]}


read.kinds = np.int32(ITEMS < 7)  # With this, it stands in for `ItemInputs`.


def validated(scorer, held, params):
    embedding = validation.Embedding(scorer, validation.items_of(holdout()), held, ITEMS, read)
    return validation.Validation(holdout(), embedding)(params)


def holdout():
    rng, lengths = np.random.default_rng(1), np.array([0, 3, 5, 4])
    lists = {
        direction: Lists(
            queries=asking[1:4],
            starts=np.cumsum(lengths),
            candidates=np.concatenate([rng.permutation(listed)[:n] for n in lengths]),
            labels=np.concatenate([np.arange(n) == 0 for n in lengths]),
        )
        for direction, asking, listed in (
            ("bottoms", ITEMS[:7], ITEMS[7:]),
            ("tops", ITEMS[7:], ITEMS[1:7]),
        )
    }
    return Holdout(lists, np.zeros((0, 2), int), [], np.ones(13))


def two_batches(held):
    """The first has only short comments."""
    batches = [tiny.batch(seed, pairs=8) for seed in (0, 1)]
    batches[0].words[..., 3:] = 0
    batches = jax.tree.map(lambda *each: np.stack(each), *batches)
    return batches._replace(inputs={} if held.inputs else read(batches.items))


def two_steps(model, fitted, held):
    """The losses, and the plain state on the devices."""
    batches = two_batches(held)
    if fitted:
        batches = batches._replace(lengths=(batches.words > 0).sum(-1))
    trainer = devices.Trainer(model, ADAM, 0, fitted)
    sent = trainer.put(batches, 2)
    assert sent.buckets == ([fitted[0], fitted[-1]] if fitted else [None, None])
    state, losses = trainer(trainer.place(trainer.start(tiny.params(model))), sent, held)
    if jax.device_count() == 1:  # Adam's moments then have no device axis.
        moments, weights = jax.tree.map(np.shape, (state.optimiser[2][0].mu, state.params))
        assert moments == weights
    return losses, trainer.plain(state)


def on_these_devices(spread, sizes):
    """Training and validation as a GPU does them, from pictures shared by `spread` devices."""
    model = Nor(tiny.spec(picture_batch=0, unroll=len(sizes) > 1))
    held = resident.load(read, 13, spread)
    rows = [shard.data.shape[1] for shard in held.inputs["pictures"].addressable_shards]
    assert rows == [-(-13 // spread)] * jax.device_count()
    tokens = 16 // jax.device_count()
    losses, state = two_steps(model, [Bucket(words, words * tokens) for words in sizes], held)
    scorer = Scorer(model, None, SearchSpec())
    metrics = validated(scorer, held, state.params)
    return jax.tree.map(lambda x: np.asarray(x).tolist(), [losses, state.params, metrics])


def test_one_and_eight_devices_train_and_validate_as_the_plain_path_does_on_two(monkeypatch):
    """One device compiles with XLA's optimisations, which the other tests switch off."""
    others = [
        subprocess.Popen(
            [sys.executable, "-m", __name__, spread, sizes],
            env=os.environ
            | {"JAX_NUM_CPU_DEVICES": count, "JAX_DISABLE_MOST_OPTIMIZATIONS": plain},
            cwd=support.ROOT,
            stdout=subprocess.PIPE,
        )
        for count, spread, sizes, plain in (("1", "1", "[5]", "0"), ("8", "4", "[3, 5]", "1"))
    ]
    model = Nor(tiny.SPEC)
    losses, state = jax.device_get(two_steps(model, (), Resident()))
    scorer = Scorer(model, state.params, SearchSpec())
    items = scorer.embed(read(ITEMS), ITEMS, read.kinds)

    def score(x, of_tops):
        return scorer.lists(lambda at: take(items, at), x.queries, x.starts, x.candidates, of_tops)

    scores = [score(x, name == "bottoms") for name, x in holdout().lists.items()]
    metrics = headline(holdout().rank(scores).summary)
    assert 0 < metrics["auc"] < 1
    for process in others:
        found = json.loads(process.communicate(timeout=300)[0])
        tiny.assert_close(found[0], losses)
        weights = jax.tree.map(np.array, found[1], is_leaf=lambda x: isinstance(x, list))
        tiny.assert_close(weights, state.params, 1e-4)
        assert found[2] == pytest.approx(metrics)

    # Streamed, and in several turns of both reading and scoring.
    monkeypatch.setattr(validation, "MOST_PAIRS", 5)
    monkeypatch.setitem(hardware.PLATFORMS, "cpu", dataclasses.replace(hardware.CPU, embedded=2))
    assert validated(scorer, Resident(), state.params) == pytest.approx(metrics)


@pytest.mark.parametrize(("budget", "spread"), [(130, 1), (129, 2), (70, 2), (69, 0)])
def test_pictures_are_spread_over_the_fewest_devices_that_hold_them(budget, spread):
    assert resident.spread_for(13, 10, budget) == spread


def test_buckets_by_hand():
    sample = [np.array([[longest], [2], [3], [3]]) for longest in [4] * 6 + [5, 5, 9, 9, 10]]
    assert buckets.needed(sample[-1], 2) == (10, 12)
    assert buckets.fitted(sample, 2, 40) == ((4, 64), (10, 64), (40, 80))


@pytest.mark.parametrize("seed", range(20))
def test_every_batch_has_a_bucket_that_drops_no_word(seed):
    rng = np.random.default_rng(seed)
    count, comments, usual = rng.choice([1, 2, 8]), rng.integers(1, 9), rng.integers(1, 31)
    fitted = buckets.fitted(list(rng.integers(usual, size=(9, 64, comments))), count, 31)
    assert len(fitted) <= 4
    for least in (0, 15, 31):
        lengths = rng.integers(least, 32, size=(64, comments))
        bucket = buckets.smallest(fitted, lengths, count)
        assert lengths.max() <= bucket.words
        assert all(share.sum() <= bucket.tokens for share in np.split(lengths, count))


def test_steps_go_on_while_a_checkpoint_of_the_earlier_state_is_written(tmp_path, monkeypatch):
    trainer, params = devices.Trainer(Nor(tiny.SPEC), ADAM, 0), tiny.params(Nor(tiny.SPEC))
    state, saver = trainer.place(trainer.start(params)), checkpoints.Checkpoints(tmp_path)
    stepped, write = threading.Event(), saver._write
    monkeypatch.setattr(saver, "_write", lambda *given: stepped.wait(100) and write(*given))
    saver.save(trainer.plain(state), checkpoints.Progress(step=1))
    state, _ = trainer(state, trainer.put(two_batches(Resident()), 1), Resident())
    assert (state.step, checkpoints.saved_steps(tmp_path)) == (1, [])
    stepped.set()
    saver.wait()
    np.testing.assert_equal(saver.restore(1, trainer.start(params)).params, params)


if __name__ == "__main__":
    print(json.dumps(on_these_devices(*map(json.loads, sys.argv[1:]))))
