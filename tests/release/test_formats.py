"""What a release stored must open in every later one. Never regenerate a format's folder."""

import json

import pytest

import jaxnor


def test_a_format_1_run_and_index_give_their_recorded_answers(stored):
    expected = json.loads((stored / "recommendations.json").read_text())
    for index in (None, stored / "index"):
        found = jaxnor.Recommender(stored / "run", index=index).recommend(top="top-0001", k=3)
        assert [vars(each) for each in found] == [pytest.approx(x, abs=1e-4) for x in expected]
    metrics = json.loads((stored / "run" / "metrics.json").read_text())
    assert jaxnor.evaluate(stored / "run")["test"]["tops"] == pytest.approx(metrics["test"]["tops"])


def test_a_format_1_editor_makes_its_recorded_edit(stored):
    expected = json.loads((stored / "edit.json").read_text())
    found = jaxnor.Editor(stored / "editor").edit(stored / "figure.jpg").save(stored / "out")
    for name in ("garment", "sentence", "nearest"):
        assert found[name] == expected[name]
    for name in ("score_before", "scores", "colour_change", "outline_change"):
        assert found[name] == pytest.approx(expected[name], rel=0.02, abs=0.01)
