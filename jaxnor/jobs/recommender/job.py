"""A recommender's main job: prepare the data, then train or resume as far as a finished model."""

import contextlib
import dataclasses
import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config import compute, models
from jaxnor.data_pipeline.catalogue import embeddings
from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.catalogue.variants import read_variants
from jaxnor.data_pipeline.demo.wardrobe import SYNTHETIC_MARK
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import folders
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.data_pipeline.prepare import dataset as datasets
from jaxnor.data_pipeline.prepare.dataset import Dataset, DataSpec
from jaxnor.data_pipeline.prepare.splits import Settled
from jaxnor.data_pipeline.stores.picture_files import PictureFiles
from jaxnor.jobs.recommender import departed, encoders, inputs, lineage, shopper_fit, warm_start
from jaxnor.jobs.recommender.model_fit import ModelFit, batch_size_for
from jaxnor.jobs.recommender.objectives import objective_of
from jaxnor.model.interface import OutfitModel
from jaxnor.pretrained import embedded, reading
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.pretrained.item_features import ItemFeatures
from jaxnor.pretrained.recipe import Recipe
from jaxnor.recommend.run import LoadedRun
from jaxnor.runtime import hosts
from jaxnor.storage import damage, migrate, trained
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training.checkpoints import saved_steps
from jaxnor.training.monitor import Callback
from jaxnor.training.schedule import Progress

log = logging.getLogger("jaxnor")

Prepare = Callable[[Path, DataSpec, Path], Dataset]


def catalogue_folder(data: str | Path | None, model_type: type[OutfitModel]) -> Path:
    """The user's catalogue, or the demo for a model of this class."""
    demo = objective_of(model_type).demo
    return demo.cached(folders.default_cache()) if data is None else folders.local_path(data)


def prepared(
    folder: Path,
    config: ConfigDict,
    model_type: type[OutfitModel],
    record: Path,
    prepare: Prepare,
    settled: Settled = (),
) -> tuple[Dataset, dict[str, str]]:
    """The dataset and its fingerprints, for work that may have a `record` already."""
    spec = configs.section(DataSpec, config.data, slots=model_type.slots, settled=settled)
    dataset = prepare(folder, spec, folders.writable_cache())
    if not record.exists():
        return dataset, dataset.fingerprints()
    return migrate.data_as_recorded(read_json(record)["fingerprints"], dataset, spec)


def execute(
    config: ConfigDict,
    data: str | Path | None,
    run: RunFolder,
    *,
    demo: dict[str, Any],
    init_from: str | Path | None = None,
    own: type[OutfitModel] | None = None,
    prepare: Prepare = datasets.prepare,
    recipe: Recipe | None = None,
    callback: Callback | None = None,
) -> bool:
    """Brings a run folder as far as its finished model. False on all processes but the first.

    `own` is the user's model. `prepare` is used unless the model reads a backbone, whose
    features a new run then makes by any `recipe` that is given.
    """
    model_type = models.model_class(config, own)
    leads = jax.process_index() == 0
    config = run.settled(config)
    if config.train.batch_size % jax.device_count():
        raise InputError(f"train.batch_size must be a multiple of the {jax.device_count()} devices")
    with hosts.together():  # All check the folder before it is written.
        run.check_config(config)
        earlier = warm_start.load(init_from, config, own) if init_from else None
        folders.writable_cache()
        compute.use_compilation_cache(config)
        folder = catalogue_folder(data, model_type)
        read_variants(folder)  # So that a mistake in them is found before training.
        purchases = shopper_fit.purchases_for(config, own, folder)
        had_model = run.has_model()
        backbone = None
        if model_type.reads == "backbone":
            recipe = recipe or _recipe(run, earlier, config)
            backbone = backbone_of(config, model_type, folder, recipe)
            _check_same_features(backbone, earlier, init_from)
            prepare = _from_files(backbone, config, folder, with_features=not had_model)
        parent = RunFolder(init_from).live() if init_from and folders.is_unused(run.path) else None
        settled = lineage.after(parent) if parent else lineage.before(run)
        record = run.path / "run.json"
        dataset, fingerprints = prepared(folder, config, model_type, record, prepare, settled)
        fingerprints |= {"backbone weights": backbone.digest} if backbone else {}
        run.check_data(fingerprints)
        facts = _facts(folder, dataset, model_type, config)
        if not config.train.batch_size:
            size = batch_size_for(len(dataset.outfits["train"]), jax.device_count())
            config = configs.override(config, {"train.batch_size": size})
        kinds = inputs.kinds_of(model_type, dataset)
        if earlier and earlier.kinds != kinds:
            raise InputError(f"{init_from} has other kinds of item: {', '.join(earlier.kinds)}")
        sizes = dataset.trained, len(dataset.vocabulary), backbone.spec if backbone else None
        model = models.build(model_type, config, *sizes, len(kinds))
        complete = _is_complete(run, ModelFit(config, dataset, model, backbone))
        more: dict[str, Any] = {"features": dataclasses.asdict(backbone.recipe)} if backbone else {}
        more["catalogue"] = None if data is None else run.relative(folder)
        more |= {} if complete else encoders.chosen(model, config, run)
    with contextlib.ExitStack() as locks:
        with hosts.together():
            if leads:
                locks.enter_context(folders.sole_writer(run.path))
                if parent:
                    lineage.hand_to(run, settled)
                    if gone := departed.among(purchases, dataset.items):
                        departed.hand_to(run, [LoadedRun(parent.path, own, name="")], gone)
                run.begin(config, demo, fingerprints, facts, **more)
        if complete:
            shopper_fit.bring_up_to_date(run, purchases, own)
            return leads
        with hosts.together():
            if backbone and had_model and not own_embeddings(config, folder):
                # It trains on, so it needs its features after all.
                reading.read_together(backbone, dataset.items.paths, strict=False)
            ItemFeatures(model, backbone).read_titles(dataset.items, together=True)
            if backbone and leads:  # A new run inherits its projection, or fits one.
                inherited = earlier.backbone.projection if earlier and earlier.backbone else None
                fitted = functools.partial(inputs.fit_projection, model, backbone, dataset)
                run.kept_arrays("projection", lambda: inherited or fitted())
        with hosts.together():
            if backbone:  # All processes read what the first has kept.
                backbone.projection = migrate.projection(run.kept_arrays("projection", dict))
            fit = ModelFit(config, dataset, encoders.as_recorded(model, run), backbone)
            progress, params = fit.train(run, earlier, callback)
            if leads:
                fit.export(run, progress, params, folder)
        shopper_fit.bring_up_to_date(run, purchases, own)
    return leads


def check_data(
    config: ConfigDict, data: Path | None, run: RunFolder, own: type[OutfitModel] | None
) -> None:
    """Refuses a catalogue that a run did not train on, and computes no features."""
    model_type = models.model_class(config, own)
    folder = catalogue_folder(data, model_type)
    prepare: Prepare = datasets.prepare
    if model_type.reads == "backbone":
        backbone = backbone_of(config, model_type, folder, _recipe(run, None, config))
        prepare = _from_files(backbone, config, folder, with_features=False)
    run.check_data(prepared(folder, config, model_type, run.path / "run.json", prepare)[1])


def _is_complete(run: RunFolder, fit: ModelFit) -> bool:
    """Whether the run's model is all that the config asks for. It is never trained anew."""
    if not run.has_model():
        return False
    progress = Progress(**run.record()["progress"])
    steps = saved_steps(run.checkpoints)
    latest = max(steps, default=0)
    if latest <= progress.step and fit.schedule.is_over(progress, fit.steps_per_epoch):
        # A damaged model is written again if its checkpoint is there, and else reported.
        return progress.best_step not in steps or not damage.found_in(trained.finished_folder(run))
    if latest < progress.best_step:
        raise InputError(
            f"{run.path} has a finished model but not its checkpoints, so it cannot train on. "
            f"Choose another --workdir, with --init-from {run.path} to start from its weights"
        )
    return False


def own_embeddings(config: ConfigDict, folder: Path) -> Path | None:
    """The catalogue's file of them, if it is to be used."""
    return embeddings.find(folder) if config.data.embeddings and folder.is_dir() else None


def _check_same_features(
    backbone: BackboneFeatures, earlier: trained.Trained | None, name: object
) -> None:
    theirs = earlier.backbone if earlier else None
    if theirs and theirs.digest != backbone.digest:
        raise InputError(f"{name} learned from other features than this run would")


def backbone_of(
    config: ConfigDict, model_type: type[OutfitModel], folder: Path, recipe: Recipe | None = None
) -> BackboneFeatures:
    """The config's backbone, as a model of this class reads it, or that of the catalogue's own."""
    if path := own_embeddings(config, folder):
        if config.backbone.tuned_blocks:
            raise InputError(f"fine-tuning needs pictures, not {path}; set data.embeddings=false")
        log.info("Features come from %s, in place of %s.", path, config.backbone.name)
        how = compute.tuning(config).dtype, folders.default_cache()
        summary_only = not model_type.reads_regions
        return embedded.backbone_of(embeddings.read(path), *how, summary_only=summary_only)
    return BackboneFeatures.named(
        config.backbone.name,
        config.data.picture_size,
        compute.tuning(config).dtype,
        config.backbone.tuned_blocks,
        folders.default_cache(),
        summary_only=not model_type.reads_regions,
        merges=config.backbone.merge_tokens,
        recipe=recipe,
    )


def _recipe(run: RunFolder, earlier: trained.Trained | None, config: ConfigDict) -> Recipe | None:
    """A run keeps its own. A new one follows the weights that it starts from, unless told."""
    if not folders.is_unused(run.path):
        return Recipe.recorded(run.record())
    if earlier and earlier.backbone and config.backbone.merge_tokens is None:
        return earlier.backbone.recipe
    return None


def _from_files(
    backbone: BackboneFeatures, config: ConfigDict, folder: Path, *, with_features: bool
) -> Prepare:
    read = functools.partial(item_files, backbone, config, folder, with_features=with_features)
    return functools.partial(datasets.prepare, read=read)


def item_files(
    backbone: BackboneFeatures,
    config: ConfigDict,
    folder: Path,
    items: ItemTable,
    *,
    with_features: bool = True,
) -> PictureFiles:
    """Reads a catalogue's items and, if asked, leaves their features in the backbone's cache."""
    if own_embeddings(config, folder):
        return embedded.EmbeddedItems(backbone, items)
    if not with_features:
        return PictureFiles.checked(items.paths, backbone.resize, backbone.cache_dir)
    return reading.read_together(backbone, items.paths, strict=not config.data.skip_bad_pictures)


def _facts(
    folder: Path, dataset: Dataset, model_type: type[OutfitModel], config: ConfigDict
) -> dict[str, Any]:
    """Logs what there is to train on, and returns the same for `run.json`."""
    objective = objective_of(model_type)
    counts = {split: len(outfits) for split, outfits in dataset.outfits.items()}
    kinds = dataset.items.kinds.names
    items = f"{len(dataset.items):,} items" + f" ({', '.join(kinds)})" * (len(kinds) > 2)
    log.info("%s; %ss: %s.", items, objective.unit, ", ".join(f"{counts[x]:,} {x}" for x in counts))
    if not counts["train"] and objective.fewest == 1:
        raise InputError(f"{folder} has no outfit in the train split, and this model needs some")
    if counts["train"] < objective.fewest:
        log.info("Training needs %d outfits, so this run does without.", objective.fewest)
    if dataset.comment_source == "templates":
        log.info("No comments.csv: comments are learned from templates filled with attributes.")
    elif dataset.comment_source == "none" and config.model.name in ("nor", "nor_plus"):
        log.info("No comments to train on: the run ranks and writes none (NOR-CG).")
    return {
        "catalogue": folder.resolve().name,
        "synthetic": (folder / SYNTHETIC_MARK).exists(),
        "items": len(dataset.items),
        "outfits": counts,
        "pairs": {split: len(pairs) for split, pairs in dataset.pairs.items()},
        "comments": dataset.comment_source if model_type.writes_comments else "none",
        "skipped": dataset.skipped,
    }
