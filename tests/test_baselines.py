import csv
import json

import flax.linen as nn
import jax
import numpy as np
import optax
import pytest
import scipy.stats

import jaxnor
from jaxnor.baselines import extractive, shortcuts
from jaxnor.data_pipeline.prepare import dataset
from jaxnor.data_pipeline.prepare.splits import Lists
from jaxnor.model import baselines
from jaxnor.model.beam_search import SearchSpec
from jaxnor.model.interface import Batch, take
from jaxnor.scoring.scorer import Scorer
from jaxnor.training import step
from tests import support, tiny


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


class MeanColour(jaxnor.OutfitModel):
    """The example of docs/comparison.md."""

    def setup(self):
        self.tower = nn.Sequential([nn.Dense(32), nn.relu, nn.Dense(16)])

    def embed(self, inputs, rows, is_top):
        return jaxnor.Items.of(self.tower(inputs["pictures"].mean(axis=(1, 2)) / 255))

    def match(self, top, bottom):
        return jaxnor.Match(top.vector @ bottom.vector)


def test_compare_writes_its_tables_and_resumes(wardrobe, tmp_path, monkeypatch):
    options = {
        "data": wardrobe,
        "methods": ["pop", "Random,frequent"],
        "overrides": support.SMALL,
        "reference": "pop",
        "own": {"mine": MeanColour},
    }
    jaxnor.compare(tmp_path, seeds=1, **options)
    first = (tmp_path / "runs/mine/seed-0/metrics.json").stat().st_mtime_ns
    markdown = jaxnor.compare(tmp_path, seeds=2, **options)
    assert (tmp_path / "runs/mine/seed-0/metrics.json").stat().st_mtime_ns == first
    assert all(
        text in markdown
        for text in ("(synthetic)", "| mine |", "| frequent |", "Bottoms unseen AUC")
    )
    assert r"$\pm$" in (tmp_path / "results.tex").read_text()
    assert (tmp_path / "results.png").read_bytes().startswith(b"\x89PNG")

    def aucs(name, seed):
        return json.loads((tmp_path / f"runs/{name}/seed-{seed}/per_query.json").read_text())[
            "test"
        ]["tops"]["auc"]

    rows = csv.DictReader((tmp_path / "results.csv").read_text().splitlines())
    row = next(
        r
        for r in rows
        if (r["method"], r["task"], r["subset"], r["metric"]) == ("mine", "tops", "all", "auc")
    )
    mine = np.mean([aucs("mine", 0), aucs("mine", 1)], axis=0)
    assert float(row["low"]) < float(row["mean"]) == pytest.approx(mine.mean())
    assert float(row["p_value"]) == pytest.approx(
        scipy.stats.ttest_rel(mine, aucs("pop", 0)).pvalue
    )
    assert (
        len(
            jaxnor.Recommender(tmp_path / "runs/mine/seed-0", model=MeanColour).recommend(
                top="top-0001"
            )
        )
        == 10
    )
    with pytest.raises(jaxnor.InputError, match="other data"):
        jaxnor.compare(tmp_path, **options | {"overrides": support.SMALL | {"data.split_seed": 1}})
    with pytest.raises(jaxnor.InputError, match="no method is named"):
        jaxnor.compare(tmp_path, data=wardrobe, methods=["oracle"])
