import json
import shutil

import jax
import numpy as np
import pytest

from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.prepare.attributes import ClaimReader
from jaxnor.jobs.recommender import attention, report, results
from jaxnor.recommend.run import LoadedRun


@pytest.fixture(scope="module")
def loaded(run, tmp_path_factory):
    return LoadedRun(shutil.copytree(run, tmp_path_factory.mktemp("maps") / "run"))


def test_the_words_that_name_something_are_tested_or_else_all():
    columns = {"colour": ["navy", "red"], "type": ["tank top", "jeans"]}
    reader = ClaimReader(columns, Kinds.of(["top", "bottom"]))
    assert attention.telling("love the navy tank top !".split(), reader) == [2, 3, 4]
    assert attention.telling("love it".split(), reader) == [0, 1]


def test_a_comments_words_have_the_probabilities_that_beam_search_gave_them(loaded):
    sides = [
        loaded.items.items(np.full(11, loaded.items.numbers[x]))
        for x in ("top-0001", "bottom-0001")
    ]
    found = loaded.scorer.comment(*sides)
    arguments = {"params": loaded.scorer.params}, *sides, found.words, np.arange(11)
    each = jax.jit(loaded.trained.model.apply, static_argnames="method")(
        *arguments, method=attention.log_probability
    )
    assert np.asarray(each)[found.words[0] > 0].mean() == pytest.approx(found.scores[0], abs=1e-4)


def test_both_maps_are_tested_unless_the_pictures_are_too_small(loaded, monkeypatch):
    assert loaded.record["attention"] == {"mutual": None, "words": None}
    monkeypatch.setattr(attention, "SMALLEST_PICTURE", 16)
    monkeypatch.setattr(attention, "PAIRS", 11)
    found = attention.tested(loaded, results.holdout(loaded, "test"))
    assert json.loads(json.dumps(found)) == found
    assert [x["pairs"] for x in found.values()] == [11, 11]
    assert all(x["wins"] + x["losses"] > 5 for x in found.values())


@pytest.mark.parametrize("passed", [None, "mutual", "words"])
def test_the_report_shows_only_the_maps_that_pass(loaded, passed, monkeypatch):
    figures = {"p_value": 0.01, "pairs": 20, "wins": 15, "losses": 4, "marked": 2, "elsewhere": 1}
    verdicts = {name: figures | {"passes": name == passed} for name in ("mutual", "words")}
    record = {k: x for k, x in loaded.record.items() if k != "attention"}
    monkeypatch.setattr(
        loaded.folder, "record", lambda: record | {"attention": verdicts} if passed else record
    )
    monkeypatch.setattr(report, "curves", lambda *_: "")
    held = {split: results.holdout(loaded, split) for split in results.HELD_OUT}
    report.write(
        loaded, results.judge_of(loaded), held, json.loads(loaded.folder.metrics.read_text())
    )
    page = loaded.folder.report.read_text(encoding="utf-8")
    assert ("<figcaption>mutual attention" in page) == (passed == "mutual")
    assert ("<figcaption>\u201c" in page) == (passed == "words")
    assert ("does not pass" in page) == ("in 15 of 20 test pairs" in page) == bool(passed)
