import numpy as np
import pytest

from jaxnor.data_pipeline.errors import TrainingError
from jaxnor.training import checkpoints, step

STATE = step.State(np.int32(0), {"w": np.random.default_rng(0).random(999, "f")}, ())


def truncate(path):
    """A file, or a folder's largest."""
    largest = max(path.rglob("*"), key=lambda x: x.is_file() * x.stat().st_size, default=path)
    largest.write_bytes(largest.read_bytes()[:20])


@pytest.mark.parametrize(
    ("damaged", "expected"),
    [("2/state", (1, 1)), ("2/progress/metadata", (1, 1)), ("1/state", (2, 2))],
)
def test_training_goes_on_from_the_checkpoint_that_is_whole(tmp_path, damaged, expected):
    saver = checkpoints.Checkpoints(tmp_path)
    for number in (1, 2):
        saver.save(STATE._replace(step=np.int32(number)), checkpoints.Progress(number, 1))
    saver.wait()
    truncate(tmp_path / damaged)
    saver = checkpoints.Checkpoints(tmp_path)
    progress, state = saver.latest(STATE)
    assert (state.step, progress.best_step) == expected
    assert len(list(tmp_path.glob(".damaged-*"))) == 1
    saver.save(STATE, checkpoints.Progress(expected[0] + 1, progress.best_step))
    saver.wait()
    for number in checkpoints.saved_steps(tmp_path):
        truncate(tmp_path / str(number) / "state")
    with pytest.raises(TrainingError, match="No whole checkpoint is left"):
        checkpoints.Checkpoints(tmp_path).latest(STATE)


def test_only_the_latest_and_the_best_are_kept(tmp_path):
    saver, kept = checkpoints.Checkpoints(tmp_path), []
    for number, best in enumerate([0, 2, 2, 2, 5], 1):
        saver.save(STATE, checkpoints.Progress(number, best))
        saver.wait()
        kept.append(checkpoints.saved_steps(tmp_path))
    assert kept == [[1], [2], [2, 3], [2, 4], [5]]


def test_a_checkpoint_that_cannot_be_read_back_is_noticed_at_the_first_save(tmp_path, monkeypatch):
    saver = checkpoints.Checkpoints(tmp_path)
    save = saver._manager.save
    spoiled = lambda *a, **k: (save(*a, **k), truncate(tmp_path / "1/state"))  # noqa: E731
    monkeypatch.setattr(saver._manager, "save", spoiled)
    saver.save(STATE, checkpoints.Progress(1))
    with pytest.raises(TrainingError, match="cannot read checkpoint 1"):
        saver.wait()
