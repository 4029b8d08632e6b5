import jax
import numpy as np
import pytest

from jaxnor.data_pipeline.prepare import vocabulary
from jaxnor.model import spec
from jaxnor.model.nor import Nor
from jaxnor.training import step
from tests import equations, tiny

ABLATIONS = {
    "nor": {},
    "cg": {"vocabulary": 0},
    "lf": {"vocabulary": 0, "pictures": False},
    "wlf": {"latent_factors": False},
    "no": {"mutual_attention": False, "cross_attention": False},
    "ma": {"cross_attention": False},
    "ca": {"mutual_attention": False},
    "dense": {"encoder": "dense"},
}


def gradients(model, params, batch):
    return tiny.gradients(model, params, batch, jax.random.key(0))


@pytest.mark.parametrize("name", ABLATIONS)
def test_losses_follow_the_equations(name):
    model, batch = Nor(tiny.spec(**ABLATIONS[name])), tiny.batch()
    params = tiny.params(model)
    with jax.numpy_rank_promotion("raise"):
        losses = jax.jit(model.apply)({"params": params}, batch)
    expected = equations.losses(params, 4, batch)
    assert (losses["matching"], losses.get("generation", 0)) == pytest.approx(expected, rel=1e-4)


def test_gradient_matches_finite_differences_of_the_equations():
    model = Nor(tiny.SPEC)
    batch = tiny.batch()
    rng = np.random.default_rng(1)
    params = tiny.params(model)
    found = gradients(model, params, batch)[0]
    for part in params:
        way = jax.tree.map(lambda x: rng.normal(size=x.shape), params[part])
        ends = [jax.tree.map(lambda x, d, h=h: x + h * d, params[part], way) for h in (1e-6, -1e-6)]
        above, below = (sum(equations.losses(params | {part: end}, 4, batch)) for end in ends)
        slope = sum(jax.tree.leaves(jax.tree.map(np.vdot, found[part], way)))
        assert slope == pytest.approx((above - below) / 2e-6, rel=2e-3), part


def test_bfloat16_gradients_point_the_same_way():
    sizes, batch = tiny.spec(channels=16, pool=16, picture_batch=0), tiny.batch(pairs=8, size=32)
    params = step.initial_params(Nor(sizes), 0, batch)
    exact, rough = (
        gradients(Nor(tiny.spec(**vars(sizes) | {"dtype": dtype})), params, batch)
        for dtype in ("float32", "bfloat16")
    )
    for part in params:
        one, other = (
            np.concatenate([x.ravel() for x in jax.tree.leaves(g[0][part])]) for g in (exact, rough)
        )
        assert other.dtype == np.float32
        assert one @ other / np.linalg.norm(one) / np.linalg.norm(other) >= 0.99, part
    tiny.assert_close(rough[1], exact[1], 0.01)


def test_the_paper_sized_model_has_97_million_parameters():
    model = Nor(spec.ModelSpec(items=50_015, vocabulary=92_295))
    shapes = jax.eval_shape(lambda: step.initial_params(model, 0, tiny.batch(size=224)))
    encoder, attention = 27 * 32 + 288 * 32 + 64, 2 * 64 * 64 + 64 + 64 * 300
    gru = (300 + 64 + 512 + 1) * 1536 + 1200 * 512 + 512 * 64
    expected = encoder + attention + 50_015 * 300 + 1202 * 256 + gru + 92_295 * (300 + 576)
    assert sum(x.size for x in jax.tree.leaves(shapes)) == expected


def test_the_model_and_the_pipeline_agree_on_the_marks():
    for name in ("PAD", "START", "END", "UNKNOWN"):
        assert getattr(spec, name) == getattr(vocabulary, name)
