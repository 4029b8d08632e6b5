"""Runs in real processes: killed, signalled, and joined on loopback."""

import contextlib
import json
import shutil
import signal
import socket
import time

import numpy as np
import pytest

import jaxnor
from jaxnor.storage.run_folder import RunFolder
from tests import support, tiny
from tests.support import weights

# Saving at every second step makes the run long enough to interrupt, and in mid-epoch.
SETTINGS = support.SMALL | {"train.epochs": 3, "optimiser.learning_rate": 0.001}
OFTEN = {"compute.log_every": 2, "compute.steps_per_dispatch": 1, "train.checkpoint_minutes": 0}


@pytest.fixture
def start(wardrobe, tmp_path):
    started = []

    def launch(name, *extra, settings=SETTINGS | OFTEN, config="nor", data=wardrobe):
        arguments = ["--config", config, "--data", data, "--workdir", tmp_path / name]
        log = tmp_path / f"{len(started)}.log"
        started.append(support.spawn(*arguments, *support.flags(settings), *extra, log=log))
        started[-1].log = log
        return started[-1]

    yield launch
    for process in started:
        process.kill()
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
        assert process.poll() is None, process.log.read_text()
        assert time.monotonic() < deadline
        time.sleep(0.01)


def succeeds(process):
    assert process.wait(300) == 0, process.log.read_text()


def test_a_killed_run_resumes_bit_for_bit(start, tmp_path):
    succeeds(start("straight", settings=SETTINGS | {"compute.steps_per_dispatch": 1}))
    for number, status in ((signal.SIGKILL, -9), (signal.SIGTERM, 143)):
        process = start("broken")
        wait_for_a_new_checkpoint(tmp_path / "broken", process)
        process.send_signal(number)
        assert process.wait(100) == status
    assert f"Saved step {latest(tmp_path / 'broken')}." in process.log.read_text()
    with pytest.raises(jaxnor.InputError, match="has not finished"):
        jaxnor.Recommender(tmp_path / "broken")
    succeeds(start("broken"))
    np.testing.assert_equal(weights(tmp_path / "broken"), weights(tmp_path / "straight"))
    assert (tmp_path / "broken/metrics.json").read_text() == (
        tmp_path / "straight/metrics.json"
    ).read_text()


def test_two_processes_survive_a_kill_and_resume_on_one_device(
    start, start_joined, wardrobe, tmp_path
):
    first, second = start_joined("hosts", settings=SETTINGS | OFTEN | {"compute.resident_bytes": 0})
    wait_for_a_new_checkpoint(tmp_path / "hosts", first)
    for process in (second, first):  # Left alone, the first would wait 100 s for a heartbeat.
        process.kill()
        assert process.wait() != 0
        time.sleep(1)
    shared = SETTINGS | {"train.epochs": 2, "compute.resident_bytes": 100_000}
    for process in start_joined("hosts", settings=shared):
        succeeds(process)
        assert "a copy for every 2 devices" in process.log.read_text()
    succeeds(start("hosts", settings=SETTINGS))

    jaxnor.train(data=wardrobe, workdir=tmp_path / "here", overrides=SETTINGS)
    tiny.assert_close(weights(tmp_path / "hosts"), weights(tmp_path / "here"), 0.02)
    curves = [
        [e["auc"] for e in RunFolder(tmp_path / n).record()["progress"]["epochs"]]
        for n in ("hosts", "here")
    ]
    assert curves[0] == pytest.approx(curves[1], abs=2e-3)
    queries = json.loads((tmp_path / "hosts" / "per_query.json").read_text())["valid"]["tops"][
        "query"
    ]
    assert len(queries) == len(set(queries)) > 0


@pytest.mark.parametrize("fixture", ["run", "editor_run"])
def test_the_others_wait_for_the_evaluation_and_learn_that_it_failed(
    fixture, request, start_joined, wardrobe, tmp_path
):
    finished = request.getfixturevalue(fixture)
    copy = shutil.copytree(
        finished, tmp_path / "run", ignore=shutil.ignore_patterns("metrics.json")
    )
    record = RunFolder(copy).record()
    (copy / "metrics.json").mkdir()  # Only the final evaluation stumbles on this.
    config = tmp_path / "same.py"
    config.write_text(
        f"import ml_collections\nget_config = lambda: ml_collections.ConfigDict({record['config']})"
    )
    data = wardrobe if fixture == "run" else finished.parent / "figures"
    first, second = start_joined("run", config=config, data=data, settings={})
    assert (first.wait(200), second.wait(200)) == (1, 1), first.log.read_text()
    assert "Is a directory" in first.log.read_text()
    assert "error: process 0 has stopped" in second.log.read_text()


def test_sigterm_ends_a_joined_process_before_training(start_joined, tmp_path):
    config = tmp_path / "signals.py"  # It is run after the processes have joined.
    config.write_text("import signal\nsignal.raise_signal(signal.SIGTERM)")
    (process,) = start_joined("run", count=1, config=config)
    assert process.wait(100) == -signal.SIGTERM, process.log.read_text()
