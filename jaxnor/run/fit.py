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
from jaxnor.data_pipeline.splits import Lists
from jaxnor.evaluation.holdout import Holdout, mean_of_directions
from jaxnor.model.interface import Batch, OutfitModel, take
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.recommend import segments
from jaxnor.recommend.index import IndexWriter
from jaxnor.recommend.scorer import Scorer
from jaxnor.run import models, trained, warm_start
from jaxnor.run.folder import RunFolder
from jaxnor.run.inputs import ItemInputs
from jaxnor.training import devices, optimiser, step
from jaxnor.training.checkpoints import Checkpoints, Progress
from jaxnor.training.loop import Loop, Schedule
from jaxnor.training.monitor import Monitor

log = logging.getLogger("jaxnor")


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
        adam = optimiser.build(configs.section(optimiser.OptimiserSpec, config.optimiser))
        self._trainer = devices.Trainer(model, adam, config.seed)
        self._valid = Holdout.of(dataset, "valid")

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
        progress, per_epoch = checkpoints.progress(), self.batches(streamed=False).steps_per_epoch
        tuning = dataclasses.asdict(models.tuning(config))
        schedule = configs.section(
            Schedule, ConfigDict(tuning | config.train.to_dict()), threads=config.compute.threads
        )
        # Under one `jit`, the model is traced once for both its shapes and its weights.
        drawing = jax.jit(functools.partial(step.initial_params, self._model, config.seed))
        draw = functools.partial(drawing, self._example())
        shapes = jax.eval_shape(lambda: self._trainer.start(draw()))
        if not schedule.is_over(progress, per_epoch):
            budget = config.compute.resident_bytes
            resident = self._inputs.resident(
                devices.memory_for_inputs() if budget is None else budget
            )
            if not resident and config.compute.steps_per_dispatch is None:
                schedule = dataclasses.replace(
                    schedule, steps_per_dispatch=min(4, schedule.steps_per_dispatch)
                )
            log.info(
                "Training %s parameters on %d %s device(s), with inputs %s%s.",
                f"{sum(x.size for x in jax.tree.leaves(shapes.params)):,}",
                jax.device_count(),
                jax.default_backend(),
                "resident" if resident else "streamed",
                f", resuming at step {progress.step}" * bool(progress.step),
            )
            if progress.step:
                state = self._trainer.place(checkpoints.restore(progress.step, shapes))
            else:
                state = self._trainer.place(self._trainer.start(self._first(draw(), earlier)))
            total = schedule.epochs * per_epoch
            monitor = Monitor(run.tensorboard, progress.step, total, config.compute.profile)
            batches, resident = self.batches(not resident), devices.replicate(resident)
            loop = Loop(
                self._trainer, batches, resident, schedule, checkpoints, monitor, self._validate
            )
            loop.run(state, progress)
        best = checkpoints.restore(progress.best_step or progress.step, shapes)
        return progress, devices.weights_in_use(best)

    def _example(self) -> Batch:
        """A batch of one pair, for its shapes."""
        return take(Batch(**self.batches(streamed=False)(0)), np.s_[:1])._replace(
            inputs=take(self._inputs(np.zeros(3, int)), None)
        )

    def _first(self, params: Any, earlier: trained.Trained | None) -> Any:
        if self._backbone and "backbone" in params:
            params = params | {"backbone": self._backbone.tuned_params(params["backbone"])}
        return warm_start.carry_over(earlier, params, self._dataset) if earlier else params

    def _validate(self, params: Any) -> dict[str, float]:
        """Each process scores its share of the queries, and all get the same metrics."""
        scorer = self._scorer
        scorer.params = jax.device_put(params)
        shares = {
            d: x.share(jax.process_index(), jax.process_count())
            for d, x in self._valid.lists.items()
        }
        needed = np.unique(
            np.concatenate([a for x, _ in shares.values() for a in (x.queries, x.candidates)])
        )
        items = self._inputs.embed(scorer, needed) if len(needed) else None

        def score(lists: Lists, of_tops: bool) -> np.ndarray:
            mine, place = shares["bottoms" if of_tops else "tops"]
            scores = np.zeros(len(lists.candidates), np.float32)
            scores[place] = scorer.lists(
                lambda numbers: take(items, np.searchsorted(needed, numbers)),
                mine.queries,
                mine.starts,
                mine.candidates,
                of_tops,
            )
            return devices.from_every_process(scores).sum(axis=0)

        return mean_of_directions(self._valid.rank(score).summary)

    def export(self, run: RunFolder, progress: Progress, params: Any) -> None:
        """Writes the model with every item's features, and only then points the run at it."""
        dataset, name = self._dataset, f"model-{progress.best_step}"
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
