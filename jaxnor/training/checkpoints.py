"""The latest and the best checkpoint, written by Orbax while training goes on."""

import concurrent.futures
import contextlib
import dataclasses
import logging
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from orbax.checkpoint import checkpoint_managers as policies

from jaxnor.data_pipeline.errors import TrainingError
from jaxnor.runtime import allocator, hosts
from jaxnor.training.schedule import Progress
from jaxnor.training.step import State

log = logging.getLogger("jaxnor")
# Orbax would say this at every save, although it is told to write no OCDBT.
logging.getLogger("absl").addFilter(lambda record: "Skipping merge of OCDBT" not in str(record.msg))


def _named(state: State) -> list[tuple[str, Any]]:
    """Arrays with names such as "optimiser.mu.decoder.output", free of Optax's nesting.

    Adam's count of steps and a schedule's, which are equal, share a name.
    """

    def name(path: Sequence[Any]) -> str:
        named = [key for key in path if not isinstance(key, jax.tree_util.SequenceKey)]
        return jax.tree_util.keystr(tuple(named), simple=True, separator=".")

    return [(name(path), x) for path, x in jax.tree.leaves_with_path(state)]


def saved_steps(folder: Path) -> list[int]:
    """The steps that have a checkpoint, in order."""
    return sorted(int(path.name) for path in folder.glob("[0-9]*") if path.name.isdecimal())


class Checkpoints:
    """An older checkpoint is deleted only once its successor is whole.

    Every process holds the whole plain state, so the first alone writes. That needs no collective,
    which a background thread could not safely start beside the training step's.
    """

    def __init__(self, folder: Path) -> None:
        me = jax.process_index()
        self._folder = folder
        self._leads = me == 0
        self._proven = False  # Whether a checkpoint has been read back.
        self._kept = policies.AnyPreservationPolicy([policies.LatestN(None)])  # All, until a save.
        self._writer = concurrent.futures.ThreadPoolExecutor(1, "checkpoint")
        self._writing: concurrent.futures.Future | None = None
        alone = ocp.options.MultiprocessingOptions(me, {me} if jax.process_count() > 1 else None)
        options = ocp.CheckpointManagerOptions(
            preservation_policy=self._kept,
            cleanup_tmp_directories=self._leads,
            create=False,
            enable_async_checkpointing=False,  # It would still block to copy the state to the host.
            multiprocessing_options=alone,
        )
        handlers = {
            # To write OCDBT, Orbax globs the folder's path, and so fails under `Shop [2025]`.
            "state": ocp.PyTreeCheckpointHandler(use_ocdbt=False, multiprocessing_options=alone),
            "progress": ocp.JsonCheckpointHandler(multiprocessing_options=alone),
        }
        folder.mkdir(parents=True, exist_ok=True)
        self._manager = ocp.CheckpointManager(
            folder.resolve(), options=options, item_handlers=handlers
        )

    def latest(self, like: State) -> tuple[Progress, State | None]:
        """The newest whole checkpoint, or a run's start. All processes must call this together."""
        with hosts.together():
            found = self._newest_whole(like) if self._leads else None
        return found or self._newest_whole(like)

    def _newest_whole(self, like: State) -> tuple[Progress, State | None]:
        damaged: dict[int, TrainingError] = {}
        for step in reversed(saved_steps(self._folder)):
            try:
                progress = self._progress(step)
                state = self.restore(step, like)
                break
            except TrainingError as error:
                damaged[step] = error
        else:
            if damaged:
                raise TrainingError(
                    f"{damaged[max(damaged)]}\nNo whole checkpoint is left. Put back a copy, or "
                    f"delete {self._folder} to go on without one"
                )
            return Progress(), None
        if progress.best_step not in (0, step):
            try:
                self.restore(progress.best_step, like)
            except TrainingError as error:
                damaged[progress.best_step] = error
                progress.best_step = step
                progress.best_score = -1.0
        for number, problem in damaged.items() if self._leads else ():
            log.warning("Going on from step %d, because jaxnor %s", step, problem)
            if (path := self._folder / str(number)).exists():
                path.rename(path.with_name(f".damaged-{number}-{uuid.uuid4().hex[:8]}"))
            self._manager.reload()
        return progress, state

    def _progress(self, step: int) -> Progress:
        wanted = ocp.args.Composite(progress=ocp.args.JsonRestore())
        with self._reporting(f"cannot read checkpoint {step}"):
            return Progress(**self._manager.restore(step, args=wanted)["progress"])

    def restore(self, step: int, like: State) -> State:
        """The plain state at a step, whatever devices it was saved from."""
        names = [name for name, _ in _named(like)]
        as_numpy = dict.fromkeys(names, ocp.RestoreArgs(restore_type=np.ndarray))
        wanted = ocp.args.Composite(state=ocp.args.PyTreeRestore(restore_args=as_numpy))
        with self._reporting(f"cannot read checkpoint {step}"):
            arrays = self._manager.restore(step, args=wanted)["state"]
            return jax.tree.unflatten(jax.tree.structure(like), [arrays[name] for name in names])

    def save(self, plain: State, progress: Progress) -> None:
        """Starts copying a state to the host and writing it. `check` and `wait` report failure."""
        self.wait()
        if self._leads:
            self._writing = self._writer.submit(self._write, plain, dataclasses.asdict(progress))

    def _write(self, plain: State, progress: dict[str, Any]) -> None:
        plain = jax.device_get(plain)
        step = progress["step"]
        if not all(np.isfinite(x).all() for x in jax.tree.leaves(plain)):
            raise TrainingError(f"the weights are not finite at step {step}")
        self._kept.policies = [policies.LatestN(1), policies.CustomSteps([progress["best_step"]])]
        contents = ocp.args.Composite(
            state=ocp.args.PyTreeSave(dict(_named(plain))), progress=ocp.args.JsonSave(progress)
        )
        with self._reporting("cannot write a checkpoint"):
            self._manager.save(step, args=contents, force=True)
        if not self._proven:  # Better to learn now than after the last epoch.
            self.restore(step, plain)
            self._proven = True
        del plain, contents
        allocator.release_freed_memory()

    def check(self) -> None:
        """Raises if the last write has failed by now."""
        if self._writing and self._writing.done():
            self.wait()

    def wait(self) -> None:
        """Returns once the last write is on disk."""
        if writing := self._writing:
            self._writing = None
            writing.result()

    @contextlib.contextmanager
    def _reporting(self, what: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # TensorStore raises ValueError for a full disk.
            raise TrainingError(f"{what} in {self._folder}: {str(error)[:300]}") from error
