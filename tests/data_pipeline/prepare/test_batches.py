import numpy as np
import pytest

from jaxnor.data_pipeline.prepare.batches import Batches, BatchSpec, Negatives


def random_pairs(rng, count):
    """Tops are 0 to 9 and bottoms 10 to 19; 20 and 21 have no pair."""
    return np.unique(
        np.column_stack([rng.integers(10, size=count), rng.integers(10, 20, size=count)]), axis=0
    )


def batches(size=8, **settings):
    pairs = random_pairs(np.random.default_rng(0), 30)
    counts = np.arange(len(pairs)) % 5
    words = np.column_stack([np.repeat(np.arange(len(pairs)), counts), np.arange(counts.sum())]) + 4
    spec = BatchSpec(seed=1, size=size, max_comments=3, **settings)
    return Batches(spec, pairs, np.zeros(22, int), words, counts, lambda n: {"x": 2 * n}), pairs


@pytest.mark.parametrize("seed", range(20))
def test_negatives_are_trained_items_of_the_group_and_never_known_pairs(seed):
    rng = np.random.default_rng(seed)
    pairs = random_pairs(rng, rng.integers(1, 400))
    groups = rng.integers(2, size=22)
    known = set(map(tuple, pairs.tolist()))
    sampler = Negatives(pairs, groups)
    for (top, bottom), item, is_top, exists in zip(pairs, *sampler.draw(pairs, rng), strict=True):
        free = {(t, bottom) for t in pairs[:, 0] if groups[t] == groups[top]}
        free |= {(top, b) for b in pairs[:, 1] if groups[b] == groups[bottom]}
        assert exists == bool(free - known)
        assert not exists or ((item, bottom) if is_top else (top, item)) in free - known
    rivals = sampler.rivals(pairs[:9])
    for i, j in np.ndindex(len(rivals), len(rivals)):
        top, bottom = pairs[i]
        other_top, other_bottom = pairs[j]
        assert rivals[i, 0, j] == (
            (top, other_bottom) not in known and groups[other_bottom] == groups[bottom]
        )
        assert rivals[i, 1, j] == (
            (other_top, bottom) not in known and groups[other_top] == groups[top]
        )


def test_a_top_paired_with_every_bottom_is_replaced_itself():
    pairs = np.array([[0, 2], [0, 3], [0, 4], [1, 2]])
    items, is_top, exists = Negatives(pairs, np.zeros(5, int)).draw(
        pairs[:3], np.random.default_rng(0)
    )
    assert exists.tolist() == [False, True, True]
    assert (items[1:].tolist(), is_top[1:].all()) == ([1, 1], True)


def test_an_epoch_has_each_pair_once_with_its_own_comments_and_fresh_negatives():
    source, pairs = batches()
    negatives = []
    for epoch in range(2):
        steps = [source(epoch * source.steps_per_epoch + n) for n in range(source.steps_per_epoch)]
        items, weight, words = (
            np.concatenate([s[k] for s in steps]) for k in ("items", "weight", "words")
        )
        assert not words[weight == 0].any()
        order = np.lexsort(items[weight > 0].T[::-1])
        assert items[order, :2].tolist() == pairs.tolist()
        for number, comments in enumerate(words[order]):
            real = comments[comments[:, 0] > 0]
            assert real[:, 0].tolist() == [number + 4] * min(3, number % 5)
            assert len(set(real[:, 1])) == len(real)
        negatives.append(items[order, 2])
    assert (negatives[0] != negatives[1]).mean() > 0.5
    assert source.rows_before(source.steps_per_epoch + 1) == len(pairs) + 8


def test_a_resumed_stream_with_other_dispatches_gives_the_same_steps():
    def steps(start, per_dispatch):
        stream = batches()[0].stream(start, 3, per_dispatch, threads=2)
        return {
            s: arrays["items"][n].tolist() for span, arrays in stream for n, s in enumerate(span)
        }

    whole = steps(0, 1)
    assert steps(5, 3) == {step: items for step, items in whole.items() if step >= 5}
    assert list(whole) == list(range(12))


def test_process_shards_add_up_to_the_whole_batch():
    whole = batches(rivals=True)[0](3)
    shards = [batches(rivals=True, shard=(n, 2))[0](3) for n in range(2)]
    for name in whole.keys() - {"inputs", "lengths"}:
        np.testing.assert_array_equal(np.concatenate([s[name] for s in shards]), whole[name])
    for shard in shards:  # All processes must pick the same size of step.
        np.testing.assert_array_equal(shard["lengths"], (whole["words"] > 0).sum(axis=-1))
    np.testing.assert_array_equal(shards[1]["inputs"]["x"], 2 * whole["items"][4:])
    assert not whole["rivals"][..., whole["weight"] == 0].any()
