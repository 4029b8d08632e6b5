import functools
import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxnor.model import beam_search as module
from jaxnor.model.beam_search import SearchSpec, beam_search
from jaxnor.model.decoder import DecoderWeights, Prompt
from jaxnor.model.interface import take
from jaxnor.model.nor import Nor
from jaxnor.model.spec import END, START
from tests import equations, tiny


def search(weights, prompts, spec=tiny.SPEC, **settings):
    function = functools.partial(beam_search, spec, SearchSpec(**settings))
    return jax.device_get(jax.jit(function)(DecoderWeights(**weights), prompts))


def drawn(seed, words=6, pairs=2):
    rng = np.random.default_rng(seed)
    weights = tiny.params(Nor(tiny.spec(vocabulary=words)), seed=seed)["decoder"]
    prompts = Prompt(rng.normal(size=(pairs, 20)), rng.normal(size=(pairs, 8, 6)))
    return weights, jax.tree.map(np.float32, prompts)


def chain(probabilities, words=12):
    """A decoder whose next word depends on the last alone, by {last: {next: probability}}."""
    table = np.full((words, words), -40.0)
    for last, row in probabilities.items():
        table[last, list(row)] = np.log(list(row.values()))
    weights = {
        "initial": np.zeros((1, words)),
        "embedding": np.eye(words),
        "from_word": np.hstack([np.zeros((words, 2 * words)), 30 * np.eye(words)]),
        "from_context": np.zeros((1, 3 * words)),
        "from_state": np.zeros((words, 3 * words)),
        "bias": np.repeat([0.0, -30.0, 0.0], words),
        "w_g": np.zeros((words, 1)),
        "output": np.vstack([table, np.zeros(words)]),
    }
    return jax.tree.map(np.float32, (weights, Prompt(np.zeros((1, 1)), np.zeros((1, 4, 1)))))


def texts(words):
    return [tuple(row[row > 0].tolist()) for row in words]


@pytest.mark.parametrize("seed", range(3))
def test_a_wide_beam_equals_exhaustive_search(seed):
    weights, prompts = drawn(seed)
    found = search(weights, prompts, beam_size=32, max_words=3)
    every = [(*w, END) for n in (1, 2, 3) for w in itertools.product((4, 5), repeat=n)]
    for pair in range(2):
        scored = {
            w: equations.comment_log_probability(weights, *take(prompts, pair), w) for w in every
        }
        ranked = sorted(every, key=lambda w: -scored[w][0] / len(w))
        assert texts(found.words[pair])[: len(every)] == ranked
        for beam, words in enumerate(ranked):
            assert found.scores[pair, beam] == pytest.approx(
                scored[words][0] / len(words), abs=1e-4
            )
            np.testing.assert_allclose(
                found.attention[pair, beam, : len(words)], scored[words][1], atol=1e-5
            )


def test_five_tokens_totalling_minus_one_and_a_half_beat_two_totalling_minus_one():
    short, long = np.exp(-1.0), np.exp(-1.5)
    rows = {START: {4: short, 5: long, 3: 1 - short - long}, 4: {END: 1}, 8: {END: 1}}
    found = search(*chain(rows | {5: {6: 1}, 6: {7: 1}, 7: {8: 1}}), beam_size=2)
    assert texts(found.words[0]) == [(5, 6, 7, 8, END), (4, END)]
    assert found.scores[0] == pytest.approx([-1.5 / 5, -1.0 / 2], abs=1e-4)


def test_a_decoder_that_never_ends_gives_its_best_unfinished_text():
    found = search(
        *chain({START: {4: 1}, 4: {4: 0.7, 5: 0.3}, 5: {4: 0.6, 5: 0.4}}), beam_size=1, max_words=4
    )
    assert texts(found.words[0]) == [(4,) * 5]
    np.testing.assert_allclose(found.attention[0, 0], 0.25)


def test_an_early_end_gives_distinct_comments_with_one_end_each():
    rows = {START: {END: 0.4, 4: 0.3, 5: 0.2, 6: 0.1}} | {
        w: {END: 0.9, 4: 0.1} for w in (END, 4, 5, 6)
    }
    assert texts(search(*chain(rows), beam_size=3).words[0]) == [(4, END), (5, END), (6, END)]


def test_rows_that_end_at_steps_2_and_8_decode_as_they_do_alone():
    weights, _ = chain(
        {START: {4: 0.5, 5: 0.5}, 4: {END: 1}, 11: {END: 1}} | {w: {w + 1: 1} for w in range(5, 11)}
    )
    weights["output"][-1, 4] = 5  # The regions' sign decides the first word.
    prompts = Prompt(np.zeros((2, 1), np.float32), np.float32([1, -1])[:, None, None].repeat(4, 1))
    together = search(weights, prompts, beam_size=1)
    assert [len(words) for words in texts(together.words[:, 0])] == [2, 8]
    for row in (np.s_[:1], np.s_[1:]):
        tiny.assert_close(take(together, row), search(weights, take(prompts, row), beam_size=1))


def test_a_large_vocabulary_gives_true_scores_as_beams_end():
    weights, prompts = drawn(0, words=module.LARGE_VOCABULARY + 77, pairs=4)
    weights["output"][:, END] *= 6
    found = search(weights, prompts, max_words=5)
    assert len({len(words) for pair in found.words for words in texts(pair)}) > 1
    for pair, beam in np.ndindex(4, 3):
        words = texts(found.words[pair])[beam]
        total, _ = equations.comment_log_probability(weights, *take(prompts, pair), words)
        assert found.scores[pair, beam] == pytest.approx(total / len(words), abs=1e-4)


@pytest.mark.parametrize("widths", [[30], [2, 28], [29, 1]])
def test_the_likeliest_words_leave_out_the_banned_but_are_normalised_over_all(widths):
    rng = np.random.default_rng(0)
    hidden, kernel = rng.standard_normal((9, 5), "f"), 30 * rng.standard_normal((5, 30), "f")
    logits = hidden @ kernel
    banned = np.column_stack([logits.argmax(1)] * 2 + [np.full(9, 29), rng.integers(30, size=9)])
    slices = jnp.split(kernel, np.cumsum(widths)[:-1], axis=1)
    found = module._likeliest(tiny.SPEC, slices, jnp.array(hidden), jnp.array(banned), 3)
    expected = np.array(jax.nn.log_softmax(logits))
    np.put_along_axis(expected, banned, -np.inf, 1)
    tiny.assert_close(found, jax.lax.top_k(expected, 3), 1e-5)


@pytest.mark.parametrize("words", [3, 500, 1024, 1100])
def test_blocked_top_k_equals_top_k(words):
    logits = jnp.array(np.random.default_rng(words).normal(size=(50, words)))
    tiny.assert_close(module._top_k(logits, 3), jax.lax.top_k(logits, 3), 0)


@pytest.mark.parametrize(
    ("size", "expected"), [(1, (4, 5, END)), (2, (4, 5, 4, END)), (3, (4, 5, 4, 5, END))]
)
def test_repeated_ngrams_are_blocked(size, expected):
    looping = chain({START: {4: 1}, 4: {5: 0.9, END: 0.1}, 5: {4: 0.9, END: 0.1}})
    assert texts(search(*looping, beam_size=1, no_repeat=size).words[0]) == [expected]


def test_specificity_prefers_the_comment_that_the_pictures_make_likelier():
    weights, prompts = chain({START: {4: 0.9, 5: 0.1}, 4: {END: 1}, 5: {END: 1}})
    weights["output"][-1, 5] = 1
    prompts = prompts._replace(regions=prompts.regions + 1)
    best = [search(weights, prompts, beam_size=2, specificity=s).words[0, 0, 0] for s in (0.0, 0.8)]
    assert best == [4, 5]
