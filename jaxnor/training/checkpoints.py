"""The latest and the best checkpoint, written by Orbax in the background."""

import contextlib
import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from jaxnor.data_pipeline.errors import TrainingError
from jaxnor.training import devices
from jaxnor.training.step import State


@dataclasses.dataclass
class Progress:
    """What a checkpoint holds besides arrays. `step` is also the input pipeline's whole state."""

    step: int = 0
    best_step: int = 0
    best_score: float = -1.0
    stale_epochs: int = 0
    seconds: float = 0.0  # Spent in steps, without validation and saving.
    losses: list[dict[str, float]] = dataclasses.field(default_factory=list)
    epochs: list[dict[str, float]] = dataclasses.field(default_factory=list)


def _named(state: State) -> list[tuple[str, Any]]:
    """Arrays with names such as "optimiser.mu.decoder.output", free of Optax's nesting.

    Adam's count of steps and a schedule's, which are equal, share a name.
    """

    def name(path: Sequence[Any]) -> str:
        named = [key for key in path if not isinstance(key, jax.tree_util.SequenceKey)]
        return jax.tree_util.keystr(tuple(named), simple=True, separator=".")

    return [(name(path), x) for path, x in jax.tree.leaves_with_path(state)]


class _KeepLatestAndBest(ocp.checkpoint_managers.PreservationPolicy):
    best: int | None = None

    def should_preserve(self, checkpoints: Sequence[Any], *, context: Any) -> Sequence[bool]:
        latest = max((checkpoint.step for checkpoint in checkpoints), default=0)
        return [self.best is None or c.step in (latest, self.best) for c in checkpoints]


class Checkpoints:
    """An older checkpoint is deleted only once its successor is whole."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._policy = folder, _KeepLatestAndBest()
        options = ocp.CheckpointManagerOptions(
            preservation_policy=self._policy, cleanup_tmp_directories=True
        )
        self._manager = ocp.CheckpointManager(folder.resolve(), options=options)

    def progress(self) -> Progress:
        """The latest checkpoint's, or that of a run that has not begun."""
        step = self._manager.latest_step()
        if step is None:
            return Progress()
        with self._reporting(f"cannot read checkpoint {step}"):
            saved = self._manager.restore(
                step, args=ocp.args.Composite(progress=ocp.args.JsonRestore())
            )
        return Progress(**saved["progress"])

    def restore(self, step: int, like: State) -> State:
        """The plain state at a step, whatever devices it was saved from."""
        names = [name for name, _ in _named(like)]
        as_numpy = dict.fromkeys(names, ocp.RestoreArgs(restore_type=np.ndarray))
        wanted = ocp.args.Composite(state=ocp.args.PyTreeRestore(restore_args=as_numpy))
        with self._reporting(f"cannot read checkpoint {step}"):
            arrays = self._manager.restore(step, args=wanted)["state"]
        return jax.tree.unflatten(jax.tree.structure(like), [arrays[name] for name in names])

    def save(self, plain: State, progress: Progress) -> None:
        """Starts a write. A state that is not finite is refused."""
        if not all(np.isfinite(x).all() for x in jax.tree.leaves(plain)):
            raise TrainingError(f"the weights are not finite at step {progress.step}")
        self.wait()
        self._policy.best = progress.best_step
        contents = ocp.args.Composite(
            state=ocp.args.PyTreeSave(devices.shared_by_processes(dict(_named(plain)))),
            progress=ocp.args.JsonSave(dataclasses.asdict(progress)),
        )
        with self._reporting("cannot write a checkpoint"):
            self._manager.save(progress.step, args=contents, force=True)

    def wait(self) -> None:
        """Returns once the last write is on disk."""
        with self._reporting("cannot write a checkpoint"):
            self._manager.wait_until_finished()

    @contextlib.contextmanager
    def _reporting(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # TensorStore raises ValueError for a full disk.
            raise TrainingError(f"{what} in {self._folder}: {str(error)[:300]}") from error
