"""Training several runs: one after another, or one at a time on each GPU, in its own process."""

import concurrent.futures
import json
import logging
import os
import queue
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config import own_models
from jaxnor.data_pipeline.errors import InputError, TrainingError
from jaxnor.data_pipeline.prepare import dataset as datasets
from jaxnor.jobs.recommender import job, results
from jaxnor.model.interface import OutfitModel
from jaxnor.runtime.neighbours import start_devices
from jaxnor.storage.run_folder import RunFolder

log = logging.getLogger("jaxnor")


class Job(NamedTuple):
    """One run. `demo` has the demo's overrides among its settings."""

    title: str
    run: RunFolder
    config: ConfigDict
    demo: dict[str, Any]
    data: Path | None
    model: type[OutfitModel] | None = None

    def train(self, prepare: job.Prepare = datasets.prepare) -> None:
        """Trains or resumes, and measures, with no report."""
        options: dict[str, Any] = {"demo": self.demo, "own": self.model, "prepare": prepare}
        job.execute(self.config, self.data, self.run, **options)
        results.finish(self.run, self.model, with_report=False)


def finish(
    jobs: Sequence[Job], gpus: Sequence[int | str], prepare: job.Prepare = datasets.prepare
) -> None:
    """Those that are not finished. A class that no config file defines trains in this process."""
    waiting = [each for each in jobs if not each.run.is_finished(each.config)]
    if apart := [each for each in waiting if gpus and not each.model]:
        _on_gpus(apart, gpus)
    for each in waiting:
        if each.model or not gpus:
            log.info("== %s", each.title)
            each.train(prepare)


def _on_gpus(jobs: Sequence[Job], gpus: Sequence[int | str]) -> None:
    """After a failure no job starts, and those that are running go on to their end."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")
    free = queue.SimpleQueue[str]()
    for gpu in map(str, gpus):
        if not gpu.isdecimal() or (visible[0] and int(gpu) >= len(visible)):
            raise InputError(f"a GPU is named by its number among the visible ones, not {gpu!r}")
        free.put(visible[int(gpu)] if visible[0] else gpu)
    started: list[subprocess.Popen] = []
    failures: list[Exception] = []

    def train(each: Job) -> None:
        gpu = free.get()
        try:
            if not failures:
                _in_a_process(each, gpu, started)
        except (InputError, TrainingError) as error:
            failures.append(error)
        finally:
            free.put(gpu)

    with concurrent.futures.ThreadPoolExecutor(len(gpus)) as pool:
        try:
            list(pool.map(train, jobs))
        except BaseException as error:
            failures.append(TrainingError(repr(error)))
            for process in started:
                process.terminate()  # It saves, and can resume.
            raise
    if failures:
        raise failures[0]


def _in_a_process(each: Job, gpu: str, started: list[subprocess.Popen]) -> None:
    own_models.kept(each.config.model.code)
    output = each.run.path.with_name(f"{each.run.path.name}.log")
    output.parent.mkdir(parents=True, exist_ok=True)
    log.info("== %s, on GPU %s; see %s", each.title, gpu, output)
    given = [str(each.run.path), each.config.to_dict(), each.demo, each.data and str(each.data)]
    command = [sys.executable, "-m", "jaxnor.jobs.comparing.scheduling", json.dumps(given)]
    with output.open("w") as file:
        environment = os.environ | {"CUDA_VISIBLE_DEVICES": gpu}
        started.append(process := subprocess.Popen(command, env=environment, stderr=file))
    if status := process.wait():
        last = output.read_text(errors="replace").strip().rpartition("\n")[2]
        raise (InputError if status == 2 else TrainingError)(
            f"{each.title} failed: {last} ({output})"
        )


if __name__ == "__main__":
    path, settings, demo, data = json.loads(sys.argv[1])
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    start_devices()
    try:
        Job("", RunFolder(path), configs.restore(settings), demo, data and Path(data)).train()
    except InputError as error:
        log.error("%s", error)
        sys.exit(2)
