"""`fit` trains or resumes anything: a recommender, a baseline or a stage of the editor.

Its loop dispatches steps, logs, validates, saves and stops.
"""

import contextlib
import dataclasses
import logging
import math
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import numpy as np
import optax

from jaxnor.data_pipeline.errors import TrainingError
from jaxnor.data_pipeline.prepare.epochs import Epochs
from jaxnor.model.interface import Batch, Losses
from jaxnor.runtime import allocator, hosts
from jaxnor.runtime.chunks import prefetched
from jaxnor.runtime.placement import from_every_process
from jaxnor.training.buckets import Bucket
from jaxnor.training.checkpoints import Checkpoints
from jaxnor.training.devices import Trainer, weights_in_use
from jaxnor.training.monitor import Callback, Monitor
from jaxnor.training.optimiser import Params
from jaxnor.training.resident import Resident
from jaxnor.training.schedule import Progress, Schedule
from jaxnor.training.step import State

QUEUED_DISPATCHES = 3  # How far the host may run ahead of the devices.

log = logging.getLogger("jaxnor")


class Feed(NamedTuple):
    """The data of a task. Batches carry their items' inputs if `resident` is empty.

    The best epoch has the highest `chosen_by` of `validate`'s metrics, or is the last.
    """

    batches: Epochs
    resident: Resident
    validate: Callable[[Params], dict[str, float]]
    chosen_by: str = "auc"
    batch_type: Callable[..., Any] = Batch


@dataclasses.dataclass(frozen=True)
class Task:
    """Something to train. `module` maps a batch to its summed losses."""

    name: str
    module: nn.Module
    optimiser: optax.GradientTransformation
    seed: int
    schedule: Schedule
    steps_per_epoch: int
    draw: Callable[[], Params]  # Random weights. It is also traced for their shapes.
    feed: Callable[[], Feed]  # Loading can be slow, so this is called only if steps remain.
    warm: Callable[[Params], Params] = lambda params: params  # Puts in any pretrained weights.
    buckets: Sequence[Bucket] = ()
    fused: bool = False  # Many steps a call, for a step so short that calling it would take longer.


def fit(
    task: Task,
    checkpoint_folder: Path,
    tensorboard: Path,
    *,
    profile: bool = False,
    callback: Callback | None = None,
) -> tuple[Progress, Params]:
    """Goes on from the latest checkpoint, if any. Returns the progress and the best weights."""
    trainer = Trainer(task.module, task.optimiser, task.seed, task.buckets, task.fused)
    checkpoints = Checkpoints(checkpoint_folder)
    shapes = jax.eval_shape(lambda: trainer.start(task.draw()))
    progress, state = checkpoints.latest(shapes)
    if not task.schedule.is_over(progress, task.steps_per_epoch):
        feed = task.feed()
        _announce(task.name, shapes.params, feed.resident, progress.step)
        total = task.schedule.epochs * task.steps_per_epoch
        monitor = Monitor(tensorboard, progress.step, total, profile, task.name, callback)
        state = trainer.place(state or trainer.start(task.warm(task.draw())))
        Loop(trainer, feed, task.schedule, checkpoints, monitor).run(state, progress)
    best = checkpoints.restore(progress.best_step or progress.step, shapes)
    return progress, weights_in_use(best)


def _announce(name: str, params: Params, resident: Resident, step: int) -> None:
    shared = f"resident, a copy for every {resident.spread} devices"
    log.info(
        "Training %s: %s parameters on %d %s device(s), with inputs %s%s.",
        name,
        f"{sum(x.size for x in jax.tree.leaves(params)):,}",
        jax.device_count(),
        jax.default_backend(),
        shared if resident.spread > 1 else "resident" if resident.inputs else "streamed",
        f", resuming at step {step}" * bool(step),
    )


@dataclasses.dataclass
class Loop:
    """The steps of a task, with the logging, validating and saving between them."""

    trainer: Trainer
    feed: Feed
    schedule: Schedule
    checkpoints: Checkpoints
    monitor: Monitor

    def run(self, state: State, progress: Progress) -> None:
        """Trains on from a placed state, keeping `progress` current."""
        with _deferred_signals() as signals, contextlib.closing(self._dispatches(progress)) as sent:
            try:
                self._run(state, progress, sent, signals)
            finally:
                self.monitor.close()
                self.checkpoints.wait()
            with hosts.together():
                pass  # No process leaves before the first has written the last checkpoint.
        # Asked again, since a signal may have come during the last validation or save.
        if stop := from_every_process(np.array([max(signals, default=0)])).max():
            log.info("\nSaved step %d. The same command resumes.", progress.step)
            raise SystemExit(128 + int(stop))

    def _run(self, state: State, progress: Progress, sent: Iterator, signals: list[int]) -> None:
        queued: list[Losses] = []
        allocator.release_freed_memory()
        clock = saved_at = time.monotonic()
        for steps, batches in sent:
            state, losses = self.trainer(state, batches, self.feed.resident)
            queued.append(losses)
            if len(queued) > QUEUED_DISPATCHES:
                jax.block_until_ready(queued[-1 - QUEUED_DISPATCHES])
            ends_epoch = steps.stop % self.feed.batches.steps_per_epoch == 0
            urgent = signals and jax.process_count() == 1
            if not (ends_epoch or urgent or steps.stop - progress.step >= self.schedule.log_every):
                continue
            self._log(progress, steps.stop, queued, clock)
            self.checkpoints.check()
            # Processes must take each branch below together, whichever of them was signalled.
            due = time.monotonic() - saved_at >= 60 * self.schedule.checkpoint_minutes
            stop, due = from_every_process(np.array([max(signals, default=0), due])).max(axis=0)
            if ends_epoch or stop or due:
                plain = self.trainer.plain(state)
                if ends_epoch:
                    self._end_epoch(plain, progress)
                self.checkpoints.save(plain, progress)
                del plain
                saved_at = time.monotonic()
            if stop or self.schedule.is_over(progress, self.feed.batches.steps_per_epoch):
                return
            queued = []
            clock = time.monotonic()

    def _dispatches(self, progress: Progress) -> Any:
        """Grain's batches, each sent to the devices one dispatch before it is needed."""
        feed = self.feed
        schedule = self.schedule
        size = schedule.steps_per_dispatch if feed.resident.inputs else schedule.streamed_steps
        stream = feed.batches.stream(progress.step, schedule.epochs, size, schedule.threads)
        sent = ((steps, self.trainer.put(feed.batch_type(**x), len(steps))) for steps, x in stream)
        return prefetched(sent, 1)

    def _log(self, progress: Progress, step: int, queued: list[Losses], since: float) -> None:
        fetched = jax.device_get(queued)
        rows = self.feed.batches.rows_before(step) - self.feed.batches.rows_before(progress.step)
        losses = {name: sum(float(each[name]) for each in fetched) / rows for name in fetched[0]}
        if not math.isfinite(sum(losses.values())):
            raise TrainingError(f"the loss is not finite by step {step}; try a lower learning_rate")
        seconds = time.monotonic() - since
        progress.step = step
        progress.seconds += seconds
        progress.losses.append({"step": step, **losses})
        self.monitor.steps(step, losses, rows / seconds, self.feed.batches.unit)

    def _end_epoch(self, plain: State, progress: Progress) -> None:
        epoch = progress.step // self.feed.batches.steps_per_epoch
        metrics = self.feed.validate(weights_in_use(plain))
        score = metrics.get(self.feed.chosen_by)
        if score is None or epoch <= self.schedule.min_epochs or score > progress.best_score:
            progress.best_step = progress.step
            progress.best_score = score or 0.0
            progress.stale_epochs = 0
        else:
            progress.stale_epochs += 1
        progress.epochs.append({"epoch": epoch, "step": progress.step, **metrics})
        self.monitor.epoch(progress.step, epoch, metrics)


@contextlib.contextmanager
def _deferred_signals() -> Iterator[list[int]]:
    """Collects SIGTERM and SIGINT so the loop can save first. A second Ctrl-C acts at once."""
    received: list[int] = []

    def note(number: int, _: Any) -> None:
        if number == signal.SIGINT and number in received:
            raise KeyboardInterrupt
        received.append(number)

    numbers = (signal.SIGTERM, signal.SIGINT)
    in_main = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.signal(number, note) for number in numbers if in_main}
    try:
        yield received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler or signal.SIG_DFL)
