import numpy as np
import scipy.stats

from jaxnor.baselines import extractive, shortcuts
from jaxnor.data_pipeline.prepare import dataset
from jaxnor.data_pipeline.prepare.splits import Lists
from tests import support


def prepared(folder, cache):
    return dataset.prepare(folder, dataset.DataSpec(picture_size=28), cache)


def test_shortcuts_see_what_they_should(tmp_path, cache):
    from PIL import Image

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
    lists = Lists(np.array([0]), np.array([0, 3]), np.array([2, 3, 4]), np.ones(3, bool))
    rankers = [
        shortcuts.colour_histogram(data),
        shortcuts.backdrop(data),
        shortcuts.popular(data.popularity),
    ]
    assert [np.argmax(ranker(lists, True)) for ranker in rankers] == [0, 1, 2]
    draws = [shortcuts.random(seed)(lists, True).tolist() for seed in (0, 0, 1)]
    assert draws[0] == draws[1] != draws[2]


def test_extractive_baselines_pick_the_known_answer(tmp_path, cache):
    wool, linen = ["warm wool winter knit"] * 6, ["light linen summer breeze"] * 7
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
    for method in (extractive.ctr, extractive.rmr):
        assert method(data, 0)(pairs[:3]) == [wool[0], linen[0], linen[0]]


def test_ctr_and_rmr_use_the_pairs_as_well_as_the_words():
    from jaxnor.baselines import topics

    counts = scipy.sparse.csr_array(
        np.array([[40, 40, 0, 0], [0, 0, 40, 40], [0, 0, 0, 0], [0, 0, 0, 0]])
    )
    pairs = np.array([[0, 2], [1, 3]])
    vectors, _ = topics.ctr(counts, pairs, np.random.default_rng(0))
    assert vectors[0] @ vectors[2] > vectors[0] @ vectors[3]
    shares = [
        model(counts, *extra, np.random.default_rng(0))[0]
        for model, extra in ((topics.lda, ()), (topics.rmr, (pairs,)))
    ]
    assert np.abs(shares[0][:2] - shares[1][:2]).max() > 1e-4
