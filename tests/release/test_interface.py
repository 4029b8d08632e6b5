"""A program that was written for release 0.1.0 still gets the answers that it got then."""

import contextlib
import json
import sqlite3

import numpy as np
import pytest
import safetensors.numpy

from jaxnor.pretrained import reading
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.pretrained.recipe import Recipe
from jaxnor.training.loop import Loop
from tests import support
from tests.release import program

ANSWERS = json.loads((support.DATA / "format-1/answers.json").read_text())
TRAINS = ("own_model", "stopped_run", "longer_nor_plus")


def differences(found, expected, place=""):
    """Where an answer departs from the release's. An object may have gained fields."""
    if isinstance(expected, dict) and isinstance(found, dict):
        for name, x in expected.items():
            yield from differences(found.get(name, "missing"), x, f"{place}/{name}")
    elif isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        for at, (one, other) in enumerate(zip(found, expected, strict=True)):
            yield from differences(one, other, f"{place}/{at}")
    elif found != (nearly(expected, place) if isinstance(expected, float) else expected):
        yield f"{place} is {found!r}, and was {expected!r}"


def nearly(number, place):
    """The editor's figures pass through rounded pixels; the rest through float16 at worst."""
    tolerance = 0.02 if "edit" in place else 0.002
    return pytest.approx(number, rel=tolerance, abs=tolerance)


@pytest.fixture(autouse=True)
def in_the_stored_folder(stored, monkeypatch):
    monkeypatch.chdir(stored)
    monkeypatch.setenv("JAXNOR_CACHE", str(stored / "cache"))
    monkeypatch.setattr("jaxnor.evaluation.significance.RESAMPLES", 10)  # Only means are compared.


def use_the_releases_features(stored):
    """Ours equal them but for rounding, which differs by processor and which Adam magnifies."""
    backbone = BackboneFeatures.named("toy", 28, "float32", 0, stored / "cache", recipe=Recipe())
    ours = backbone.uncached()
    hashes = list(reading.read(ours, list(stored.glob("catalogue/images/*"))).hashes.values())
    theirs = {}
    for path in stored.glob("cache/features-v1/*.sqlite"):
        with contextlib.closing(sqlite3.connect(path)) as table:
            rows = dict(table.execute("SELECT * FROM features"))
        each = [safetensors.numpy.load(rows[digest]) for digest in hashes]
        theirs |= {name: np.stack([row[name] for row in each]) for name in each[0]}
    for name, x in ours.cache.get(hashes).items():
        np.testing.assert_allclose(x, theirs[name], rtol=2e-3, atol=1e-4)
    backbone.cache.add(hashes, theirs)


@pytest.mark.parametrize("part", program.PARTS)
def test_the_releases_answers_are_given(part, stored, monkeypatch):
    if part == "longer_nor_plus":
        use_the_releases_features(stored)
    if part not in TRAINS:
        monkeypatch.setattr(Loop, "run", lambda *_: pytest.fail("it trained again"))
    found = program.plain(program.PARTS[part]())
    assert not list(differences(found, ANSWERS[part], part))


def test_a_runs_own_items_are_indexed_without_the_backbone(monkeypatch):
    monkeypatch.delattr(BackboneFeatures, "params")
    program.output("index --workdir plus --data catalogue --out again")


def test_only_new_fields_and_rounding_are_let_through():
    expected = {"a": [1.0, "x"], "b": None}
    assert not list(differences({"a": [1.001, "x"], "b": None, "c": 1}, expected))
    for wrong in ({"a": [1.01, "x"]}, {"a": [1.0, "y"]}, {"a": [1.0]}, {"a": None}, {"b": 0}):
        assert len(list(differences(expected | wrong, expected))) == 1
    assert list(differences({"a": [1.0, "x"]}, expected))
