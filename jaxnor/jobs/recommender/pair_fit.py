"""A pair model and a prepared catalogue as a task for `fit`, and the export of its result."""

import dataclasses
import functools
import shutil
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config import compute, models
from jaxnor.data_pipeline.files.folders import new_folder
from jaxnor.data_pipeline.prepare.batches import Batches, BatchSpec
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.evaluation.holdout import Holdout
from jaxnor.jobs.recommender import validation, warm_start
from jaxnor.jobs.recommender.inputs import ItemInputs
from jaxnor.model.interface import Batch, OutfitModel, take
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.scoring.scorer import Scorer
from jaxnor.storage import damage, segments, trained
from jaxnor.storage.index import IndexWriter
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training import optimiser, rooms, step
from jaxnor.training.fit import Feed, Task, fit
from jaxnor.training.schedule import Progress, Schedule


def schedule_of(config: ConfigDict) -> Schedule:
    """A recommender's schedule."""
    train = config.train
    return compute.schedule(config, train.epochs, train.min_epochs, train.patience)


class PairFit:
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
        config = self._config
        # Under one `jit`, the model is traced once for both its shapes and its weights.
        draw = jax.jit(functools.partial(step.initial_params, self._model, config.seed))
        task = Task(
            name=config.model.name,
            module=self._model,
            optimiser=optimiser.build(configs.section(optimiser.OptimiserSpec, config.optimiser)),
            seed=config.seed,
            schedule=schedule_of(config),
            steps_per_epoch=self.batches(streamed=False).steps_per_epoch,
            draw=functools.partial(draw, self._example()),
            feed=self._feed,
            warm=lambda params: self._first(params, earlier),
            rooms=self._rooms(),
        )
        return fit(task, run.checkpoints, run.tensorboard, profile=config.compute.profile)

    def _rooms(self) -> tuple[rooms.Room, ...]:
        if not (self._model.spec.vocabulary and compute.tuning(self._config).rooms):
            return ()
        batches = self.batches(streamed=False)
        sample = [batches(number)["lengths"] for number in range(rooms.SAMPLED_STEPS)]
        return rooms.fitted(sample, jax.device_count(), self._dataset.words.shape[1])

    def _feed(self) -> Feed:
        dataset, valid = self._dataset, Holdout.of(self._dataset, "valid")
        # Trained items come first, so their numbers are their rows.
        numbers = np.union1d(np.arange(dataset.trained), validation.items_of(valid))
        resident = self._inputs.resident(numbers, self._config.compute.resident_bytes)
        validate = validation.Validation(
            self._scorer, valid, dataset.items.is_top, resident, numbers, self._inputs
        )
        return Feed(self.batches(streamed=not resident.inputs), resident, validate)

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
