"""A model and a prepared catalogue as a task for `fit`, and the export of its result."""

import abc
import dataclasses
import shutil
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config import compute, models
from jaxnor.data_pipeline.files.folders import new_folder
from jaxnor.data_pipeline.prepare.batches import BatchSpec
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.prepare.epochs import Epochs
from jaxnor.data_pipeline.stores.picture_files import PictureFiles
from jaxnor.evaluation.holdout import Holdout
from jaxnor.jobs.recommender import warm_start
from jaxnor.jobs.recommender.inputs import ItemInputs, kinds_of
from jaxnor.jobs.recommender.validation import Embedding
from jaxnor.model.interface import Items, OutfitModel
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.scoring.scorer import Scorer
from jaxnor.storage import damage, segments, trained
from jaxnor.storage.index import IndexWriter, segment_files
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training import optimiser
from jaxnor.training.fit import Feed, Task, fit
from jaxnor.training.schedule import Progress, Schedule

LEAST_BATCH, LEAST_STEPS = 128, 32  # In an epoch. MANGO's outfits, which were tuned on, have both.


def batch_size_for(examples: int, devices: int) -> int:
    """`LEAST_BATCH` for each device, as far as that leaves an epoch `LEAST_STEPS` steps."""
    size = LEAST_BATCH * min(devices, max(1, examples // (LEAST_BATCH * LEAST_STEPS)))
    return size + -size % devices


def schedule_of(config: ConfigDict) -> Schedule:
    """A recommender's schedule."""
    train = config.train
    return compute.schedule(config, train.epochs, train.min_epochs, train.patience)


class ModelFit(abc.ABC):
    """The training of one model on one dataset. A subclass says what it reads and is judged by."""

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

    @classmethod
    def steps_per_epoch(cls, config: ConfigDict, dataset: Dataset) -> int:
        """Zero if there is nothing to train on."""
        return -(
            -(len(dataset.outfits["train"]) + len(dataset.rejected)) // config.train.batch_size
        )

    @abc.abstractmethod
    def batches(self, streamed: bool) -> Epochs:
        """This process's batches, with their items' inputs if those are not on the devices."""

    @abc.abstractmethod
    def _draw(self) -> Callable[[], Any]:
        """What draws random weights."""

    @abc.abstractmethod
    def _validated(self, valid: Holdout) -> np.ndarray:
        """The numbers of the items that validation reads, in order."""

    @abc.abstractmethod
    def _validation(
        self, valid: Holdout, embedding: Embedding
    ) -> Callable[[Any], dict[str, float]]:
        """From weights to metrics."""

    @abc.abstractmethod
    def _particulars(self) -> dict[str, Any]:
        """The other fields of the `Task`."""

    def _finished(self) -> OutfitModel:
        """The model to store, once the scorer has the best weights."""
        return self._model

    def _batch_spec(self) -> BatchSpec:
        config, shard = self._config, (jax.process_index(), jax.process_count())
        return BatchSpec(
            config.seed,
            config.train.batch_size,
            config.data.max_comments,
            self._model.uses_rivals,
            shard,
        )

    def train(self, run: RunFolder, earlier: trained.Trained | None) -> tuple[Progress, Any]:
        """Trains or resumes. Returns the progress and the best weights."""
        config = self._config
        task = Task(
            name=config.model.name,
            module=self._model,
            optimiser=optimiser.build(configs.section(optimiser.OptimiserSpec, config.optimiser)),
            seed=config.seed,
            schedule=schedule_of(config),
            steps_per_epoch=self.steps_per_epoch(config, self._dataset),
            draw=self._draw(),
            feed=self._feed,
            warm=lambda params: self._first(params, earlier),
            **self._particulars(),
        )
        if not task.steps_per_epoch:
            return Progress(), jax.device_get(task.warm(task.draw()))
        return fit(task, run.checkpoints, run.tensorboard, profile=config.compute.profile)

    def _feed(self) -> Feed:
        valid = Holdout.of(self._dataset, "valid")
        validated = self._validated(valid)
        # Trained items come first, so their numbers are their rows.
        numbers = np.union1d(np.arange(self._dataset.trained), validated)
        resident = self._inputs.resident(numbers, self._config.compute.resident_bytes)
        embedding = Embedding(self._scorer, validated, resident, numbers, self._inputs)
        return Feed(
            self.batches(streamed=not resident.inputs), resident, self._validation(valid, embedding)
        )

    def _first(self, params: Any, earlier: trained.Trained | None) -> Any:
        if self._backbone and "backbone" in params:
            params = params | {"backbone": self._backbone.tuned_params(params["backbone"])}
        return warm_start.carry_over(earlier, params, self._dataset) if earlier else params

    def _features(self, numbers: np.ndarray) -> Items:
        return self._inputs.embed(self._scorer, numbers)

    def export(self, run: RunFolder, progress: Progress, params: Any) -> None:
        """Writes the model with every item's features, and only then points the run at it."""
        dataset, name = self._dataset, f"model-{progress.best_step}"
        damage.discard_if_damaged(run.path / name)
        if not (run.path / name).exists():
            self._scorer.params = jax.device_put(params)
            with new_folder(run.path / name) as folder:
                known = kinds_of(self._model, dataset), dataset.outfits["train"]
                digest = trained.save(
                    folder, self._finished(), params, dataset.vocabulary, self._backbone, *known
                )
                for split in ("valid", "test"):
                    Holdout.of(dataset, split).save(folder / f"{split}.json")
                index = IndexWriter(folder / "items", digest)
                for start in range(0, len(dataset.items), segments.ROWS):
                    numbers = np.arange(start, min(start + segments.ROWS, len(dataset.items)))
                    hashes = [dataset.hashes[number] for number in numbers]
                    features = self._features(numbers)
                    thumbnails = dataset.store.thumbnails(hashes)
                    index.add(
                        segments.build(dataset.items.select(numbers), hashes, thumbnails, features)
                    )
        if isinstance(dataset.store, PictureFiles):
            dataset.store.thumbnail_cache.hand_over(segment_files(run.path / name / "items"))
        run.update(model=name, progress=dataclasses.asdict(progress))
        for old in run.path.glob("model-[0-9]*"):
            if old.name != name:
                shutil.rmtree(old)
