"""A model and a prepared catalogue as a task for `fit`, and the export of its result."""

import dataclasses
import functools
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config import compute, models
from jaxnor.data_pipeline.catalogue.kinds import TOP
from jaxnor.data_pipeline.catalogue.variants import read_variants
from jaxnor.data_pipeline.files.folders import new_folder
from jaxnor.data_pipeline.prepare.batches import BatchSpec
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.prepare.splits import HELD_OUT
from jaxnor.data_pipeline.stores.picture_files import PictureFiles
from jaxnor.evaluation.holdout import Holdout
from jaxnor.jobs.recommender import validation, warm_start
from jaxnor.jobs.recommender.inputs import ItemInputs, kinds_of
from jaxnor.jobs.recommender.objectives import objective_of
from jaxnor.model.interface import OutfitModel, take
from jaxnor.model.latent import as_two_tables
from jaxnor.model.nor import Nor
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.scoring.scorer import Scorer
from jaxnor.storage import damage, segments, trained
from jaxnor.storage.generations import IndexWriter, segment_files
from jaxnor.storage.ledger import Ledger
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training import buckets, optimiser
from jaxnor.training.loop import Feed, Task, fit
from jaxnor.training.monitor import Callback
from jaxnor.training.schedule import Progress, Schedule

LEAST_BATCH = 128
LEAST_STEPS = 32  # In an epoch. MANGO's outfits, which were tuned on, allow both.

log = logging.getLogger("jaxnor")


def batch_size_for(examples: int, devices: int) -> int:
    """`LEAST_BATCH` for each device, as far as that leaves an epoch `LEAST_STEPS` steps."""
    size = LEAST_BATCH * min(devices, max(1, examples // (LEAST_BATCH * LEAST_STEPS)))
    return size + -size % devices


@dataclasses.dataclass
class ModelFit:
    """The training of one model on one dataset."""

    config: ConfigDict
    dataset: Dataset
    model: OutfitModel
    backbone: BackboneFeatures | None

    def __post_init__(self) -> None:
        self._objective = objective_of(type(self.model))
        self._inputs = ItemInputs(self.model, self.backbone, self.dataset)
        self._scorer = Scorer(self.model, None, models.search(self.config))

    @property
    def schedule(self) -> Schedule:
        """A recommender's schedule."""
        train = self.config.train
        return compute.schedule(self.config, train.epochs, train.min_epochs, train.patience)

    @property
    def steps_per_epoch(self) -> int:
        """Zero if there is too little to train on."""
        liked = len(self.dataset.outfits["train"])
        rows = liked + len(self.dataset.rejected) if liked >= self._objective.fewest else 0
        return -(-rows // self.config.train.batch_size)

    def train(
        self, run: RunFolder, earlier: trained.Trained | None, callback: Callback | None = None
    ) -> tuple[Progress, Any]:
        """Trains or resumes. Returns the progress and the best weights."""
        config = self.config
        spec = BatchSpec(
            seed=config.seed,
            size=config.train.batch_size,
            max_comments=config.data.max_comments if self.model.spec.vocabulary else 0,
            max_items=config.data.max_items,
            rivals=self.model.uses_rivals,
            shard=(jax.process_index(), jax.process_count()),
        )
        adam = configs.section(optimiser.OptimiserSpec, config.optimiser)
        task = Task(
            name=config.model.name,
            module=self.model,
            optimiser=optimiser.build(adam.in_epochs_of(self.steps_per_epoch)),
            seed=config.seed,
            schedule=self.schedule,
            steps_per_epoch=self.steps_per_epoch,
            draw=functools.partial(
                self._draw, self._objective.drawing(self.model, spec, self._inputs)
            ),
            feed=functools.partial(self._feed, spec),
            warm=functools.partial(self._warm, earlier),
            buckets=self._buckets(spec),
            fused=self._objective.fused,
        )
        if not task.steps_per_epoch:
            return Progress(), jax.device_get(task.warm(task.draw()))
        watching: dict[str, Any] = {"profile": config.compute.profile, "callback": callback}
        return fit(task, run.checkpoints, run.tensorboard, **watching)

    def _buckets(self, spec: BatchSpec) -> Any:
        if not (self.model.spec.vocabulary and compute.tuning(self.config).buckets):
            return ()
        batches = self._objective.batches(spec, self.dataset, None)
        sample = [batches(number)["lengths"] for number in range(buckets.SAMPLED_STEPS)]
        return buckets.fitted(sample, jax.device_count(), self.dataset.words.shape[1])

    def _feed(self, spec: BatchSpec) -> Feed:
        valid = Holdout.of(self.dataset, "valid")
        if not len(validated := validation.items_of(valid)):
            log.warning("Nothing is held out for validation, so the last epoch is kept.")
        # Trained items come first, so their numbers are their rows.
        numbers = np.union1d(np.arange(self.dataset.trained), validated)
        resident = self._inputs.resident(numbers, self.config.compute.resident_bytes)
        embedding = validation.Embedding(self._scorer, validated, resident, numbers, self._inputs)
        fetch = None if resident.inputs else self._inputs
        batches = self._objective.batches(spec, self.dataset, fetch)
        commenting = validation.Commenting.of(valid, embedding, self.dataset.vocabulary)
        asking = self._objective.asking(self._scorer)
        validate = validation.Validation(valid, embedding, asking, commenting)
        chosen_by = validation.TOTAL if commenting else self._objective.chosen_by
        return Feed(batches, resident, validate, chosen_by, self.model.batch_type)

    def _draw(self, random: Callable[[], Any]) -> Any:
        """Tuned blocks start as the backbone's."""
        if not (self.backbone and self.model.spec.tuned):
            return random()
        return random() | {"backbone": self.backbone.tuned_params()}

    def _warm(self, earlier: trained.Trained | None, params: Any) -> Any:
        if isinstance(self.model, Nor) and "latent" in params:
            is_top = self.dataset.items.kinds.are(TOP)[: self.dataset.trained]
            params = params | {
                "latent": {"table": as_two_tables(params["latent"]["table"], is_top)}
            }
        return warm_start.carry_over(earlier, params, self.dataset) if earlier else params

    def export(self, run: RunFolder, progress: Progress, params: Any, catalogue: Path) -> None:
        """Writes the model with every item's features, and only then points the run at it."""
        path = run.path / f"model-{progress.best_step}"
        damage.discard_if_damaged(path)
        if not path.exists():
            with new_folder(path) as folder:
                self._write(folder, params, catalogue)
        if isinstance(self.dataset.store, PictureFiles):
            self.dataset.store.thumbnail_cache.hand_over(segment_files(path / "items"))
        run.update(model=path.name, progress=dataclasses.asdict(progress))
        for old in set(run.path.glob("model-[0-9]*")) - {path}:
            shutil.rmtree(old)

    def _write(self, folder: Path, params: Any, catalogue: Path) -> None:
        dataset = self.dataset
        every = np.arange(len(dataset.items))
        self._scorer.params = jax.device_put(params)
        read = functools.partial(self._inputs.embed, self._scorer)
        if not self.model.reads_regions:  # All then fit in memory, for `finish` and the index.
            read = functools.partial(take, read(every))
        model = self._objective.finish(self._scorer, read, dataset, bool(self.steps_per_epoch))
        known = kinds_of(model, dataset), dataset.outfits["train"]
        digest = trained.save(folder, model, params, dataset.vocabulary, self.backbone, *known)
        for split in HELD_OUT:
            Holdout.of(dataset, split).save(folder / f"{split}.json")
        index = IndexWriter(folder / "items", digest)
        for numbers in np.split(every, every[segments.ROWS :: segments.ROWS]):
            hashes = [dataset.hashes[number] for number in numbers]
            rows = dataset.items.select(numbers), hashes, dataset.store.thumbnails(hashes)
            index.add(segments.build(*rows, read(numbers)))
        ledger = Ledger()
        ledger.take_in(dataset.items, read_variants(catalogue), whole=True)
        index.record(ledger)
        index.finish("")
