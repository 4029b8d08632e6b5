"""The editor's networks and its gradient steps, against hand arithmetic and other readings."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.signal

from jaxnor import config as configs
from jaxnor.data_pipeline.photos.labels import ATR
from jaxnor.editing import networks
from jaxnor.model import lab
from jaxnor.model.editor import blocks, fashionability, texture
from jaxnor.model.editor.fashionability import EditSpec
from jaxnor.model.editor.shape import ShapeVae
from jaxnor.training import step
from tests import tiny

RNG = np.random.default_rng(0)
LABELS = RNG.integers(8, size=(2, 4, 2)).repeat(4, 1).repeat(4, 2).astype(np.uint8)
INPUTS = {"labels": LABELS, "pixels": RNG.integers(256, size=(2, 16, 8, 3), dtype=np.uint8)}


def drawn_params(module):
    """Random weights, without compiling the initialisers."""
    example = jax.tree.map(lambda x: x[:1], INPUTS)
    shapes = jax.eval_shape(lambda: blocks.initial_params(module, 0, example))
    rng = np.random.default_rng(0)
    return jax.tree.map(lambda x: rng.normal(0, 0.2, x.shape).astype(np.float32), shapes)


def test_lab_has_the_published_values_and_comes_back():
    rgb = np.array([[255, 255, 255], [255, 0, 0], [0, 0, 255], [0, 0, 0]], np.uint8)
    expected = [[100, 0, 0], [53.24, 80.09, 67.20], [32.30, 79.19, -107.86], [0, 0, 0]]
    np.testing.assert_allclose(lab.from_rgb(rgb), expected, atol=0.05)
    np.testing.assert_array_equal(
        lab.to_rgb(lab.from_rgb(INPUTS["pixels"])).round(), INPUTS["pixels"]
    )
    assert np.isfinite(jax.grad(lambda x: lab.to_rgb(x).sum())(jnp.zeros((1, 3)))).all()


@pytest.mark.parametrize(("size", "side", "stride"), [(4, 3, 1), (6, 4, 2), (20, 7, 1), (30, 3, 2)])
def test_a_convolution_equals_scipys(size, side, stride):
    x = RNG.normal(size=(1, size, size, 3)).astype(np.float32)
    layer = blocks.Conv(2, side, "float32", stride)
    found, weights = layer.init_with_output(jax.random.key(0), jnp.array(x))
    padded = np.pad(x[0], [(side // 2,) * 2] * 2 + [(0, 0)])
    expected = scipy.signal.correlate(
        padded, np.asarray(weights["params"]["kernel"][..., 1]), "valid"
    )
    np.testing.assert_allclose(found[0, ..., 1], expected[::stride, ::stride, 0], atol=1e-5)


def test_doubling_equals_scattering_the_kernel():
    x = RNG.normal(size=(1, 3, 2, 4))
    kernel = RNG.normal(size=(3, 3, 4, 5))
    expected = np.zeros((7, 5, 5))
    for y, across in np.ndindex(3, 2):
        expected[2 * y : 2 * y + 3, 2 * across : 2 * across + 3] += x[0, y, across] @ kernel
    np.testing.assert_allclose(
        blocks.doubled(jnp.array(x), jnp.array(kernel), "float32")[0], expected[1:, 1:], atol=1e-5
    )


def test_region_pooling_and_boundaries_by_hand():
    labels = jnp.array([[[0, 0, 2]]], jnp.uint8)
    features = jnp.array([[[[1.0], [3.0], [7.0]]]])
    assert texture.pooled(features, labels, 3).ravel().tolist() == [2, 0, 7]
    assert texture.layout(labels, 3)[0, 0, :, -1].tolist() == [0, 1, 1]


def test_the_default_networks_have_the_papers_sizes():
    modules = networks.build(configs.load("fashionpp"), ATR)
    example = {
        "labels": np.zeros((1, 256, 256), np.uint8),
        "pixels": np.zeros((1, 256, 256, 3), np.uint8),
    }
    shapes = jax.eval_shape(lambda: blocks.initial_params(modules["texture"], 0, example))
    assert sum(x.size for x in jax.tree.leaves(shapes["generator"])) // 10**6 == 182
    assert shapes["discriminators"]["Conv_0"]["kernel"].shape == (4, 4, 22, 64)
    assert modules["shape"].widths == (16, 32, 64, 128, 128, 128, 128, 128)
    assert ShapeVae(18, (64, 32)).widths == (16, 32, 64, 128, 128)  # It ends at 4 x 2.


def test_each_player_is_trained_by_its_own_loss_alone():
    gan = texture.TextureGan(8, lambda x: [x / 255], 4, 2, 2, 2, halvings=1, residuals=0, pixel=1.0)
    params = drawn_params(gan)
    batch = blocks.PhotoBatch(np.arange(2), np.ones(2, np.float32), INPUTS)
    batch = jax.device_put(batch)

    def total(params, of_discriminator):
        losses = gan.apply({"params": params}, batch, rngs={"dropout": jax.random.key(0)})
        return sum(x * (of_discriminator == (k == "discriminator")) for k, x in losses.items())

    gradient = jax.jit(jax.grad(total))
    for of_discriminator, expected in (
        (True, {"discriminators"}),
        (False, {"encoder", "generator"}),
    ):
        parts = gradient(params, of_discriminator).items()
        assert {k for k, x in parts if any(map(np.any, jax.tree.leaves(x)))} == expected


def test_a_garments_shape_code_depends_on_its_own_mask_alone():
    vae = ShapeVae(8, (16, 8), width=2, residuals=1)
    other = LABELS[:1].copy()
    params = drawn_params(vae)
    other[other == 4] = 0
    first, second = jax.jit(vae.apply, static_argnames="method")(
        {"params": params}, np.concatenate([LABELS[:1], other]), method="encode"
    )
    assert (np.abs(first - second).max(axis=1) > 1e-6).tolist() == [True, False, False, False, True]


def test_both_generators_lower_for_accelerators_in_bfloat16():
    batch = blocks.PhotoBatch(np.arange(2), np.ones(2, np.float32), INPUTS)
    gan = texture.TextureGan(8, halvings=1, residuals=1, dtype="bfloat16")
    for module in (gan, ShapeVae(8, (16, 8), residuals=1, dtype="bfloat16")):
        params = jax.eval_shape(
            lambda m=module: blocks.initial_params(m, 0, jax.tree.map(lambda x: x[:1], INPUTS))
        )
        traced = jax.jit(step.gradients, static_argnums=0).trace(
            module, params, batch, jax.random.key(0)
        )
        for platform in ("cuda", "tpu"):
            text = traced.lower(lowering_platforms=(platform,)).as_text()
            assert tiny.share_in_bfloat16(text) > 0.9  # Pooling and the codes stay in float32.


def linear_classifier(slope):
    """Weights under which the logit is `slope` times the outfit, wherever that is above -100."""
    shapes = jax.eval_shape(fashionability.Classifier().init, jax.random.key(0), slope)["params"]
    params = jax.tree.map(lambda x: np.zeros(x.shape, np.float32), shapes)
    params["Dense_0"]["kernel"][:, 0] = slope.ravel()
    params["Dense_0"]["bias"][0] = params["Dense_3"]["bias"][0] = 100
    params["Dense_1"]["kernel"][0, 0] = params["Dense_2"]["kernel"][0, 0] = 1
    params["Dense_3"]["kernel"][0, 1] = 1
    return params


SLOPE = np.array([[1, 0], [9, 9], [3, -4], [0, 0]], np.float32)


def test_steps_are_plain_gradient_descent_on_the_allowed_garment_that_pulls_most():
    allowed = np.array([[[1, 1], [0, 0], [1, 1], [1, 1]], [[1, 0], [0, 0], [0, 0], [0, 0]]], bool)
    start = np.zeros((2, 4, 2), np.float32)
    garments, path, scores = fashionability.edit(
        EditSpec(0.1), linear_classifier(SLOPE), start, allowed, 0 * SLOPE
    )
    expected = np.zeros((4, 2))
    for k in range(1, 11):
        expected[2] += 0.1 * SLOPE[2] / (1 + np.exp(SLOPE[2] @ expected[2]))
        np.testing.assert_allclose(path[0, k], expected, atol=1e-4)
    assert garments.tolist() == [2, 0]
    assert np.count_nonzero(path[1, -1]) == 1
    np.testing.assert_allclose(scores[0, :2], [0, 0.05 * 25], atol=1e-4)


def test_even_steps_move_a_well_scored_outfit_and_never_lower_a_score():
    spec = EditSpec(0.5, even_steps=True)
    allowed = np.ones((1, 4, 2), bool)
    _, path, _ = fashionability.edit(
        spec, linear_classifier(SLOPE), 9 * allowed.astype("f"), allowed, 0 * SLOPE
    )
    np.testing.assert_allclose(np.linalg.norm(np.diff(path[0], axis=0), axis=(1, 2)), 0.5, 1e-4)
    params = jax.tree.map(
        lambda x: RNG.normal(0, 0.1, x.shape).astype("f"), linear_classifier(SLOPE)
    )
    outfits = RNG.normal(size=(50, 4, 2)).astype(np.float32)
    given = params, outfits, allowed.repeat(50, 0), 0 * SLOPE
    _, _, scores = fashionability.edit(EditSpec(3.0, True), *given)
    assert (np.diff(scores) >= 0).all()


def test_choosing_by_gain_takes_the_garment_that_a_typical_one_would_best_replace():
    """Typical garments gain 4, 90 (but it is not allowed), -5 and 0."""
    start = np.zeros((1, 4, 2), np.float32)
    allowed = np.ones((1, 4, 2), bool)
    allowed[0, 1] = False
    typical = np.array([[4, 0], [5, 5], [1, 2], [7, 7]], np.float32)
    given = linear_classifier(SLOPE), start, allowed, typical
    assert fashionability.edit(EditSpec(), *given)[0] == 2
    assert fashionability.edit(EditSpec(by_gain=True), *given)[0] == 0


@pytest.mark.parametrize(("typical", "way"), [((4, 8), (3, 4)), ((-20, 2), (1, 1))])
def test_a_pull_turns_a_step_but_never_against_the_score(typical, way):
    """The gradient is (1, 0), and the pull half of the way to the typical garment."""
    allowed = np.arange(4)[None, :, None].repeat(2, 2) == 0
    typical = np.tile(np.float32(typical), (4, 1))
    start = np.zeros((1, 4, 2), np.float32)
    spec = EditSpec(1.0, True, pull=0.5)
    _, path, _ = fashionability.edit(spec, linear_classifier(SLOPE), start, allowed, typical)
    np.testing.assert_allclose(path[0, 1, 0], way / np.linalg.norm(way), atol=1e-5)


def test_an_outfit_is_fine_if_its_probability_gains_too_little():
    logits = np.array([[0, np.log(3)], [0, np.log(1.5)], [4, 40], [1, 0]])  # 0.25, 0.1, 0.02, < 0
    assert EditSpec(least_gain=0.2).is_fine(logits).tolist() == [False, True, True, True]
    assert not EditSpec().is_fine(logits).any()


def test_contrast_by_hand_leaves_out_the_edges_between_regions():
    picture = jnp.array([[[[0.0, 0, 0], [0.5, 0.1, -0.2], [-1, 1, 1]]]])
    found = texture.contrasts(picture, jnp.array([[[4, 4, 0]]], jnp.uint8))
    np.testing.assert_allclose(found[0, 0], [[0, 0], [0.5, 0.6], [0, 0]], atol=1e-6)
