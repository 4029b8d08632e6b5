import types

import numpy as np
import pytest
import scipy.sparse
from PIL import Image

from jaxnor.baselines import extractive, topics
from jaxnor.data_pipeline.prepare import dataset
from jaxnor.jobs.comparing.methods import SHORTCUTS
from tests import support


def prepared(folder, cache):
    return dataset.prepare(folder, dataset.DataSpec(picture_size=28), cache)


def test_shortcuts_see_what_they_should(tmp_path, cache):
    folder = support.write_catalogue(tmp_path, "ab", "xyz", "top,bottom\na,z\nb,z\nb,x\nb,y")
    for number, (garment, ground) in {
        0: ("red", "white"),
        2: ("red", "grey"),
        3: ("blue", "white"),
        4: ("green", "black"),
    }.items():
        picture = Image.new("RGB", (28, 28), ground)
        picture.paste(garment, (6, 6, 22, 22))
        picture.save(folder / f"{number}.png")
    data = prepared(folder, cache)

    def scores(name, seed=0):
        return SHORTCUTS[name].build(data, seed=seed).score(np.array([[0, 2], [0, 3], [0, 4]]))

    assert [scores(name).argmax() for name in ("colour", "backdrop", "pop")] == [0, 1, 2]
    draws = [scores("random", seed).tolist() for seed in (0, 0, 1)]
    assert draws[0] == draws[1] != draws[2]


def test_extractive_baselines_pick_the_known_answer(tmp_path, cache):
    wool = ["warm wool winter knit"] * 6
    linen = ["light linen summer breeze"] * 7
    said = {
        "a,x": [*wool, "hello there"],
        "b,y": [*linen, "good morning"],
        "c,z": ["red silk", "red silk bow tie", "bow tie", "unrelated"],
    }
    comments = "top,bottom,comment\n" + "\n".join(
        f"{pair},{text}" for pair, texts in said.items() for text in texts
    )
    data = prepared(
        support.write_catalogue(
            tmp_path, "abcd", "wxyz", "top,bottom\n" + "\n".join(said), comments=comments
        ),
        cache,
    )
    pairs = np.array(
        [[data.items.numbers[name] for name in pair] for pair in ("aw", "dy", "dw", "cw")]
    )
    assert extractive.most_frequent(data)(pairs[:1]) == linen[:1]
    assert extractive.lexrank(data)(pairs) == [wool[0], linen[0], linen[0], "red silk bow tie"]
    for model in (topics.ctr, topics.rmr):
        assert extractive.by_topic(model, data, 0)(pairs[:3]) == [wool[0], linen[0], linen[0]]


@pytest.mark.parametrize("wool", [9, 19])
@pytest.mark.parametrize("model", [topics.ctr, topics.rmr])
def test_a_top_without_comments_takes_the_words_of_tops_with_its_partners(model, wool):
    """Tops 0 to 8 get wool's two words, 10 to 18 linen's. Only their pairs place 9 and 19."""
    counts = np.zeros((30, 4), int)
    linen = 28 - wool
    counts[:9, :2] = counts[10:19, 2:] = 40
    pairs = [(top, bottom) for top in [*range(9), wool] for bottom in range(20, 25)]
    pairs += [(top, bottom) for top in [*range(10, 19), linen] for bottom in range(25, 30)]
    counts = scipy.sparse.csr_array(counts)
    words = np.matmul(*model(counts, np.array(pairs), np.random.default_rng(0)))
    of_wool = words[:, :2].sum(axis=1) / words.sum(axis=1)
    assert of_wool[wool] > 0.53 > 0.47 > of_wool[linen]


def test_the_constant_and_the_nearest_comment_by_hand():
    said = [["red top and blue jeans"], [], ["red top", "x"], ["blue jeans"]]
    pairs = np.array([[0, 3], [2, 4], [1, 4], [1, 3]])
    data = types.SimpleNamespace(comments={"train": said}, pairs={"train": pairs})
    assert extractive.constant(data)(pairs[:1]) == ["red top and blue jeans"]
    looks = np.eye(4)[[0, 1, 1, 2, 3]]  # Item 2 looks like item 1.
    assert extractive.nearest(data, looks)(np.array([[2, 4], [2, 3]])) == ["red top", "blue jeans"]
