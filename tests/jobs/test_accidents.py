"""Runs that lose files, or live in awkward places."""

import json
import os
import shutil
import signal

import numpy as np
import pytest

import jaxnor
from jaxnor.jobs.recommender import validation
from jaxnor.pretrained import hub
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training import checkpoints, loop
from tests import support
from tests.support import LEARNED, SMALL, cli, flags, snapshot, weights


@pytest.fixture
def finished(run, tmp_path):
    return shutil.copytree(run, tmp_path / "run")


@pytest.fixture
def no_training(monkeypatch):
    monkeypatch.setattr(loop.Loop, "run", lambda *_: pytest.fail("it trained again"))


def truncate(path):
    """A file, or a folder's largest."""
    largest = max(path.rglob("*"), key=lambda x: x.is_file() * x.stat().st_size, default=path)
    largest.write_bytes(largest.read_bytes()[:20])


def test_a_folder_whose_name_looks_like_a_pattern_holds_a_run(run):
    assert "[2025]" in run.name
    assert len(jaxnor.Recommender(run).recommend(top="top-0001", k=3, comments=False)) == 3


def test_a_finished_run_without_checkpoints_is_evaluated_again_and_never_replaced(
    finished, wardrobe, no_training
):
    shutil.rmtree(finished / "checkpoints")
    before = snapshot(finished)
    with pytest.raises(jaxnor.InputError, match=r"cannot train on.*--init-from"):
        jaxnor.train(data=wardrobe, workdir=finished, overrides=LEARNED | {"train.epochs": 15})
    assert snapshot(finished) == before
    metrics = jaxnor.train(
        data=wardrobe, workdir=finished, overrides=LEARNED | {"decode.no_repeat": 2}
    )
    assert metrics["test"]["tops"] == json.loads(before[finished / "metrics.json"])["test"]["tops"]
    assert RunFolder(finished).config().decode.no_repeat == 2
    model = {path: content for path, content in before.items() if "model-" in str(path)}
    assert model
    assert model.items() <= snapshot(finished).items()


def test_a_finished_editor_without_checkpoints_is_evaluated_again(
    editor_run, tmp_path, no_training
):
    run = shutil.copytree(
        editor_run, tmp_path / "run", ignore=shutil.ignore_patterns("checkpoints")
    )
    before = snapshot(run / "model"), json.loads((run / "metrics.json").read_text())
    assert support.train_editor(editor_run.parent / "figures", run) == before[1]
    assert snapshot(run / "model") == before[0]


def test_a_rerun_mends_a_damaged_model_and_clears_what_a_killed_export_left(
    finished, run, wardrobe, no_training, no_evaluation
):
    truncate(next(finished.glob("model-*")))
    (finished / ".model-9.0123abcd.partial" / "items").mkdir(parents=True)
    (finished / ".run.json.0123abcd.partial").touch()
    jaxnor.train(data=wardrobe, workdir=finished, overrides=LEARNED)
    np.testing.assert_equal(weights(finished), weights(run))
    assert not list(finished.glob(".*partial"))


def test_without_a_cache_training_names_the_variable_and_a_query_is_quiet(
    plus_run, wardrobe, tmp_path, monkeypatch, capsys
):
    (tmp_path / "home").touch()  # A file, since permissions do not bind root.
    monkeypatch.setenv("JAXNOR_CACHE", str(tmp_path / "home" / "cache"))
    given = "--config", "nor", "--data", wardrobe, "--workdir", tmp_path / "run", *flags(SMALL)
    status, _, err = cli(capsys, *given)
    assert (status, "set JAXNOR_CACHE" in err, (tmp_path / "run").exists()) == (2, True, False)
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR")
    (tmp_path / "new.png").write_bytes(support.picture_bytes("teal"))
    query = "recommend", "--workdir", plus_run, "--top", tmp_path / "new.png", "--k", 2
    assert support.spawn(*query, log=tmp_path / "log").wait(200) == 0
    assert len((tmp_path / "log").read_text().splitlines()) == 3  # A note on templates, and two.


def test_a_signal_during_the_last_validation_is_not_lost(wardrobe, tmp_path, monkeypatch):
    def signalled(*_):
        os.kill(os.getpid(), signal.SIGTERM)
        return {}

    monkeypatch.setattr(validation.Validation, "__call__", signalled)
    with pytest.raises(SystemExit, match="143"):
        jaxnor.train(data=wardrobe, workdir=tmp_path, overrides=SMALL)
    assert checkpoints.saved_steps(tmp_path / "checkpoints")


def test_a_url_for_an_index_a_folder_or_a_backbone_is_refused(run, tmp_path):
    url = "gs://bucket/folder"
    shop = jaxnor.Recommender(run)
    for call in (
        lambda: jaxnor.Recommender(run, index=url),
        lambda: shop.recommend(top="top-0001", among=url),
        lambda: shop.score([("a", "b")], data=url),
        lambda: hub.locate(url, tmp_path),
    ):
        with pytest.raises(jaxnor.InputError, match="is a URL"):
            call()
