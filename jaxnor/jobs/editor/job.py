"""The editor's main job: prepare, train or resume each stage, evaluate, report."""

import contextlib
import dataclasses
import logging
from pathlib import Path
from typing import Any

import jax
import numpy as np
from ml_collections import ConfigDict
from tqdm.contrib.concurrent import thread_map

from jaxnor import config as configs
from jaxnor.config.compute import use_compilation_cache
from jaxnor.data_pipeline.demo import figures
from jaxnor.data_pipeline.demo.wardrobe import SYNTHETIC_MARK
from jaxnor.data_pipeline.files.folders import new_folder, sole_writer, writable_cache
from jaxnor.data_pipeline.files.json_files import read_json, write_json
from jaxnor.data_pipeline.photos import labels
from jaxnor.data_pipeline.photos.framing import PhotoSpec
from jaxnor.data_pipeline.photos.photo_set import Photos, prepare
from jaxnor.editing import maps, networks, swatches
from jaxnor.editing.backbone import EditorBackbone
from jaxnor.editing.engine import EditEngine
from jaxnor.jobs.editor import fidelity, judging, report, samples
from jaxnor.jobs.editor.stages import Stage
from jaxnor.runtime import hosts
from jaxnor.storage.run_folder import RunFolder
from jaxnor.storage.trained_editor import TrainedEditor

MODEL = "model"

log = logging.getLogger("jaxnor")


def train(
    config: ConfigDict, data: str | Path | None, run: RunFolder, demo: dict[str, Any]
) -> dict[str, Any]:
    """Returns `metrics.json`'s content, on the first process."""
    networks.check(config)
    with hosts.together():  # All check the folder before it is written.
        run.check_config(config)
        cache = writable_cache()
        use_compilation_cache(config)
        folder = figures.cached(cache) if data is None else Path(data)
        backbone = EditorBackbone(config)
        fingerprints, perceive = {"backbone weights": backbone.digest}, backbone.perceive()
        photos = prepare(folder, configs.section(PhotoSpec, config.data), cache)
        worn = np.stack([labels.worn(x) for x in photos.column("labels", range(len(photos.keys)))])
        judging.check(worn[photos.splits["train"]])
        fingerprints |= photos.fingerprints()
        run.check_data(fingerprints)
        evaluated = run.has_model() and run.metrics.exists()
    counts = {split: len(numbers) for split, numbers in photos.splits.items()}
    shown = ", ".join(f"{count:,} {split}" for split, count in counts.items())
    log.info("Photos with %s's labels: %s.", photos.scheme.name, shown)
    stages = {
        name: Stage(name, x, config, photos, backbone)
        for name, x in networks.build(config, photos.scheme, perceive).items()
    }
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
            if evaluated:
                stages = _with_stored_weights(stages, run)
            else:
                progress = {name: dataclasses.asdict(x.train(run)) for name, x in stages.items()}
                if leads:
                    run.update(progress=progress)
            return _finish(config, run, photos, worn, stages, backbone) if leads else {}


def _with_stored_weights(stages: dict[str, Stage], run: RunFolder) -> dict[str, Stage]:
    """A finished run is evaluated again from its model, which has all but the ablation's GAN."""
    params = TrainedEditor.load(run.path / MODEL).params
    for name in stages.keys() & params.keys():
        stages[name].network.params = jax.device_put(params[name])
    return {name: stage for name, stage in stages.items() if name in params}


def _finish(
    config: ConfigDict,
    run: RunFolder,
    photos: Photos,
    worn: np.ndarray,
    stages: dict[str, Stage],
    backbone: EditorBackbone,
) -> dict[str, Any]:
    log.info("Training the classifier, and evaluating.")
    codes = {name: stage.encode() for name, stage in stages.items() if name != "parser"}
    judge, rows = judging.Judge(config, codes, worn, photos.splits), photos.splits["train"]
    if not (run.path / MODEL).exists():
        params = {
            name: dict(jax.device_get(stages[name].network.params))
            for name in ("parser", "shape", "texture")
        }
        del params["texture"]["discriminators"]
        cut_outs = zip(*(photos.column(name, rows) for name in labels.GARMENTS), strict=True)
        cloths = _swatches(photos, rows)
        stored = TrainedEditor(
            photos.scheme,
            backbone.digest,
            params | {"classifier": judge.fit()},
            judge.scale,
            judge.outfits[rows],
            [photos.sources[row].name for row in rows],
            [content for outfit in cut_outs for content in outfit],
            [swatch.jpeg() if swatch else b"" for swatch in cloths],
            np.array([bool(swatch and swatch.is_even) for swatch in cloths]).reshape(len(rows), -1),
        )
        with new_folder(run.path / MODEL) as folder:
            stored.save(folder)
    run.update(model=MODEL)
    edit_engine = EditEngine(run.path)
    if run.metrics.exists():  # No setting that may change has any effect on these.
        metrics = read_json(run.metrics)
    else:
        metrics = {
            split: {"parser": fidelity.of_masks(edit_engine.parse, photos, split)}
            | {name: stage.measure(split) for name, stage in stages.items() if name != "parser"}
            for split in ("valid", "test")
        }
        metrics["valid"]["ablation"] = judge.ablation()
    for split in metrics:
        metrics[split] |= judge.measure(edit_engine.stored.params["classifier"], split)
    metrics["test"]["pictures"], shown = samples.edited(edit_engine, photos)
    write_json(run.metrics, metrics)
    run.update(finished=True)
    report.write(run, metrics, shown)
    log.info("The report is %s", run.report)
    return metrics


def _swatches(photos: Photos, numbers: np.ndarray) -> list[swatches.Swatch | None]:
    """Of each photo's each garment."""

    def of_photo(number: int) -> list[swatches.Swatch | None]:
        photo, found = photos.whole(number)
        found, garments = photos.spec.as_edited(found), range(labels.TOP, labels.DRESS + 1)
        return [swatches.cut(photo, found == label, maps.scale_of(found)) for label in garments]

    cut = thread_map(of_photo, numbers, desc="cutting swatches", unit=" photos", delay=3)
    return [swatch for outfit in cut for swatch in outfit]
