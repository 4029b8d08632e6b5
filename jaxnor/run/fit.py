"""Joining a config, a prepared catalogue and a model into a training loop, and exporting it."""

import dataclasses
import functools
import logging
import shutil
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.data_pipeline.batches import Batches, BatchSpec
from jaxnor.data_pipeline.dataset import Dataset
from jaxnor.data_pipeline.folders import new_folder
from jaxnor.evaluation.holdout import Holdout
from jaxnor.model.interface import Batch, OutfitModel, take
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.recommend import segments
from jaxnor.recommend.index import IndexWriter
from jaxnor.recommend.scorer import Scorer
from jaxnor.run import damage, models, trained, validation, warm_start
from jaxnor.run.folder import RunFolder
from jaxnor.run.inputs import ItemInputs
from jaxnor.training import devices, optimiser, rooms, step
from jaxnor.training.checkpoints import Checkpoints, Progress
from jaxnor.training.loop import Loop, Schedule
from jaxnor.training.monitor import Monitor

log = logging.getLogger("jaxnor")


def schedule_of(config: ConfigDict) -> Schedule:
    """When to log, save and stop."""
    settings = dataclasses.asdict(models.tuning(config)) | config.train.to_dict()
    return configs.section(Schedule, ConfigDict(settings), threads=config.compute.threads)


class Fit:
    """The training of one model on one dataset."""

    def __init__(
        self,
        config: ConfigDict,
        dataset: Dataset,
        model: OutfitModel,
        backbone: BackboneFeatures | None,
    ) -> None:
        self._config, self._dataset, self._model, self._backbone = config, dataset, model, backbone
        self._inputs = ItemInputs(model, backbone, dataset)
        self._scorer = Scorer(model, None, models.search(config))

    def batches(self, streamed: bool) -> Batches:
        """This process's batches, with their items' inputs if those are not on the devices."""
        config, dataset = self._config, self._dataset
        spec = BatchSpec(
            config.seed,
            config.train.batch_size,
            config.data.max_comments,
            self._model.uses_rivals,
            (jax.process_index(), jax.process_count()),
        )
        counts = np.array([len(texts) for texts in dataset.comments["train"]])
        return Batches(
            spec,
            dataset.pairs["train"],
            dataset.items.groups,
            dataset.words,
            counts * bool(self._model.spec.vocabulary),
            self._inputs if streamed else None,
        )

    def train(self, run: RunFolder, earlier: trained.Trained | None) -> tuple[Progress, Any]:
        """Trains or resumes. Returns the progress and the best weights."""
        config, checkpoints = self._config, Checkpoints(run.checkpoints)
        adam = optimiser.build(configs.section(optimiser.OptimiserSpec, config.optimiser))
        trainer = devices.Trainer(self._model, adam, config.seed, self._rooms())
        # Under one `jit`, the model is traced once for both its shapes and its weights.
        drawing = jax.jit(functools.partial(step.initial_params, self._model, config.seed))
        draw = functools.partial(drawing, self._example())
        shapes = jax.eval_shape(lambda: trainer.start(draw()))
        progress, state = checkpoints.latest(shapes)
        if not schedule_of(config).is_over(progress, self.batches(streamed=False).steps_per_epoch):
            count = sum(x.size for x in jax.tree.leaves(shapes.params))
            loop = self._loop(run, trainer, checkpoints, progress.step, count)
            state = trainer.place(state or trainer.start(self._first(draw(), earlier)))
            loop.run(state, progress)
        best = checkpoints.restore(progress.best_step or progress.step, shapes)
        return progress, devices.weights_in_use(best)

    def _rooms(self) -> tuple[rooms.Room, ...]:
        if not (self._model.spec.vocabulary and models.tuning(self._config).rooms):
            return ()
        batches = self.batches(streamed=False)
        sample = [batches(number)["lengths"] for number in range(rooms.SAMPLED_STEPS)]
        return rooms.fitted(sample, jax.device_count(), self._dataset.words.shape[1])

    def _loop(
        self,
        run: RunFolder,
        trainer: devices.Trainer,
        checkpoints: Checkpoints,
        start: int,
        parameters: int,
    ) -> Loop:
        config, dataset, schedule = self._config, self._dataset, schedule_of(self._config)
        valid = Holdout.of(dataset, "valid")
        # Trained items come first, so their numbers are their rows.
        numbers = np.union1d(np.arange(dataset.trained), validation.items_of(valid))
        resident = self._inputs.resident(numbers, config.compute.resident_bytes)
        if not resident.inputs and config.compute.steps_per_dispatch is None:
            schedule = dataclasses.replace(
                schedule, steps_per_dispatch=min(4, schedule.steps_per_dispatch)
            )
        shared = f"resident, a copy for every {resident.spread} devices"
        log.info(
            "Training %s parameters on %d %s device(s), with inputs %s%s.",
            f"{parameters:,}",
            jax.device_count(),
            jax.default_backend(),
            shared if resident.spread > 1 else "resident" if resident.inputs else "streamed",
            f", resuming at step {start}" * bool(start),
        )
        batches = self.batches(streamed=not resident.inputs)
        validate = validation.Validation(
            self._scorer, valid, dataset.items.is_top, resident, numbers, self._inputs
        )
        total = schedule.epochs * batches.steps_per_epoch
        monitor = Monitor(run.tensorboard, start, total, config.compute.profile)
        return Loop(trainer, batches, resident, schedule, checkpoints, monitor, validate)

    def _example(self) -> Batch:
        """A batch of one pair, for its shapes."""
        return take(Batch(**self.batches(streamed=False)(0)), np.s_[:1])._replace(
            inputs=take(self._inputs(np.zeros(3, int)), None)
        )

    def _first(self, params: Any, earlier: trained.Trained | None) -> Any:
        if self._backbone and "backbone" in params:
            params = params | {"backbone": self._backbone.tuned_params(params["backbone"])}
        return warm_start.carry_over(earlier, params, self._dataset) if earlier else params

    def export(self, run: RunFolder, progress: Progress, params: Any) -> None:
        """Writes the model with every item's features, and only then points the run at it."""
        dataset, name = self._dataset, f"model-{progress.best_step}"
        damage.discard_if_damaged(run.path / name)
        if not (run.path / name).exists():
            self._scorer.params = jax.device_put(params)
            with new_folder(run.path / name) as folder:
                digest = trained.save(
                    folder, self._model, params, dataset.vocabulary, self._backbone
                )
                for split in ("valid", "test"):
                    Holdout.of(dataset, split).save(folder / f"{split}.json")
                index = IndexWriter(folder / "items", digest)
                for start in range(0, len(dataset.items), segments.ROWS):
                    numbers = np.arange(start, min(start + segments.ROWS, len(dataset.items)))
                    hashes = [dataset.hashes[number] for number in numbers]
                    features = self._inputs.embed(self._scorer, numbers)
                    thumbnails = dataset.store.thumbnails(hashes)
                    index.add(
                        segments.build(dataset.items.select(numbers), hashes, thumbnails, features)
                    )
        run.update(model=name, progress=dataclasses.asdict(progress))
        for old in run.path.glob("model-[0-9]*"):
            if old.name != name:
                shutil.rmtree(old)
