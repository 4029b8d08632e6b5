import json
import types

import numpy as np
import pytest

import jaxnor
from jaxnor.data_pipeline.prepare.vocabulary import Vocabulary
from jaxnor.jobs.recommender import warm_start
from jaxnor.pretrained import weights
from tests import support, tiny


def test_it_learns_and_labels_its_templates(plus_run, capsys):
    test = json.loads((plus_run / "metrics.json").read_text())["test"]
    assert min(test["tops"]["auc"], test["bottoms"]["auc"]) > 0.7
    facts = test["text"]["faithfulness"]
    assert facts["names_both"] > 0.9
    assert facts["right"] > facts["right_shuffled"] + 0.15
    assert "learned from templates" in (plus_run / "report.html").read_text(encoding="utf-8")
    assert (
        "learned from templates"
        in support.cli(capsys, "recommend", "--workdir", plus_run, "--top", "top-0001")[2]
    )


def test_a_photo_scores_as_its_catalogue_entry_does(plus_run, wardrobe):
    recommender = jaxnor.Recommender(plus_run)
    by_id, by_photo = (
        recommender.explain(top, "bottom-0002")
        for top in ("top-0001", wardrobe / "images/top-0001.jpg")
    )
    assert by_photo.score == pytest.approx(by_id.score, abs=0.02)


def test_attributes_have_no_effect_on_ranking(plus_run, backbone, tmp_path, no_evaluation):
    settings = support.small_plus(backbone) | {"data.templates": False}
    jaxnor.train("nor_plus", data=plus_run.parent / "data", workdir=tmp_path, overrides=settings)
    without = support.weights(tmp_path)
    with_them = support.weights(plus_run)
    tiny.assert_close(without, {name: with_them[name] for name in without}, 1e-3)


def test_fine_tuning_moves_the_last_block(plus_run, backbone, tmp_path, no_evaluation):
    settings = support.small_plus(backbone) | {
        "backbone.tuned_blocks": 1,
        "model.towers": 1,
        "train.epochs": 1,
        "data.templates": False,
    }
    jaxnor.train("nor_plus", data=plus_run.parent / "data", workdir=tmp_path, overrides=settings)
    tuned = support.weights(tmp_path)
    frozen = weights.load(backbone, 28, "float32").params
    moved = np.abs(
        tuned["backbone/head/block_1/mlp/up/kernel"] - frozen["block_1"]["mlp"]["up"]["kernel"]
    ).max()
    assert 1e-5 < moved < 1e-2
    assert not any("block_0" in name for name in tuned)
    assert len(jaxnor.Recommender(tmp_path).recommend(top=support.picture_bytes())) == 10


def test_a_new_run_takes_the_guessed_words_over_by_spelling(plus_run):
    earlier = jaxnor.Recommender(plus_run).run
    words = earlier.trained.vocabulary.words
    vocabulary = Vocabulary(["new", *reversed(words)])
    data = types.SimpleNamespace(items=earlier.items, trained=0, vocabulary=vocabulary)
    old = earlier.trained.params["guesser"]
    fresh = {name: np.zeros((*x.shape[:-1], len(vocabulary))) for name, x in old.items()}
    found = warm_start.carry_over(earlier.trained, {"guesser": fresh}, data)["guesser"]
    for name, x in old.items():
        np.testing.assert_array_equal(found[name][..., :0:-1], x)
