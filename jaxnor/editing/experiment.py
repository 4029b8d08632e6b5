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
from jaxnor.data_pipeline.folders import new_folder, sole_writer, writable_cache
from jaxnor.data_pipeline.outfits import figures, labels
from jaxnor.data_pipeline.outfits.photos import Photos, PhotoSpec, prepare
from jaxnor.data_pipeline.records import read_json, write_json
from jaxnor.data_pipeline.wardrobe.writing import SYNTHETIC_MARK
from jaxnor.editing import judging, models, report
from jaxnor.editing.sight import Sight
from jaxnor.editing.stages import Stage
from jaxnor.editing.stored import Stored
from jaxnor.editing.studio import Studio
from jaxnor.run.folder import RunFolder
from jaxnor.run.models import use_compilation_cache
from jaxnor.training import hosts

MODEL = "model"

log = logging.getLogger("jaxnor")


def train(
    config: ConfigDict, data: str | Path | None, run: RunFolder, demo: dict[str, Any]
) -> dict[str, Any]:
    """Returns `metrics.json`'s content, on the first process."""
    models.check(config)
    with hosts.together():  # All check the folder before it is written.
        run.check_config(config)
        cache = writable_cache()
        use_compilation_cache(config)
        folder = figures.cached(cache) if data is None else Path(data)
        sight = Sight(config)
        fingerprints, perceive = {"backbone weights": sight.digest}, sight.perceive()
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
        name: Stage(name, x, config, photos, sight)
        for name, x in models.build(config, photos.scheme, perceive).items()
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
            return _finish(config, run, photos, worn, stages, sight) if leads else {}


def _with_stored_weights(stages: dict[str, Stage], run: RunFolder) -> dict[str, Stage]:
    """A finished run is evaluated again from its model, which has all but the ablation's GAN."""
    params = Stored.load(run.path / MODEL).params
    for name in stages.keys() & params.keys():
        stages[name].network.params = jax.device_put(params[name])
    return {name: stage for name, stage in stages.items() if name in params}


def _finish(
    config: ConfigDict,
    run: RunFolder,
    photos: Photos,
    worn: np.ndarray,
    stages: dict[str, Stage],
    sight: Sight,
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
        stored = Stored(
            photos.scheme,
            sight.digest,
            params | {"classifier": judge.fit()},
            judge.scale,
            judge.outfits[rows],
            [photos.sources[row].name for row in rows],
            [content for outfit in cut_outs for content in outfit],
        )
        with new_folder(run.path / MODEL) as folder:
            stored.save(folder)
    run.update(model=MODEL)
    studio = Studio(run.path)
    metrics = {
        split: {name: stage.measure(split) for name, stage in stages.items()}
        | judge.measure(studio.stored.params["classifier"], split)
        for split in ("valid", "test")
    }
    if run.metrics.exists():  # No setting that may change has any effect on these.
        earlier = read_json(run.metrics)
        metrics = {split: earlier[split] | found for split, found in metrics.items()}
    else:
        metrics["valid"]["ablation"] = judge.ablation()
    metrics["test"]["pictures"], samples = report.edit_test_photos(studio, photos, worn)
    write_json(run.metrics, metrics)
    run.update(finished=True)
    report.write(run, metrics, samples)
    log.info("The report is %s", run.report)
    return metrics
