import jax
import numpy as np

from jaxnor.model import listwise
from jaxnor.model.interface import take
from jaxnor.model.nor_plus import NorPlus
from jaxnor.runtime.placement import DEVICES
from jaxnor.training import step
from tests import tiny


def test_in_batch_loss_by_hand():
    logits = np.log(np.float32([[[[4, 2, 9, 2], [1, 3, 1, 1]]], [[[5, 5, 5, 5], [9, 9, 9, 1]]]]))
    rivals = np.array([[[0, 1, 0, 1], [1, 0, 0, 0]], [[1, 1, 0, 1], [0, 0, 0, 0]]], bool)
    losses = jax.pmap(listwise.in_batch, DEVICES)(logits, rivals)
    np.testing.assert_allclose(losses.ravel(), -np.log([4 / 8, 3 / 4, 5 / 20, 1]), atol=1e-6)


def test_hard_negatives_are_rivals_and_favour_high_scores():
    logits = np.tile(np.float32([0, 0, 0, 30, 30, -30]), (2, 3, 1))
    rivals = np.tile(np.array([0, 0, 1, 1, 0, 0], bool), (2, 3, 1))
    choose = jax.pmap(lambda x, r: listwise.hard_negatives(jax.random.key(0), x, r, 3), DEVICES)
    chosen, exists = (np.asarray(x).reshape(6, 4) for x in choose(logits, rivals))
    assert chosen[:, :3].tolist() == [[own, 3, 2] for own in range(6)]
    assert exists.tolist() == [[True, True, True, False]] * 6


def test_listwise_negatives_are_gathered_across_devices():
    rng = np.random.default_rng(0)
    quiet = {"input_dropout": 0.0, "hidden_dropout": 0.0}
    model = NorPlus(tiny.spec(vocabulary=0, towers=2, tower_width=8, retrieval_width=4, **quiet))
    shapes = {"summary": (5,), "colours": (4,), "regions": (4, 6), "popularity": ()}
    inputs = {name: rng.random((4, 3, *shape), np.float32) for name, shape in shapes.items()}
    batch = tiny.batch()._replace(
        inputs=inputs, rivals=np.repeat(~np.eye(4, dtype=bool)[:, None], 2, 1)
    )
    params = tiny.params(model, batch)

    params = jax.device_put(params)

    def on(count):
        shares = jax.tree.map(lambda x: x.reshape(count, -1, *x.shape[1:]), batch)
        summed = jax.pmap(
            lambda b: jax.lax.psum(step.gradients(model, params, b, jax.random.key(0)), DEVICES),
            DEVICES,
        )
        return take(jax.device_get(summed(shares)), 0)

    tiny.assert_close(on(2), on(1), 1e-3)
