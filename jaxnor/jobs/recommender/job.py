"""A recommender's main job: prepare the data, then train or resume as far as a finished model."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config import compute, models
from jaxnor.data_pipeline.demo import looks, wardrobe
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import (
    default_cache,
    is_unused,
    local_path,
    sole_writer,
    writable_cache,
)
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.data_pipeline.prepare import dataset as datasets
from jaxnor.data_pipeline.prepare.dataset import Dataset, DataSpec, ReadFiles
from jaxnor.data_pipeline.stores.picture_files import PictureFiles
from jaxnor.jobs.recommender import encoders, inputs
from jaxnor.jobs.recommender.model_fit import ModelFit, batch_size_for, schedule_of
from jaxnor.jobs.recommender.pair_fit import PairFit
from jaxnor.jobs.recommender.set_fit import FEWEST_OUTFITS, SetFit
from jaxnor.model.interface import OutfitModel
from jaxnor.pretrained import reading
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.pretrained.item_features import ItemFeatures
from jaxnor.pretrained.recipe import Recipe
from jaxnor.runtime import hosts
from jaxnor.storage import damage, trained
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training.checkpoints import saved_steps
from jaxnor.training.schedule import Progress

log = logging.getLogger("jaxnor")

Prepare = Callable[[Path, DataSpec, Path], Dataset]  # For a model that trains on pixels.


def data_spec(config: ConfigDict, record: Path, whole_outfits: bool) -> DataSpec:
    """What to prepare. Work that has a record goes on with the words that it was started with."""
    rules = not record.exists() or datasets.LANGUAGE_RULES in read_json(record)["fingerprints"]
    return configs.section(DataSpec, config.data, language_rules=rules, whole_outfits=whole_outfits)


def catalogue_folder(data: str | Path | None, whole_outfits: bool) -> Path:
    """The user's catalogue, or a demo wardrobe."""
    demo = looks if whole_outfits else wardrobe
    return demo.cached(default_cache()) if data is None else local_path(data)


def execute(
    config: ConfigDict,
    data: str | Path | None,
    run: RunFolder,
    *,
    demo: dict[str, Any],
    init_from: str | Path | None = None,
    own: type[OutfitModel] | None = None,
    prepare: Prepare = datasets.prepare,
) -> bool:
    """Brings a run folder as far as its finished model. False on all processes but the first."""
    kind, leads = models.model_class(config, own), jax.process_index() == 0
    config = run.settled(config)
    if config.train.batch_size % jax.device_count():
        raise InputError(f"train.batch_size must be a multiple of the {jax.device_count()} devices")
    with hosts.together():  # All check the folder before it is written.
        run.check_config(config)
        earlier = _earlier_run(init_from, config, own) if init_from else None
        cache = writable_cache()
        compute.use_compilation_cache(config)
        folder = catalogue_folder(data, kind.whole_outfits)
        wanted = data_spec(config, run.path / "run.json", kind.whole_outfits)
        backbone, had_model = None, run.has_model()
        if kind.reads == "backbone":
            backbone = backbone_of(config, kind, _recipe(run, earlier, config))
            read = _file_reader(backbone, config, with_features=not had_model)
            dataset = datasets.prepare(folder, wanted, cache, read)
        else:
            dataset = prepare(folder, wanted, cache)
        fingerprints = dataset.fingerprints() | (
            {"backbone weights": backbone.digest} if backbone else {}
        )
        run.check_data(fingerprints)
        _describe(dataset, config)
        fitting: type[ModelFit] = SetFit if kind.whole_outfits else PairFit
        if not config.train.batch_size:
            size = batch_size_for(len(dataset.outfits["train"]), jax.device_count())
            config = configs.override(config, {"train.batch_size": size})
        complete = _is_complete(run, config, fitting.steps_per_epoch(config, dataset))
        kinds = inputs.kinds_of(kind, dataset)
        if earlier and earlier.kinds != kinds:
            raise InputError(f"{init_from} has other kinds of item: {', '.join(earlier.kinds)}")
        spec = backbone.spec if backbone else None
        model = models.build(
            kind, config, dataset.trained, len(dataset.vocabulary), spec, len(kinds)
        )
        computed = {} if complete else encoders.chosen(model, config, run, cache)
    with contextlib.ExitStack() as held:
        with hosts.together():
            if leads:
                held.enter_context(sole_writer(run.path))
                facts = {
                    "catalogue": folder.resolve().name,
                    "synthetic": (folder / wardrobe.SYNTHETIC_MARK).exists(),
                    "items": len(dataset.items),
                    "pairs": {split: len(pairs) for split, pairs in dataset.pairs.items()},
                    "comments": dataset.comment_source if kind.writes_comments else "none",
                    "skipped": dataset.skipped,
                }
                if kind.whole_outfits:
                    facts["outfits"] = {split: len(x) for split, x in dataset.outfits.items()}
                made = {"features": dataclasses.asdict(backbone.recipe)} if backbone else {}
                run.begin(config, demo, fingerprints, facts, **made)
                if computed:
                    run.update(computed=computed)
        if complete:
            return leads
        with hosts.together():
            if backbone and had_model:  # It trains on, so it needs its features after all.
                reading.read_together(backbone, dataset.items.paths, strict=False)
            ItemFeatures(model, backbone).read_titles(dataset.items, together=True)
            if backbone and leads:
                _project(model, backbone, run, dataset, earlier)
        with hosts.together():
            if backbone and not leads:
                _project(model, backbone, run, dataset, earlier)
            fit = fitting(config, dataset, encoders.as_recorded(model, run), backbone)
            progress, params = fit.train(run, earlier)
            if leads:
                fit.export(run, progress, params)
    return leads


def _is_complete(run: RunFolder, config: ConfigDict, per_epoch: int) -> bool:
    """Whether the run's model is all that the config asks for. It is never trained anew."""
    if not run.has_model():
        return False
    progress = Progress(**run.record()["progress"])
    steps = saved_steps(run.checkpoints)
    if max(steps, default=0) <= progress.step and schedule_of(config).is_over(progress, per_epoch):
        # A damaged model is written again if its checkpoint is there, and else reported.
        return progress.best_step not in steps or not damage.found_in(trained.finished_folder(run))
    if max(steps, default=0) < progress.best_step:
        raise InputError(
            f"{run.path} has a finished model but not its checkpoints, so it cannot train on. "
            f"Choose another --workdir, with --init-from {run.path} to start from its weights"
        )
    return False


def backbone_of(
    config: ConfigDict, kind: type[OutfitModel], recipe: Recipe | None = None
) -> BackboneFeatures:
    """The config's backbone, as a model of this class reads it."""
    return BackboneFeatures.named(
        config.backbone.name,
        config.data.picture_size,
        compute.tuning(config).dtype,
        config.backbone.tuned_blocks,
        default_cache(),
        summary_only=kind.whole_outfits,
        merges=config.backbone.merge_tokens,
        recipe=recipe,
    )


def _recipe(run: RunFolder, earlier: trained.Trained | None, config: ConfigDict) -> Recipe | None:
    """A run keeps its own. A new one follows the weights that it starts from, unless told."""
    if not is_unused(run.path):
        return Recipe.recorded(run.record())
    if earlier and earlier.backbone and config.backbone.merge_tokens is None:
        return earlier.backbone.recipe
    return None


def _file_reader(
    backbone: BackboneFeatures, config: ConfigDict, *, with_features: bool
) -> ReadFiles:
    if with_features:
        strict = not config.data.skip_bad_pictures
        return functools.partial(reading.read_together, backbone, strict=strict)
    resize, cache_dir = backbone.resize, backbone.cache_dir
    return functools.partial(PictureFiles.checked, resize=resize, cache_dir=cache_dir)


def _project(
    model: OutfitModel,
    backbone: BackboneFeatures,
    run: RunFolder,
    dataset: Dataset,
    earlier: trained.Trained | None,
) -> None:
    """Gives the backbone the run's projection, which a new run inherits or fits."""

    def make() -> dict[str, np.ndarray]:
        if earlier and earlier.backbone:
            return earlier.backbone.projection
        inputs.fit_projection(model, backbone, dataset)
        return backbone.projection

    backbone.projection = run.kept_arrays("projection", make)


def _earlier_run(
    path: str | Path, config: ConfigDict, own: type[OutfitModel] | None
) -> trained.Trained:
    run = RunFolder(path)
    theirs = run.config()
    for section, name in (("model", "name"), ("backbone", "name"), ("model", "text")):
        if theirs[section][name] != config[section][name]:
            raise InputError(
                f"{path} has {section}.{name}={theirs[section][name]}, unlike this run"
            )
    return trained.load(run, theirs, own)


def _describe(dataset: Dataset, config: ConfigDict) -> None:
    counts = ", ".join(f"{len(each):,} {split}" for split, each in dataset.outfits.items())
    if dataset.questions:
        kinds = ", ".join(dataset.items.kinds.names)
        log.info("%s items (%s); outfits: %s.", f"{len(dataset.items):,}", kinds, counts)
        if len(dataset.outfits["train"]) < FEWEST_OUTFITS:
            log.info("Training needs %d outfits, so this run does without.", FEWEST_OUTFITS)
        return
    log.info("%s items; pairs: %s.", f"{len(dataset.items):,}", counts)
    if dataset.comment_source == "templates":
        log.info("No comments.csv: comments are learned from templates filled with attributes.")
    elif dataset.comment_source == "none" and config.model.name in ("nor", "nor_plus"):
        log.info("No comments to train on: the run ranks and writes none (NOR-CG).")
    if not any(len(lists.queries) for lists in dataset.lists["valid"].values()):
        log.warning("Nothing is held out for validation, so the last epoch is kept.")
