"""`fit` trains or resumes anything: a recommender, a baseline or a stage of the editor."""

import dataclasses
import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import optax

from jaxnor.data_pipeline.prepare.epochs import Epochs
from jaxnor.model.interface import Batch
from jaxnor.training import devices
from jaxnor.training.checkpoints import Checkpoints
from jaxnor.training.loop import Loop
from jaxnor.training.monitor import Monitor
from jaxnor.training.optimiser import Params
from jaxnor.training.resident import Resident
from jaxnor.training.rooms import Room
from jaxnor.training.schedule import Progress, Schedule

log = logging.getLogger("jaxnor")


class Feed(NamedTuple):
    """The data of a task. Batches carry their items' inputs if `resident` is empty."""

    batches: Epochs
    resident: Resident
    validate: Callable[[Params], dict[str, float]]


@dataclasses.dataclass(frozen=True)
class Task:
    """Something to train. `module` maps a `batch_type` to its summed losses."""

    name: str
    module: nn.Module
    optimiser: optax.GradientTransformation
    seed: int
    schedule: Schedule
    steps_per_epoch: int
    draw: Callable[[], Params]  # Random weights. It is also traced for their shapes.
    feed: Callable[[], Feed]  # Loading can be slow, so this is called only if steps remain.
    warm: Callable[[Params], Params] = lambda params: params  # Puts in any pretrained weights.
    batch_type: Callable[..., Any] = Batch
    chosen_by: str = "auc"  # The validation metric that picks the best epoch.
    rooms: Sequence[Room] = ()
    fused: bool = False  # Many steps a call, for a step so short that calling it would take longer.


def fit(
    task: Task, checkpoint_folder: Path, tensorboard: Path, *, profile: bool = False
) -> tuple[Progress, Params]:
    """Goes on from the latest checkpoint, if any. Returns the progress and the best weights."""
    trainer = devices.Trainer(task.module, task.optimiser, task.seed, task.rooms, fused=task.fused)
    checkpoints, schedule = Checkpoints(checkpoint_folder), task.schedule
    shapes = jax.eval_shape(lambda: trainer.start(task.draw()))
    progress, state = checkpoints.latest(shapes)
    if not schedule.is_over(progress, task.steps_per_epoch):
        batches, resident, validate = task.feed()
        _announce(task.name, shapes.params, resident, progress.step)
        if not resident.inputs:
            schedule = schedule.streaming()
        total = schedule.epochs * task.steps_per_epoch
        monitor = Monitor(tensorboard, progress.step, total, profile, task.name)
        loop = Loop(
            trainer,
            batches,
            resident,
            schedule,
            checkpoints,
            monitor,
            validate,
            task.chosen_by,
            task.batch_type,
        )
        state = trainer.place(state or trainer.start(task.warm(task.draw())))
        loop.run(state, progress)
    best = checkpoints.restore(progress.best_step or progress.step, shapes)
    return progress, devices.weights_in_use(best)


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
