"""Whole runs in this process, on its two devices."""

import functools
import json
import re
import shutil
import threading
from unittest import mock

import jax
import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import jaxnor
from jaxnor import config
from jaxnor.data_pipeline.errors import TrainingError
from jaxnor.jobs.recommender import results
from jaxnor.jobs.recommender.model_fit import ModelFit
from jaxnor.recommend.run import LoadedRun
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training import checkpoints, devices, loop
from tests import support
from tests.support import SMALL, cli, flags, snapshot, weights

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def one_epoch(once, wardrobe):
    with mock.patch("jaxnor.jobs.recommender.results.finish"):
        return once(
            "one epoch", lambda to: jaxnor.train(data=wardrobe, workdir=to, overrides=SMALL)
        )


@pytest.fixture(scope="module")
def carried_over(once, run):
    """A run from `run`'s weights, on one of its bottoms and a new top with markup for a name.

    It takes no step, so it ends with the weights that it began with.
    """

    def build(root):
        kept = LoadedRun(run).items.ids[5]  # A bottom with a training pair.
        comments = f"top,bottom,comment\n{MARKUP},{kept},red red red <<"
        data = support.write_catalogue(
            root / "<i>", [MARKUP], [kept], f"top,bottom\n{MARKUP},{kept}", comments=comments
        )
        with mock.patch.object(ModelFit, "steps_per_epoch", 0):
            jaxnor.train(data=data, workdir=root / "run", overrides=SMALL, init_from=run)

    return once("carried over", build) / "run"


@pytest.fixture
def resumable(one_epoch, tmp_path):
    return shutil.copytree(one_epoch, tmp_path / "run é")


def test_a_run_learns_and_leaves_everything(run):
    metrics = json.loads((run / "metrics.json").read_text())
    record = RunFolder(run).record()
    assert np.mean([metrics[s][d]["auc"] for s in metrics for d in ("tops", "bottoms")]) > 0.62
    assert metrics["test"]["text"]["rouge-1"]["f"] > 0.2
    assert jaxnor.evaluate(run) == metrics
    progress = record["progress"]
    best = max(progress["epochs"], key=lambda epoch: epoch["auc"])
    assert best["auc"] == pytest.approx(
        (metrics["valid"]["tops"]["auc"] + metrics["valid"]["bottoms"]["auc"]) / 2, abs=1e-3
    )
    assert {int(p.name) for p in (run / "checkpoints").iterdir()} == {
        best["step"],
        progress["step"],
    }
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    assert [e.value for e in events.Scalars("valid/auc")] == pytest.approx(
        [e["auc"] for e in progress["epochs"]]
    )
    report = support.self_contained(run / "report.html")
    assert all(text in report for text in ("synthetic", "Popularity", "Random", "No map is shown"))
    assert re.findall("<h2>(.*?)</h2>", report) == [
        "Training",
        "Ranking (%)",
        "Comments on test pairs (%)",
        "Samples",
        "Where the model looked",
    ]
    for split in metrics.values():
        figures = [split[side][x] for side in ("bottoms", "tops") for x in ("map", "mrr", "auc")]
        assert "<td>This run</td>" + "".join(f"<td>{100 * x:.1f}</td>" for x in figures) in report


@pytest.mark.parametrize("side", [0, 1])
def test_the_judge_scores_lists_in_any_order_as_single_pairs_score(run, side):
    loaded = LoadedRun(run)
    listed = results.holdout(loaded, "test").listed()[side]
    order = np.random.default_rng(0).permutation(len(listed))
    found = results.judge_of(loaded).score(listed[order])
    expected = loaded.scorer.match(*map(loaded.items.items, listed[order[:16]].T)).score
    np.testing.assert_allclose(found[:16], expected, atol=1e-3)


def test_a_relative_workdir_resumes_with_streamed_inputs_to_the_same_weights(
    resumable, wardrobe, tmp_path, monkeypatch, capsys, no_evaluation
):
    two = SMALL | {"train.epochs": 2}
    jaxnor.train(data=wardrobe, workdir=tmp_path / "straight", overrides=two)
    monkeypatch.chdir(tmp_path)
    streamed = flags(
        two | {"compute.resident_bytes": 0, "compute.profile": True, "compute.log_every": 3}
    )
    status, _, err = cli(
        capsys, "--config", "nor", "--data", wardrobe, "--workdir", resumable.name, *streamed
    )
    assert status == 0
    assert "streamed, resuming at step" in err
    np.testing.assert_equal(weights(resumable), weights(tmp_path / "straight"))
    assert list((resumable / "tensorboard").rglob("*.xplane.pb"))


def test_another_model_size_or_catalogue_is_refused_and_nothing_changes(
    resumable, wardrobe, tmp_path
):
    before = snapshot(resumable)
    with pytest.raises(jaxnor.InputError, match=r"model\.state_width was 32 and is now 16"):
        jaxnor.train(data=wardrobe, workdir=resumable, overrides=SMALL | {"model.state_width": 16})
    other = support.copy_catalogue(wardrobe, tmp_path / "other")
    (other / "images" / "top-0000.jpg").write_bytes(support.picture_bytes())
    with pytest.raises(jaxnor.InputError, match="the pictures differ"):
        jaxnor.train(data=other, workdir=resumable, overrides=SMALL)
    with pytest.raises(jaxnor.InputError, match="is not a run"):
        jaxnor.train(data=wardrobe, workdir=other, overrides=SMALL)
    assert snapshot(resumable) == before


@pytest.mark.parametrize("fault", ["loss", "write"])
def test_a_failure_leaves_the_earlier_checkpoint(resumable, wardrobe, monkeypatch, capsys, fault):
    [earlier] = (resumable / "checkpoints").iterdir()
    before = snapshot(earlier)
    if fault == "loss":
        place = devices.Trainer.place
        spoil = functools.partial(jax.tree.map, lambda x: x * np.nan)
        monkeypatch.setattr(
            devices.Trainer,
            "place",
            lambda self, s: place(self, s._replace(params=spoil(s.params))),
        )
    else:

        async def full_disk(*_, **__):
            raise OSError("No space left on device")

        monkeypatch.setattr(checkpoints.ocp.JsonCheckpointHandler, "_save_fn", full_disk)
    command = [
        "--config",
        "nor",
        "--data",
        wardrobe,
        "--workdir",
        resumable,
        *flags(SMALL | {"train.epochs": 2}),
    ]
    status, _, err = cli(capsys, *command)
    assert status == 1
    assert ("not finite" if fault == "loss" else "cannot write a checkpoint") in err
    assert snapshot(earlier) == before
    monkeypatch.undo()
    assert checkpoints.saved_steps(resumable / "checkpoints") == [int(earlier.name)]
    assert jaxnor.evaluate(resumable)["test"]["tops"]


def test_weights_that_are_not_finite_are_never_saved(tmp_path):
    state = devices.State(np.int32(1), {"w": np.float32([np.inf])}, ())
    saver = checkpoints.Checkpoints(tmp_path)
    saver.save(state, checkpoints.Progress(step=1))
    with pytest.raises(TrainingError, match="not finite"):
        saver.wait()
    assert not checkpoints.saved_steps(tmp_path)


def test_steady_state_neither_compiles_nor_syncs_and_patience_ends_the_run(
    wardrobe, tmp_path, monkeypatch, fresh_traces, no_evaluation
):
    events = []
    aucs = iter([0.6, 0.7, 0.65, 0.69, 0.9])
    call = devices.Trainer.__call__
    run = loop.Loop.run

    def dispatch(self, *args):
        events.append("dispatch")
        with jax.transfer_guard("disallow_explicit"):
            return call(self, *args)

    def synced():
        if threading.current_thread() is threading.main_thread():  # Not the checkpoint's writer.
            events.append("sync")

    def watched(self, *args):
        self.feed = self.feed._replace(validate=lambda _: {"auc": next(aucs)}, chosen_by="auc")
        fetch = type(jax.numpy.zeros(1))._value.fget
        with monkeypatch.context() as patch:  # Every read of an array's value goes through this.
            patch.setattr(
                type(jax.numpy.zeros(1)),
                "_value",
                property(lambda x: (synced(), fetch(x))[1]),
            )
            run(self, *args)
        events.append("end")

    def note(event, *_, **__):
        events.extend(["compile"] * event.endswith("backend_compile_duration"))

    monkeypatch.setattr(devices.Trainer, "__call__", dispatch)
    monkeypatch.setattr(loop.Loop, "run", watched)
    jax.monitoring.register_event_duration_secs_listener(note)
    settings = {"train.epochs": 9, "train.patience": 2, "compute.log_every": 99}
    jaxnor.train(data=wardrobe, workdir=tmp_path, overrides=SMALL | settings)
    jax.monitoring.unregister_event_duration_listener(note)
    progress = RunFolder(tmp_path).record()["progress"]
    assert (len(progress["epochs"]), progress["best_step"]) == (4, progress["epochs"][1]["step"])
    per_epoch = -(-progress["epochs"][0]["step"] // SMALL["compute.steps_per_dispatch"])
    later = events[
        [n for n, e in enumerate(events) if e == "dispatch"][per_epoch] : events.index("end")
    ]
    assert "sync" in later
    assert "compile" not in later
    assert [len(part.split()) for part in " ".join(later).split("sync") if part.strip()] == [
        per_epoch
    ] * 3


def test_three_pairs_without_comments_train_as_nor_cg(tmp_path, capsys):
    data = support.write_catalogue(tmp_path / "data", "abc", "xy", "top,bottom\na,x\nb,y\nc,x")
    status, out, err = cli(
        capsys, "--config", "nor", "--data", data, "--workdir", tmp_path / "run", *flags(SMALL)
    )
    assert (status, "NOR-CG" in err, "nothing to measure" in out) == (0, True, True)
    assert jaxnor.evaluate(tmp_path / "run")["test"] == {
        "bottoms": None,
        "tops": None,
        "text": None,
    }
    assert [each.comment for each in jaxnor.Recommender(tmp_path / "run").recommend(top="a")] == [
        None,
        None,
    ]


def test_without_data_the_demo_says_so_and_saves_its_overrides(
    wardrobe, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr("jaxnor.data_pipeline.demo.wardrobe.cached", lambda _: wardrobe)
    monkeypatch.chdir(tmp_path)
    settings = {name: value for name, value in SMALL.items() if name != "data.picture_size"}
    status, _, err = cli(capsys, "--config", "experiments/nor.py:lf", *flags(settings))
    size = config.load("nor").demo[0]
    assert (status, "demo wardrobe, which is synthetic" in err, size in err) == (0, True, True)
    saved = RunFolder(tmp_path / "runs" / "nor-lf-demo").record()["demo_overrides"]
    assert [f"{name}={value}" for name, value in saved.items()] == [size]


def test_markup_stays_text_in_the_report(carried_over):
    report = (carried_over / "report.html").read_text(encoding="utf-8")
    assert "&lt;img src=x" in report and "&lt;i&gt;" in report
    assert not any(text in report for text in ("<img src=x", "<i>", "<<"))


def test_init_from_carries_items_and_words_over_by_name(run, carried_over, tmp_path):
    old = weights(run)
    new = weights(carried_over)
    first, second = map(LoadedRun, (run, carried_over))
    red, now = (each.trained.vocabulary.words.index("red") for each in (first, second))
    row = second.items.numbers[first.items.ids[5]]
    assert red != now and row != 5
    np.testing.assert_equal(new["latent/table"][row], old["latent/table"][5])
    np.testing.assert_equal(new["decoder/embedding"][now], old["decoder/embedding"][red])
    np.testing.assert_equal(new["decoder/output"][:, now], old["decoder/output"][:, red])
    np.testing.assert_equal(new["encoder/second"], old["encoder/second"])
    with pytest.raises(jaxnor.InputError, match="other model sizes"):
        jaxnor.train(
            data=carried_over.parent / "<i>",
            workdir=tmp_path / "no",
            overrides=SMALL | {"model.item_width": 8},
            init_from=run,
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--config.train.epoch=1"], "try train.epochs"),
        (["--config.train.epochs", "many"], "must be a whole number"),
        (["--config.train.epochs=0"], "must be above 0"),
        (["--config.optimiser.l2=nan"], "must be 0 or above 0"),
        (["--config.compute.dtype=half"], "float32 or bfloat16"),
        (["--config.data.picture_size=50"], "multiple of model.pool"),
        (["--config.train.batch_size=3"], "multiple of the 2 devices"),
        (["--config.model.name=other"], "not one of nor"),
        (["--config", "nor:xyz"], "no ablation"),
        (["--config", "absent.py"], "neither a file nor one of"),
        (["--data", "absent"], "is not a folder"),
    ],
)
def test_bad_settings_get_one_error_and_no_run(tmp_path, capsys, arguments, message):
    status, out, err = cli(
        capsys, "--config", "nor", "--data", tmp_path, "--workdir", tmp_path / "run", *arguments
    )
    assert (status, out, err.count("\n"), message in err) == (2, "", 1, True), err
    assert not (tmp_path / "run").exists()


def test_the_chosen_epoch_can_both_rank_and_write(run):
    progress = RunFolder(run).record()["progress"]
    best = max(progress["epochs"], key=lambda epoch: epoch["auc"] + epoch["rouge-l"])
    written = json.loads((run / "metrics.json").read_text())["valid"]["text"]["rouge-l"]["f"]
    assert (best["step"], best["rouge-l"]) == (
        progress["best_step"],
        pytest.approx(written, abs=0.02),
    )
