"""The editor's main job: prepare, train or resume each stage, evaluate, report."""

import contextlib
import dataclasses
import logging
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config.compute import use_compilation_cache
from jaxnor.data_pipeline.demo import figures
from jaxnor.data_pipeline.demo.wardrobe import SYNTHETIC_MARK
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import new_folder, sole_writer, writable_cache
from jaxnor.data_pipeline.files.json_files import read_json, write_json
from jaxnor.data_pipeline.photos import labels
from jaxnor.data_pipeline.photos.framing import PhotoSpec
from jaxnor.data_pipeline.photos.photo_set import Photos, prepare
from jaxnor.editing import networks
from jaxnor.editing.editor import Editor
from jaxnor.jobs.editor import report
from jaxnor.jobs.editor.classifier import ClassifierStage
from jaxnor.jobs.editor.stages import BY_NAME, Stage, parser_ious
from jaxnor.runtime import hosts
from jaxnor.storage.run_folder import RunFolder
from jaxnor.storage.trained_editor import TrainedEditor

MODEL = "model"

log = logging.getLogger("jaxnor")


def train(config: ConfigDict, data: str | Path | None, run: RunFolder, demo: dict) -> dict:
    """Returns `metrics.json`'s content, on the first process."""
    networks.check(config)
    with hosts.together():  # All check the folder before it is written.
        run.check_config(config)
        cache = writable_cache()
        use_compilation_cache(config)
        folder = figures.cached(cache) if data is None else Path(data)
        backbone = networks.Backbone(config)
        fingerprints = {"backbone weights": backbone.digest}
        perceive = backbone.perceive()
        photos = prepare(folder, configs.section(PhotoSpec, config.data), cache)
        worn = np.stack([labels.worn(x) for x in photos.column("labels", range(len(photos.keys)))])
        if worn[photos.splits["train"]].sum(axis=0).max() < 2:  # No negative could be made.
            problem = "no top, skirt, pants or dress is in two training masks"
            raise InputError(f"{problem}; check their labels")
        fingerprints |= photos.fingerprints()
        run.check_data(fingerprints)
        evaluated = run.has_model() and run.metrics.exists()
    counts = {split: len(numbers) for split, numbers in photos.splits.items()}
    shown = ", ".join(f"{count:,} {split}" for split, count in counts.items())
    log.info("Photos with %s's labels: %s.", photos.scheme.name, shown)
    modules = networks.build(config, photos.scheme, perceive)
    stages = {name: BY_NAME[name](name, x, config, photos, backbone) for name, x in modules.items()}
    leads = jax.process_index() == 0
    with contextlib.ExitStack() as held:
        with hosts.together():
            if leads:
                held.enter_context(sole_writer(run.path))
                facts = {
                    "catalogue": folder.resolve().name,
                    "synthetic": (folder / SYNTHETIC_MARK).exists(),
                    "photos": counts,
                    "skipped": photos.skipped,
                }
                run.begin(config, demo, fingerprints, facts)
        with hosts.together():
            if evaluated:  # It is evaluated again from its model, which lacks the ablation's GAN.
                params = jax.device_put(TrainedEditor.load(run.path / MODEL).params)
                stages = {name: stages[name] for name in networks.STAGES}
                for name, stage in stages.items():
                    stage.network.params = params[name]
            else:
                progress = {name: dataclasses.asdict(x.train(run)) for name, x in stages.items()}
                if leads:
                    run.update(progress=progress)
            codes = {name: stage.encode() for name, stage in stages.items() if name != "parser"}
            classifier = ClassifierStage(config, codes, worn, photos.splits)
            if not evaluated:
                classifier.train(run)
            return _finish(run, photos, stages, classifier) if leads else {}


def _finish(
    run: RunFolder, photos: Photos, stages: dict[str, Stage], classifier: ClassifierStage
) -> dict[str, Any]:
    log.info("Evaluating.")
    generators = {name: stage for name, stage in stages.items() if name != "parser"}
    if not (run.path / MODEL).exists():
        trained = _trained(photos, stages, classifier)
        with new_folder(run.path / MODEL) as folder:
            trained.save(folder)
    run.update(model=MODEL)
    editor = Editor(run.path)
    if run.metrics.exists():  # No setting that may change has any effect on these.
        metrics = read_json(run.metrics)
    else:
        metrics = {
            split: {"parser": parser_ious(editor.parse, photos, split)}
            | {name: stage.measure(split) for name, stage in generators.items()}
            for split in ("valid", "test")
        }
        metrics["valid"]["ablation"] = classifier.ablation
    for split in metrics:
        metrics[split] |= classifier.measure(editor.stored.params["classifier"], split)
    metrics["test"]["pictures"], shown = report.sample_edits(editor, photos)
    write_json(run.metrics, metrics)
    run.update(finished=True)
    report.write(run, metrics, shown)
    log.info("The report is %s", run.report)
    return metrics


def _trained(
    photos: Photos, stages: dict[str, Stage], classifier: ClassifierStage
) -> TrainedEditor:
    rows = photos.splits["train"]
    params = {name: dict(jax.device_get(stages[name].network.params)) for name in networks.STAGES}
    del params["texture"]["discriminators"]
    return TrainedEditor(
        scheme=photos.scheme,
        backbone_digest=stages["parser"].backbone.digest,
        params=params | {"classifier": classifier.params},
        scale=classifier.scale,
        inventory=classifier.outfits[rows],
        names=[photos.sources[row].mask.stem for row in rows],
        cut_outs=np.array([photos.column(name, rows) for name in labels.GARMENTS], object).T,
    )
