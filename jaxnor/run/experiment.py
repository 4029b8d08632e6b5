"""The main job: prepare, train or resume, evaluate, report."""

import contextlib
import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.data_pipeline import dataset as datasets
from jaxnor.data_pipeline.dataset import Dataset, DataSpec
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.folders import default_cache, local_path, sole_writer, writable_cache
from jaxnor.data_pipeline.records import read_json
from jaxnor.data_pipeline.wardrobe import writing as wardrobe
from jaxnor.model.interface import OutfitModel
from jaxnor.pretrained.features import BackboneFeatures
from jaxnor.run import damage, encoders, inputs, models, results, trained
from jaxnor.run.fit import Fit, schedule_of
from jaxnor.run.folder import RunFolder
from jaxnor.training import hosts
from jaxnor.training.checkpoints import Progress, saved_steps

log = logging.getLogger("jaxnor")

Prepare = Callable[[Path, DataSpec, Path], Dataset]


def train(
    config: str | Path | ConfigDict = "nor",
    *,
    data: str | Path | None = None,
    workdir: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    init_from: str | Path | None = None,
    model: type[OutfitModel] | None = None,
) -> dict[str, Any]:
    """Trains, or resumes, then evaluates and writes the report. Returns `metrics.json`'s content.

    Args:
        config: A config file, a packaged experiment such as "nor" or "nor:wlf", or a ConfigDict.
        data: A catalogue folder, or the editor's photos with masks. Without one,
            the synthetic demo wardrobe is used.
        workdir: The run folder; by default `runs/<config>-<data>`.
        overrides: Settings by dotted name, such as `{"train.epochs": 3}`.
        init_from: An earlier run whose weights are the starting point.
        model: Your own `OutfitModel`, in place of the one that the config names.
    """
    init_from = init_from and local_path(init_from)
    name = "run" if isinstance(config, ConfigDict) else local_path(config).name.replace(".py", "")
    where = "demo" if data is None else local_path(data).resolve().name
    run = RunFolder(workdir or Path("runs", f"{name.replace(':', '-')}-{where}"))
    settings, demo = resolve(config, overrides or {}, is_demo=data is None)
    if model:
        settings = configs.override(settings, {"model.name": model.__name__})
    if data is None:
        changed = ", ".join(f"{name}={value}" for name, value in demo.items()) or "nothing"
        log.info(
            "No --data: using the demo wardrobe, which is synthetic. It overrides %s.", changed
        )
    if configs.system_of(settings) == "editor":
        from jaxnor.editing import experiment

        if init_from:
            raise InputError("--init-from applies to recommenders, not to the Fashion++ editor")
        return experiment.train(settings, data, run, demo)
    leads = execute(settings, data, run, demo=demo, init_from=init_from, own=model)
    with hosts.together():
        if not leads:
            return {}
        metrics = results.finish(run, model, with_report=True)
        log.info("The report is %s", run.report)
        return metrics


def resolve(
    config: str | Path | ConfigDict, overrides: Mapping[str, Any], *, is_demo: bool
) -> tuple[ConfigDict, dict[str, Any]]:
    """The final config, and the demo's overrides that it took. The user's come last."""
    base = (
        configs.restore(config.to_dict())
        if isinstance(config, ConfigDict)
        else configs.load(config)
    )
    demo = dict(entry.split("=", 1) for entry in base.demo) if is_demo else {}
    settings = configs.override(base, demo | dict(overrides))
    return settings, {
        k: v for k, v in configs.flatten(settings) if k in demo.keys() - overrides.keys()
    }


def data_spec(config: ConfigDict, record: Path) -> DataSpec:
    """What to prepare. Work that has a record goes on with the words that it was started with."""
    rules = not record.exists() or datasets.LANGUAGE_RULES in read_json(record)["fingerprints"]
    return configs.section(DataSpec, config.data, language_rules=rules)


def catalogue_folder(data: str | Path | None) -> Path:
    """The user's catalogue, or the demo wardrobe."""
    return wardrobe.cached(default_cache()) if data is None else local_path(data)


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
    if config.train.batch_size % jax.device_count():
        raise InputError(f"train.batch_size must be a multiple of the {jax.device_count()} devices")
    with hosts.together():  # All check the folder before it is written.
        run.check_config(config)
        earlier = _earlier_run(init_from, config, own) if init_from else None
        cache = writable_cache()
        models.use_compilation_cache(config)
        folder, backbone = catalogue_folder(data), _backbone(config, kind)
        dataset = prepare(folder, data_spec(config, run.path / "run.json"), cache)
        fingerprints = dataset.fingerprints() | (
            {"backbone weights": backbone.digest} if backbone else {}
        )
        run.check_data(fingerprints)
        _describe(dataset, config)
        complete = _is_complete(run, config, dataset)
        spec = backbone.spec if backbone else None
        model = models.build(kind, config, dataset.trained, len(dataset.vocabulary), spec)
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
                run.begin(config, demo, fingerprints, facts)
                if computed:
                    run.update(computed=computed)
            if leads and backbone:
                _project(backbone, run, dataset, earlier)
        if complete:
            return leads
        with hosts.together():
            if backbone and not leads:
                _project(backbone, run, dataset, earlier)
            fit = Fit(config, dataset, encoders.as_recorded(model, run), backbone)
            progress, params = fit.train(run, earlier)
            if leads:
                fit.export(run, progress, params)
    return leads


def _is_complete(run: RunFolder, config: ConfigDict, dataset: Dataset) -> bool:
    """Whether the run's model is all that the config asks for. It is never trained anew."""
    if not run.has_model():
        return False
    progress = Progress(**run.record()["progress"])
    per_epoch = -(-len(dataset.pairs["train"]) // config.train.batch_size)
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


def _backbone(config: ConfigDict, kind: type[OutfitModel]) -> BackboneFeatures | None:
    if kind.reads != "backbone":
        return None
    size, dtype = config.data.picture_size, models.tuning(config).dtype
    return BackboneFeatures.named(
        config.backbone.name, size, dtype, config.backbone.tuned_blocks, default_cache()
    )


def _project(
    backbone: BackboneFeatures, run: RunFolder, dataset: Dataset, earlier: trained.Trained | None
) -> None:
    """Gives the backbone the run's projection, which a new run inherits or fits."""

    def make() -> dict[str, np.ndarray]:
        if earlier and earlier.backbone:
            return earlier.backbone.projection
        inputs.fit_projection(backbone, dataset)
        return backbone.projection

    backbone.projection = run.kept_arrays("projection", make)


def _earlier_run(
    path: str | Path, config: ConfigDict, own: type[OutfitModel] | None
) -> trained.Trained:
    run = RunFolder(path)
    theirs = run.config()
    for section, name in (("model", "name"), ("backbone", "name")):
        if theirs[section][name] != config[section][name]:
            raise InputError(
                f"{path} has {section}.{name}={theirs[section][name]}, unlike this run"
            )
    return trained.load(run, theirs, own)


def _describe(dataset: Dataset, config: ConfigDict) -> None:
    counts = ", ".join(f"{len(pairs):,} {split}" for split, pairs in dataset.pairs.items())
    log.info("%s items; pairs: %s.", f"{len(dataset.items):,}", counts)
    if dataset.comment_source == "templates":
        log.info("No comments.csv: comments are learned from templates filled with attributes.")
    elif dataset.comment_source == "none" and config.model.name in ("nor", "nor_plus"):
        log.info("No comments to train on: the run ranks and writes none (NOR-CG).")
    if not any(len(lists.queries) for lists in dataset.lists["valid"].values()):
        log.warning("Nothing is held out for validation, so the last epoch is kept.")
