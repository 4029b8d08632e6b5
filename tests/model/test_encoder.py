import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxnor.model import encoder, pooling, spec
from tests import tiny


def awkward_pictures(case, pool, rng):
    pictures = rng.integers(256, size=(4, 2 * pool, 3 * pool, 3), dtype=np.uint8)
    if case == "ties":  # Flat areas, where only the zero padding tells positions apart.
        pictures[:2], pictures[2:, :, 5:] = 255, 40
    if case == "borders":  # All that stands out is on the edges and corners.
        pictures[:, 1:-1, 1:-1] = 127
    return pictures


@functools.partial(jax.jit, static_argnums=(0, 1))
def through(regions, sizes, kernels, pictures, cotangent):
    values, pull_back = jax.vjp(lambda k: regions(sizes, k, pictures), kernels)
    return values, regions(sizes, kernels, pictures), pull_back(cotangent)


WAYS = {
    "all at once": {"picture_batch": 0},
    "winograd": {"picture_batch": 1, "winograd_from": 8},
    "odd windows": {"picture_batch": 3, "pool": 3, "winograd_from": 1},
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("case", ["noise", "ties", "borders", "dead channels"])
def test_sparse_gradient_equals_autodiff(case, way):
    rng, sizes = np.random.default_rng(2), tiny.spec(**WAYS[way])
    shapes = (3, 3, 3, 3), 3, (3, 3, 3, 3), 3
    kernels = encoder.Kernels(*(rng.normal(0, 0.4, n).astype(np.float32) for n in shapes))
    if case == "dead channels":
        kernels.first_bias[0] = kernels.second_bias[1] = -1000
    given = kernels, awkward_pictures(case, sizes.pool, rng), rng.standard_normal((4, 6, 6), "f")
    found = through(encoder.sparse_regions, sizes, *given)
    tiny.assert_close(found, through(encoder.dense_regions, tiny.spec(pool=sizes.pool), *given))
    assert np.abs(found[2][0].second).max() > 0


def test_pooling_finds_the_first_of_tied_maxima():
    features = np.random.default_rng(0).integers(6, size=(2, 8, 12, 3)).astype(np.float32)
    windows = features.reshape(2, 2, 4, 3, 4, 3).swapaxes(2, 3).reshape(2, 6, 16, 3)
    for tile in (1, 2, 4):
        tiled = pooling.TiledMap([features[:, row::tile] for row in range(tile)])
        found = jax.jit(lambda tiled=tiled: pooling.maxima(tiled, 4))()
        np.testing.assert_equal(jax.device_get(found), (windows.max(2), windows.argmax(2)))


@pytest.mark.parametrize(
    "way",
    [
        pooling.packed_maxima,
        pooling.packed_maxima_and_activity,
        lambda x, n: pooling.maxima(pooling.TiledMap([x]), n),
    ],
)
def test_pooling_in_bfloat16_gives_a_place_inside_the_window_with_ties_and_nan(way):
    """Unchecked gathers use these places."""
    rng = np.random.default_rng(0)
    features = rng.choice([0, -0.0, 1e-30, 1, 1.001, 300, np.inf], size=(4, 32, 48, 5))
    features[1], features[2] = 0, np.nan
    features[3][rng.random(features.shape[1:]) < 0.004] = -np.nan
    features = jnp.array(features, "bfloat16")
    windows = np.float32(features).reshape(4, 2, 16, 3, 16, 5).swapaxes(2, 3).reshape(4, 6, 256, 5)
    values, places, *_ = jax.device_get(jax.jit(way, static_argnums=1)(features, 16))
    assert 0 <= places.min() <= places.max() < 256
    clean = ~np.isnan(windows).any(axis=2)
    assert 0 < clean[3].mean() < 1
    np.testing.assert_equal(places[clean], windows.argmax(2)[clean])
    np.testing.assert_equal(values[clean], windows.max(2)[clean])


def exact_in_bfloat16(channels, height, width):
    """Pixels of -1 and 1 and weights of few bits, so that neither layer is rounded."""
    rng, shapes = np.random.default_rng(4), ((3, 3, 3), (), (3, 3, channels), ())
    weights = (rng.choice(np.float32([-1, 0, 0, 0, 1]), (*n, channels)) for n in shapes)
    pictures = 255 * rng.integers(2, size=(3, height, width, 3), dtype=np.uint8)
    pictures[0, :, 20:] = 255
    cotangent = rng.integers(-9, 9, (3, height * width // 256, 2 * channels))
    return encoder.Kernels(*weights), pictures, np.float32(cotangent)


def test_the_sparse_gradient_in_bfloat16_is_exact_where_nothing_is_rounded():
    given, sizes = exact_in_bfloat16(8, 32, 48), spec.ModelSpec(1, 0, channels=8, picture_batch=0)
    found = through(encoder.sparse_regions, dataclasses.replace(sizes, dtype="bfloat16"), *given)
    tiny.assert_close(found, through(encoder.dense_regions, sizes, *given), 1e-6)


def test_the_papers_encoder_has_the_same_gradient_with_winograds_convolution():
    rng, sizes = np.random.default_rng(3), spec.ModelSpec(1, 0, winograd_from=32)
    shapes = (3, 3, 3, 32), 32, (3, 3, 32, 32), 32
    kernels = encoder.Kernels(*(rng.normal(0, 0.1, n).astype(np.float32) for n in shapes))
    given = kernels, awkward_pictures("ties", 16, rng), rng.standard_normal((4, 6, 64), "f")
    found = through(encoder.sparse_regions, sizes, *given)
    tiny.assert_close(found, through(encoder.dense_regions, sizes, *given))
    assert "1x3x32x32" in through.lower(encoder.sparse_regions, sizes, *given).as_text()
