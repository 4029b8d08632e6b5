"""A run's shopper model, and the questions that were held out from it. They name no shopper."""

import contextlib
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxnor.data_pipeline.errors import DamagedError
from jaxnor.data_pipeline.files.folders import discard, new_folder
from jaxnor.data_pipeline.prepare.histories import Asked
from jaxnor.model.shopper import Shopper, Weights
from jaxnor.storage import damage
from jaxnor.storage.run_folder import RunFolder
from jaxnor.storage.trained import packed, unpacked

RECORD = "shopper"  # In `run.json`, where a run that has one describes it.
_WEIGHTS = "weights.safetensors"
_QUESTIONS = "questions.safetensors"


class HeldOut(NamedTuple):
    """By the numbers of the run's own items. `sold` counts each one's lines in training."""

    questions: Mapping[str, Asked]
    sold: np.ndarray


def save(run: RunFolder, name: str, shopper: Shopper, held: HeldOut, **facts: Any) -> None:
    """Writes the model, and only then points the run at it. `name` identifies what it learned."""
    path = run.path / f"{RECORD}-{name}"
    weights = {
        "keys": shopper.fitted,
        "metric": shopper.weights.metric,
        "pooling": {key: np.array([x]) for key, x in shopper.weights.pooling.items()},
        "spread": np.array([shopper.spread]),
    }
    questions = {split: asked._asdict() for split, asked in held.questions.items()}
    discard(path)
    with new_folder(path) as folder:
        (folder / _WEIGHTS).write_bytes(packed(weights))
        (folder / _QUESTIONS).write_bytes(packed(questions | {"sold": held.sold}))
    run.update(**{RECORD: {"folder": path.name, "sha256": damage.digests(path), **facts}})
    _tidy(run, path)


def forget(run: RunFolder) -> None:
    """Leaves the run without one."""
    if run.record().get(RECORD):
        run.update(**{RECORD: None})
    _tidy(run, None)


def _tidy(run: RunFolder, kept: Path | None) -> None:
    for old in set(run.path.glob(f"{RECORD}-*")) - {kept}:
        shutil.rmtree(old)


def is_whole(run: RunFolder, name: str) -> bool:
    """Whether the run has this one, undamaged."""
    stored = run.record().get(RECORD)
    if not stored or stored["folder"] != f"{RECORD}-{name}":
        return False
    return damage.digests(run.path / stored["folder"]) == stored["sha256"]


def load(run: RunFolder, record: Mapping[str, Any]) -> Shopper | None:
    """None if the run learned from no purchases. `record` is its `run.json`."""
    if not record.get(RECORD):
        return None
    with _checked(run, record) as folder:
        tree = unpacked(folder / _WEIGHTS)
    pooling = {key: float(x[0]) for key, x in tree["pooling"].items()}
    return Shopper(tree["keys"], Weights(tree["metric"], pooling), float(tree["spread"][0]))


def held_out(run: RunFolder, record: Mapping[str, Any]) -> HeldOut | None:
    """The same for its questions."""
    if not record.get(RECORD):
        return None
    with _checked(run, record) as folder:
        tree = unpacked(folder / _QUESTIONS)
    sold = tree.pop("sold")
    return HeldOut({split: Asked(**arrays) for split, arrays in tree.items()}, sold)


@contextlib.contextmanager
def _checked(run: RunFolder, record: Mapping[str, Any]) -> Iterator[Path]:
    folder = run.path / record[RECORD]["folder"]
    with damage.explained(folder):
        if damage.digests(folder) != record[RECORD]["sha256"]:
            raise DamagedError(f"{folder} is damaged: it is not what the run wrote")
        yield folder
