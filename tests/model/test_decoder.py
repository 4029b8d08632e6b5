import functools

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxnor.model import decoder, latent, recurrence, word_loss
from jaxnor.model.nor import Nor
from tests import tiny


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


@pytest.mark.parametrize("bucket", [5, 16, 37, 64])
def test_word_loss_in_a_fixed_bucket_on_an_aligned_vocabulary_equals_the_padded_loss(bucket):
    rng = np.random.default_rng(bucket)
    sizes = tiny.spec(vocabulary=7, spare_words=3, token_chunk=16, token_bucket=bucket)
    hidden, kernel = rng.standard_normal((40, 5), "f"), rng.standard_normal((5, 10), "f")
    targets = jnp.array(rng.integers(7, size=40))

    def padded(hidden, kernel, real):
        logits = hidden @ kernel[:, :7]
        return optax.softmax_cross_entropy_with_integer_labels(logits, targets) @ real

    def packed(hidden, kernel, real):
        return word_loss.word_loss(sizes, hidden, kernel, targets, real)

    ours, theirs = (jax.jit(jax.value_and_grad(f, (0, 1))) for f in (packed, padded))
    for count in (0, bucket // 2, bucket):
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
    found, pull_back = jax.vjp(lambda x: latent.rows_of(x, rows), jnp.array([[5.0], [6], [7], [8]]))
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
