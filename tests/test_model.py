import dataclasses
import functools
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxnor.data_pipeline.prepare import vocabulary
from jaxnor.model import convolution, decoder, lookup, pooling, recurrence, spec, word_loss
from jaxnor.model.nor import Nor
from jaxnor.training import step
from tests import equations, support, tiny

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
    return jax.jit(functools.partial(step.gradients, model))(params, batch, jax.random.key(0))


@pytest.mark.parametrize("name", ABLATIONS)
def test_losses_follow_the_equations(name):
    model, batch = Nor(tiny.spec(**ABLATIONS[name])), tiny.batch()
    params = tiny.params(model)
    with jax.numpy_rank_promotion("raise"):
        losses = jax.jit(model.apply)({"params": params}, batch)
    expected = equations.losses(params, 4, batch)
    assert (losses["matching"], losses.get("generation", 0)) == pytest.approx(expected, rel=1e-4)


def test_gradient_matches_finite_differences_of_the_equations():
    model, batch, rng = Nor(tiny.SPEC), tiny.batch(pairs=2), np.random.default_rng(1)
    params = tiny.params(model)
    found = gradients(model, params, batch)[0]
    for part in params:
        way = jax.tree.map(lambda x: rng.normal(size=x.shape), params[part])
        ends = [jax.tree.map(lambda x, d, h=h: x + h * d, params[part], way) for h in (1e-6, -1e-6)]
        above, below = (sum(equations.losses(params | {part: end}, 4, batch)) for end in ends)
        slope = sum(jax.tree.leaves(jax.tree.map(np.vdot, found[part], way)))
        assert slope == pytest.approx((above - below) / 2e-6, rel=2e-3), part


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
    kernels = convolution.Kernels(*(rng.normal(0, 0.4, n).astype(np.float32) for n in shapes))
    if case == "dead channels":
        kernels.first_bias[0] = kernels.second_bias[1] = -1000
    given = kernels, awkward_pictures(case, sizes.pool, rng), rng.standard_normal((4, 6, 6), "f")
    found = through(convolution.sparse_regions, sizes, *given)
    tiny.assert_close(found, through(convolution.dense_regions, tiny.spec(pool=sizes.pool), *given))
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
    return convolution.Kernels(*weights), pictures, np.float32(cotangent)


def test_the_sparse_gradient_in_bfloat16_is_exact_where_nothing_is_rounded():
    given, sizes = exact_in_bfloat16(8, 32, 48), spec.ModelSpec(1, 0, channels=8, picture_batch=0)
    found = through(
        convolution.sparse_regions, dataclasses.replace(sizes, dtype="bfloat16"), *given
    )
    tiny.assert_close(found, through(convolution.dense_regions, sizes, *given), 1e-6)


def test_the_papers_encoder_has_the_same_gradient_with_winograds_convolution():
    rng, sizes = np.random.default_rng(3), spec.ModelSpec(1, 0, winograd_from=32)
    shapes = (3, 3, 3, 32), 32, (3, 3, 32, 32), 32
    kernels = convolution.Kernels(*(rng.normal(0, 0.1, n).astype(np.float32) for n in shapes))
    given = kernels, awkward_pictures("ties", 16, rng), rng.standard_normal((4, 6, 64), "f")
    found = through(convolution.sparse_regions, sizes, *given)
    tiny.assert_close(found, through(convolution.dense_regions, sizes, *given))
    assert "1x3x32x32" in through.lower(convolution.sparse_regions, sizes, *given).as_text()


@pytest.mark.parametrize("words", [7, word_loss.LARGE_VOCABULARY])
def test_word_loss_equals_the_padded_loss_for_any_number_of_words(words):
    rng, sizes = np.random.default_rng(0), tiny.spec(token_chunk=16)
    hidden, kernel = jnp.array(rng.normal(size=(40, 5))), jnp.array(rng.normal(size=(5, words)))
    targets = jnp.array(rng.integers(words, size=40))

    def padded(hidden, kernel, real):
        return optax.softmax_cross_entropy_with_integer_labels(hidden @ kernel, targets) @ real

    def packed(hidden, kernel, real):
        return word_loss.word_loss(sizes, hidden, kernel, targets, real)

    ours, theirs = (
        jax.jit(jax.value_and_grad(lambda *a, f=f: 3 * f(*a), (0, 1))) for f in (packed, padded)
    )
    for count in range(41):
        real = rng.permutation(40) < count
        tiny.assert_close(ours(hidden, kernel, real), theirs(hidden, kernel, real))
    assert ours._cache_size() == 1


@pytest.mark.parametrize("room", [5, 16, 37, 64])
def test_word_loss_in_a_fixed_room_on_an_aligned_vocabulary_equals_the_padded_loss(room):
    rng = np.random.default_rng(room)
    sizes = tiny.spec(vocabulary=7, spare_words=3, token_chunk=16, token_room=room)
    hidden, kernel = rng.standard_normal((40, 5), "f"), rng.standard_normal((5, 10), "f")
    targets = jnp.array(rng.integers(7, size=40))

    def padded(hidden, kernel, real):
        logits = hidden @ kernel[:, :7]
        return optax.softmax_cross_entropy_with_integer_labels(logits, targets) @ real

    def packed(hidden, kernel, real):
        return word_loss.word_loss(sizes, hidden, kernel, targets, real)

    ours, theirs = (jax.jit(jax.value_and_grad(f, (0, 1))) for f in (packed, padded))
    for count in (0, room // 2, room):
        real = rng.permutation(40) < count
        tiny.assert_close(ours(hidden, kernel, real), theirs(hidden, kernel, real))


@pytest.mark.parametrize(("words", "unroll"), [(1, False), (4, False), (3, True)])
def test_the_recurrences_own_gradient_equals_autodiff(words, unroll):
    rng, sizes = np.random.default_rng(0), tiny.spec(unroll=unroll)
    shapes = (7, 27), (6, 21), (3, 8, 6), (3, 2, 7), (words, 3, 2, 21), (words, 3, 2, 13)
    *given, cotangent = (jnp.array(rng.normal(0, 0.5, shape), "f") for shape in shapes)

    def plain(sizes, weights, regions, first, gates):
        views = [recurrence.look(sizes, weights, regions, first)]
        for word in gates:
            views.append(recurrence.advance(sizes, weights, regions, views[-1], word))
        return jnp.stack([view.output() for view in views[1:]])

    def there_and_back(read):
        weights = recurrence.Recurrent(*given[:2])
        outputs, pull_back = jax.vjp(functools.partial(read, sizes), weights, *given[2:])
        return outputs, pull_back(cotangent)

    tiny.assert_close(
        *(jax.jit(there_and_back, static_argnums=0)(f) for f in (recurrence.read, plain))
    )


def test_a_tables_gradient_sums_repeated_rows_and_ignores_those_past_its_end():
    rows, cotangent = jnp.array([[2, 0], [2, 9]]), jnp.array([[[1.0], [2]], [[4], [8]]])
    found, pull_back = jax.vjp(lambda x: lookup.rows_of(x, rows), jnp.array([[5.0], [6], [7], [8]]))
    assert found.ravel().tolist() == [7, 5, 7, 0]
    assert pull_back(cotangent)[0].ravel().tolist() == [2, 0, 5, 0]


def test_running_only_unfinished_comments_changes_no_loss_or_gradient():
    rng, sizes = np.random.default_rng(0), tiny.spec(early_words=2)
    weights = decoder.DecoderWeights(**tiny.params(Nor(tiny.SPEC))["decoder"])
    prompts = decoder.Prompt(*(rng.standard_normal(n, np.float32) for n in ((4, 20), (4, 8, 6))))
    ours, padded = (
        jax.jit(jax.value_and_grad(functools.partial(decoder.comment_loss, each), (0, 1)))
        for each in (sizes, tiny.SPEC)
    )
    for unfinished in range(9):  # From no group to all, the last of them part full.
        lengths = np.where(
            rng.permutation(8) < unfinished, *rng.integers([[3], [0]], [[6], [3]], (2, 8))
        )
        words = rng.integers(4, 9, (4, 2, 5)) * (np.arange(5) < lengths.reshape(4, 2, 1))
        tiny.assert_close(ours(weights, prompts, words), padded(weights, prompts, words))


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


def test_the_accelerator_path_imports_with_only_jax_flax_and_optax():
    blocked = "grain tensorflow_datasets nltk ml_collections PIL orbax jaxtyping tqdm pyarrow"
    program = (
        f"import sys; sys.modules.update(dict.fromkeys({blocked.split()}))\n"
        "import jaxnor.model.nor, jaxnor.model.nor_plus, jaxnor.training.devices\n"
        "import jaxnor.scoring.scorer, jaxnor.training.encoder_choice\n"
        "import jaxnor.model.editor.perception, jaxnor.model.editor.shape"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=support.ROOT).returncode == 0


def test_the_pipeline_imports_nothing_of_jaxnor():
    sources = list((support.ROOT / "data_pipeline").rglob("*.py"))
    assert sources
    assert not [
        p for p in sources if any(f"{w} jaxnor" in p.read_text() for w in ("from", "import"))
    ]
