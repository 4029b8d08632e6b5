import functools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxnor.model.beam_search import SearchSpec
from jaxnor.model.interface import Items, take
from jaxnor.model.nor import Nor
from jaxnor.model.spec import ModelSpec, computed_as
from jaxnor.runtime import hardware
from jaxnor.scoring.grouping import Blocks
from jaxnor.scoring.scorer import Scorer
from jaxnor.training import buckets, devices, optimiser, step
from jaxnor.training.resident import Resident
from tests import tiny

MODEL = Nor(tiny.SPEC)


def stacked(batches):
    return jax.tree.map(lambda *xs: np.stack(xs), *batches)


@functools.cache
def trainer_with(**settings):
    return devices.Trainer(MODEL, optimiser.build(optimiser.OptimiserSpec(**settings)), 0)


def trained(batches, params, **settings):
    """Two steps to a dispatch, as in `test_devices.py`, so that both share a compiled step."""
    trainer = trainer_with(**settings)
    state = trainer.place(trainer.start(params))
    for start in range(0, len(batches), 2):
        group = batches[start : start + 2]
        sent = trainer.put(stacked((group * 2)[:2]), len(group))
        state, _ = trainer(state, sent, Resident())
    return jax.device_get(trainer.plain(state))


def test_two_devices_equal_adam_by_hand_on_one():
    """Eq. 20 and 21: data gradients are summed, L2 is added once, and then values are clipped."""
    assert jax.device_count() == 2
    batches, params = [tiny.batch(seed) for seed in range(3)], tiny.params(MODEL)
    found = trained(batches, params, l2=0.3, clip=0.5, average=0.5)  # Two steps, and then one.
    first = second = mean = jax.tree.map(np.zeros_like, params)
    for t, batch in enumerate(batches, 1):
        g = tiny.gradients(MODEL, params, batch, jax.random.key(0))[0]
        g = jax.tree.map(lambda g, p: np.clip(g + 0.6 * p, -0.5, 0.5), g, params)
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, g)
        second = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, second, g)
        params = jax.tree.map(
            lambda p, m, v, t=t: p - 1e-3 * m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8),
            params, first, second,
        )  # fmt: skip
        mean = jax.tree.map(lambda a, p, t=t: p if t == 1 else (a + p) / 2, mean, params)
    assert found.step == 3
    tiny.assert_close(found.params, params, 2e-5)
    tiny.assert_close(found.optimiser[2][0].mu, first)
    tiny.assert_close(devices.weights_in_use(found), mean, 2e-5)


def test_the_share_in_bfloat16_by_hand():
    def products(x, y):
        return jnp.dot(*(z.astype("bfloat16") for z in (x, y))), x[:1] @ y

    text = jax.jit(products).lower(np.ones((3, 4), "f"), np.ones((4, 5), "f")).as_text()
    assert tiny.share_in_bfloat16(text) == pytest.approx(60 / 80)


def test_one_update_widens_the_gap_between_a_positive_and_its_negative():
    batch = tiny.batch(pairs=8)
    first = np.float32(np.arange(8) == 0)
    batch = batch._replace(weight=first, negative_weight=first, words=0 * batch.words)

    def gap(params):
        scorer = Scorer(MODEL, params, SearchSpec())
        items = scorer.embed(take(batch.inputs, 0), batch.items[0], np.array([True, False, True]))
        positive, negative = scorer.match(
            take(items, np.array([0, 2])), take(items, np.array([1, 1]))
        ).score
        return positive - negative

    params = tiny.params(MODEL)
    assert gap(trained([batch], params).params) > gap(params)


def test_the_optimiser_state_is_sharded_and_the_state_donated():
    trainer = trainer_with()
    state = trainer.place(trainer.start(tiny.params(MODEL)))
    moment = state.optimiser[2][0].mu["decoder"]["output"]
    assert [shard.data.size for shard in moment.addressable_shards] == [59, 59]  # Of 13 x 9.
    trainer(state, trainer.put(stacked([tiny.batch(pairs=8)] * 2), 1), Resident())
    assert moment.is_deleted()
    assert state.params["decoder"]["output"].is_deleted()


@pytest.mark.parametrize(("platform", "target"), [("gpu", "cuda"), ("tpu", "tpu")])
def test_the_paper_sized_step_scorer_and_search_lower_for_accelerators(platform, target):
    model = Nor(ModelSpec(50_015, 92_295, **computed_as(hardware.PLATFORMS[platform])))
    bucket = buckets.Bucket(4, 8)
    trainer = devices.Trainer(model, optimiser.build(optimiser.OptimiserSpec()), 0, [bucket])
    batch, shaped = tiny.batch(size=224), jax.ShapeDtypeStruct
    plain = jax.eval_shape(lambda: trainer.start(step.initial_params(model, 0, batch)))
    batch = batch._replace(inputs={}, lengths=np.ones((4, 2), np.int32))
    sent = trainer.put(stacked([batch] * 2), 2)
    state = jax.eval_shape(trainer.aligned, plain)
    dealt = jax.eval_shape(lambda t: jax.tree.map(lambda x: step.slices(x, 2), t), state.optimiser)
    held = Resident({"pictures": shaped((2, 25_008, 224, 224, 3), "uint8")}, 2)
    one = jax.jit(functools.partial(trainer.compiled, bucket))
    scorer, grid = Scorer(model, None, SearchSpec(no_repeat=3)), np.zeros((9, 16), np.int32)
    items = Items(shaped((64, 196, 64), "float16"), shaped((64, 300), "float32"))
    blocks = Blocks(grid[:, 0], grid, grid.ravel())
    programs = [
        one.trace(state._replace(optimiser=dealt), sent.batches, sent.cursor, held),
        scorer.compiled["comment"].trace(plain.params, items, items),
        scorer.compiled["lists"].trace(plain.params, items, items, grid[:, 0], grid, True),
        scorer.compiled["grouped"].trace(plain.params, items, items, blocks, blocks),
    ]
    texts = [program.lower(lowering_platforms=(target,)).as_text() for program in programs]
    assert min(map(tiny.share_in_bfloat16, texts)) > 0.99
    assert not re.findall(r"callback|stablehlo\.(?:send|recv|infeed|outfeed)", "".join(texts))
    assert "576x92416xbf16" in texts[0]
    assert "stablehlo.case" not in texts[0]
