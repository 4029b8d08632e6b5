"""How format-1 got its NOR+ run, stopped run, comparison and answers.json. It keeps what is there.

Run it with release 0.1.0 (commit 8447cda) checked out in RELEASE:

cd RELEASE && JAX_NUM_CPU_DEVICES=2 PYTHONPATH=$PWD python PATH/TO/record_release.py
"""

import contextlib
import json
import os
import runpy
import shutil
import signal
import tempfile
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import jaxnor
from jaxnor.training.devices import Trainer
from tests import support

STORED = Path(__file__).parent / "format-1"
ADDED = "plus plus-index plus-settings.json stopped comparison cache/backbones cache/features-v1"
PLUS = {
    "backbone.name": "toy",
    "data.picture_size": 28,
    "data.max_words": 10,
    "model.towers": 1,
    "model.tower_width": 8,
    "model.retrieval_width": 4,
    "model.item_width": 4,
    "model.match_width": 8,
    "model.word_width": 8,
    "model.state_width": 16,
    "optimiser.learning_rate": 0.01,
    "optimiser.average": 0.5,
    "train.batch_size": 6,
    "train.epochs": 12,
}
program = SimpleNamespace(**runpy.run_path(Path(__file__).parents[1] / "release/program.py"))


@contextlib.contextmanager
def in_a_copy(without=()):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        shutil.copytree(STORED, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns(*without))
        os.environ["JAXNOR_CACHE"] = str(Path("cache").resolve())
        yield


def stop_after(steps):
    dispatch = Trainer.__call__

    def counted(*given):
        if patched.call_count == steps:
            signal.raise_signal(signal.SIGTERM)
        return dispatch(*given)

    Path("mine.py").write_text(program.CONFIG_FILE)
    with (
        mock.patch.object(Trainer, "__call__", side_effect=counted, autospec=True) as patched,
        contextlib.suppress(SystemExit),
    ):
        program.output(f"{program.TRAINING} stopped")


def add_folders():
    Path("cache/backbones/toy").mkdir(parents=True)
    support.write_backbone(Path("cache/backbones/toy"), "siglip")
    Path("plus-settings.json").write_text(json.dumps(PLUS, indent=1))
    jaxnor.train("nor_plus", data=program.uncommented(), workdir="plus", overrides=PLUS)
    program.output("index --workdir plus --data catalogue --out plus-index")
    program.output("index --workdir plus --remove top-0011 bottom-0011 --out plus-index")
    stop_after(4)
    program.comparison()
    for mark in Path().rglob("commit_success.txt"):  # Orbax puts a path in it.
        mark.write_text("Checkpoint commit was successful.")
    unwanted = ["tensorboard", "report.html", "*.lock", ".lock", "results.*"]
    for name in ADDED.split():
        ignored = shutil.ignore_patterns(*unwanted, "checkpoints" * (name == "comparison"))
        if Path(name).is_dir():
            shutil.copytree(name, STORED / name, ignore=ignored)
        else:
            shutil.copy(name, STORED)


assert jaxnor.train.__module__ == "jaxnor.run.experiment", "this is not the release"
if not (STORED / "plus").exists():
    with in_a_copy():
        add_folders()
path = STORED / "answers.json"
answers = json.loads(path.read_text()) if path.exists() else {}
for name in (name for name in program.PARTS if name not in answers):
    with in_a_copy(without=["stopped"]):  # So that run goes straight through.
        answers[name] = program.plain(program.PARTS[name]())
    lines = (f"{json.dumps(key)}: {json.dumps(x)}" for key, x in answers.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
