"""Runs in real processes: killed, signalled, and joined on loopback."""

import contextlib
import json
import re
import shutil
import signal
import socket
import time

import numpy as np
import pytest

import jaxnor
from jaxnor.pretrained.item_features import description
from jaxnor.recommend.run import LoadedRun
from jaxnor.storage.run_folder import RunFolder
from tests import support, tiny, toy_text
from tests.jobs.forked import Forked
from tests.support import weights

# Each process compiles for itself, so the network is the plainest that still reads pictures.
SETTINGS = support.SMALL | {
    "data.comments": False,
    "model.mutual_attention": False,
    "compute.encoder": "dense",
    "compute.picture_batch": 0,
    "compute.steps_per_dispatch": 1,
    "optimiser.learning_rate": 0.001,
    "train.epochs": 3,
}
# Saving at every second step makes the run long enough to interrupt, and in mid-epoch.
OFTEN = {"compute.log_every": 2, "train.checkpoint_minutes": 0}
FAILS_LATE = """
import time, unittest.mock, ml_collections

def fail(*_, **__):
    time.sleep(1)
    raise OSError("the disk is full")

def get_config():
    unittest.mock.patch("jaxnor.jobs.{evaluation}", fail).start()
    return ml_collections.ConfigDict({config})
"""


@pytest.fixture(scope="module")
def straight(once, wardrobe):
    """The run that nothing interrupts."""
    return once("straight", lambda to: jaxnor.train(data=wardrobe, workdir=to, overrides=SETTINGS))


@pytest.fixture
def start(wardrobe, tmp_path):
    started = []

    def launch(name, *extra, settings=SETTINGS | OFTEN, config="nor", data=wardrobe, devices=1):
        arguments = ["--config", config, "--data", data, "--workdir", tmp_path / name]
        log = tmp_path / f"{len(started)}.log"
        arguments += [*support.flags(settings), *extra]
        started.append(Forked(arguments, log, devices))
        return started[-1]

    yield launch
    for process in started:
        process.send(signal.SIGKILL)
        process.wait()


@pytest.fixture
def start_joined(start, monkeypatch):
    def launch(name, count=2, **options):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        monkeypatch.setenv("JAX_COORDINATOR_BIND_ADDRESS", address)
        joining = ("--coordinator", address, "--processes", count, "--process-id")
        return [start(name, *joining, number, **options) for number in range(count)]

    return launch


def latest(run):
    with contextlib.suppress(FileNotFoundError):
        return max(
            (int(p.name) for p in (run / "checkpoints").iterdir() if p.name.isdigit()), default=0
        )
    return 0


def wait_for_a_new_checkpoint(run, process):
    known, deadline = latest(run), time.monotonic() + 200
    while latest(run) == known:
        assert process.wait(0) is None, process.log.read_text()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def succeeds(process):
    assert process.wait(300) == 0, process.log.read_text()


def test_a_killed_run_resumes_bit_for_bit(start, straight, wardrobe, tmp_path):
    for number, status in ((signal.SIGKILL, -9), (signal.SIGTERM, 143)):
        process = start("broken", devices=2)
        wait_for_a_new_checkpoint(tmp_path / "broken", process)
        process.send(number)
        assert process.wait(100) == status
    assert f"Saved step {latest(tmp_path / 'broken')}." in process.log.read_text()
    with pytest.raises(jaxnor.InputError, match="has not finished"):
        jaxnor.Recommender(tmp_path / "broken")
    jaxnor.train(data=wardrobe, workdir=tmp_path / "broken", overrides=SETTINGS)
    np.testing.assert_equal(weights(tmp_path / "broken"), weights(straight))
    assert (tmp_path / "broken/metrics.json").read_text() == (straight / "metrics.json").read_text()


def test_two_processes_survive_a_kill_and_resume_on_one_device(
    start, start_joined, straight, tmp_path
):
    first, second = start_joined("hosts", settings=SETTINGS | OFTEN | {"compute.resident_bytes": 0})
    wait_for_a_new_checkpoint(tmp_path / "hosts", first)
    second.send(signal.SIGKILL)
    assert second.wait() != 0
    first.wait(1)  # Left alone, it would wait 100 s for a heartbeat.
    first.send(signal.SIGKILL)
    assert first.wait() != 0
    shared = SETTINGS | {"train.epochs": 2, "compute.resident_bytes": 100_000}
    for process in start_joined("hosts", settings=shared):
        succeeds(process)
        assert "a copy for every 2 devices" in process.log.read_text()
    succeeds(start("hosts", settings=SETTINGS))

    tiny.assert_close(weights(tmp_path / "hosts"), weights(straight), 0.02)
    curves = [
        [e["auc"] for e in RunFolder(run).record()["progress"]["epochs"]]
        for run in (tmp_path / "hosts", straight)
    ]
    assert curves[0] == pytest.approx(curves[1], abs=2e-3)
    queries = json.loads((tmp_path / "hosts" / "per_query.json").read_text())["valid"]["tops"][
        "query"
    ]
    assert len(queries) == len(set(queries)) > 0


@pytest.mark.parametrize(
    ("fixture", "evaluation"),
    [("run", "recommender.results.finish"), ("editor_run", "editor.job._finish")],
)
def test_the_others_wait_for_the_evaluation_and_learn_that_it_failed(
    fixture, evaluation, request, start_joined, wardrobe, tmp_path
):
    finished = request.getfixturevalue(fixture)
    record = RunFolder(shutil.copytree(finished, tmp_path / "run")).record()
    config = tmp_path / "same.py"
    config.write_text(FAILS_LATE.format(evaluation=evaluation, config=record["config"]))
    data = wardrobe if fixture == "run" else finished.parent / "figures"
    first, second = start_joined("run", config=config, data=data, settings={})
    assert (first.wait(200), second.wait(200)) == (1, 1), first.log.read_text()
    assert "the disk is full" in first.log.read_text()
    assert "error: process 0 has stopped" in second.log.read_text()


def test_sigterm_ends_a_joined_process_before_training(start_joined, tmp_path):
    config = tmp_path / "signals.py"  # It is run after the processes have joined.
    config.write_text("import signal\nsignal.raise_signal(signal.SIGTERM)")
    (process,) = start_joined("run", count=1, config=config)
    assert process.wait(100) == -signal.SIGTERM, process.log.read_text()


# Each host has a cache of its own, and says how many pictures and titles it computed.
COUNTS = """
import os, sys, jax, jaxnor.config
from jaxnor.runtime import streaming

def counted(self, batches, stream=streaming.Streamer.stream):
    for keys, found in stream(self, batches):
        print("computed", len(keys), *found, file=sys.stderr, flush=True)
        yield keys, found

def get_config():
    os.environ["JAXNOR_CACHE"] = f"{cache}-{{jax.process_index()}}"
    streaming.Streamer.stream = counted
    return jaxnor.config.load("outfits:text")
"""


def test_hosts_share_the_pictures_and_titles(start_joined, looks_wardrobe, tmp_path):
    (config := tmp_path / "counts.py").write_text(COUNTS.format(cache=tmp_path / "cache"))
    data = support.copy_catalogue(looks_wardrobe, tmp_path / "data", without="outfits.csv")
    (data / "images/top-0003.jpg").write_text("<html>")
    settings = support.small_outfits(toy_text.write(tmp_path / "siglip"))
    settings |= {"data.skip_bad_pictures": True}
    processes = start_joined("run", config=config, data=data, settings=settings)
    for process in processes:
        succeeds(process)
    logs = [process.log.read_text() for process in processes]
    pictures = [sum(map(int, re.findall(r"computed (\d+) colours", log))) for log in logs]
    assert sorted(pictures) == [89, 90]

    jaxnor.train("outfits:text", data=data, workdir=tmp_path / "alone", overrides=settings)
    shared, alone = (LoadedRun(tmp_path / name).items for name in ("run", "alone"))
    titles = {description(alone.attributes_of(number)) for number in range(179)}
    assert sum(map(int, re.findall(r"computed (\d+) vector", logs[1]))) == len(titles) // 2
    assert [*map(shared.thumbnail, range(179))] == [*map(alone.thumbnail, range(179))]
    tiny.assert_close(*(x.items(np.arange(179)) for x in (shared, alone)), 0.02)
