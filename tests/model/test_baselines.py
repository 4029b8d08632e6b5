import jax
import numpy as np
import optax
import pytest

from jaxnor.model import baselines
from jaxnor.model.beam_search import SearchSpec
from jaxnor.model.interface import Batch, take
from jaxnor.scoring.scorer import Scorer
from jaxnor.training import step
from tests import tiny


@pytest.mark.parametrize(
    "kind", [baselines.Nrt, baselines.Dvbpr, baselines.SetRnn, baselines.Ibr, baselines.BprDae]
)
def test_each_network_learns_which_styles_go_together(kind):
    """Tops 0 and 1 go with bottoms 2 and 3 in turn. Their comments are words 4 and 5."""
    style, rng = np.array([0, 1, 0, 1]), np.random.default_rng(0)
    inputs = {
        "pictures": np.broadcast_to(
            np.uint8([[250, 0, 0], [0, 0, 250]])[style, None, None], (4, 8, 8, 3)
        ),
        "summary": np.float32(np.hstack([4 * np.eye(2)[style], rng.normal(size=(4, 4))])),
    }
    items, ones = np.int32([[0, 2, 3], [1, 3, 2]]), np.ones(2, np.float32)
    batch = Batch(
        items,
        np.zeros(2, bool),
        ones,
        ones,
        np.int32([[[4, 2]], [[5, 2]]]),
        np.zeros((2, 2, 0), bool),
        take(inputs, items),
    )
    model, adam = (
        kind(tiny.spec(vocabulary=6 * kind.writes_comments, match_width=16)),
        optax.adam(3e-4 if kind is baselines.Dvbpr else 0.02),
    )

    batch = jax.device_put(batch)

    @jax.jit
    def update(params, state, number):
        updates, state = adam.update(
            step.gradients(model, params, batch, jax.random.key(number))[0], state
        )
        return optax.apply_updates(params, updates), state

    params = step.initial_params(model, 0, batch)
    state = adam.init(params)
    for number in range(60 if kind is baselines.Dvbpr else 300):
        params, state = update(params, state, number)
    scorer = Scorer(model, params, SearchSpec(max_words=2))
    found = scorer.embed(inputs, np.arange(4), np.arange(4) < 2)
    right, wrong = (
        scorer.match(take(found, items[:, 0]), take(found, items[:, n])).score for n in (1, 2)
    )
    assert (right > wrong + 2).all()
    if kind.writes_comments:
        assert scorer.comment(take(found, items[:, 0]), take(found, items[:, 1])).words[
            :, 0
        ].tolist() == [4, 5]
