"""The main job's entry: settles the config and the folder, and starts the right system's job."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from flax import traverse_util
from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config.loading import resolve
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import is_unused, local_path
from jaxnor.jobs.editor import job as editor
from jaxnor.jobs.recommender import job as recommender
from jaxnor.jobs.recommender import results
from jaxnor.model.interface import OutfitModel
from jaxnor.recommend.run import LoadedRun
from jaxnor.recommend.stock.sync import Changes, sync
from jaxnor.runtime import hosts
from jaxnor.runtime.neighbours import start_devices
from jaxnor.storage.run_folder import RunFolder
from jaxnor.training.monitor import Callback

log = logging.getLogger("jaxnor")


def train(
    config: str | Path | ConfigDict = "nor",
    *,
    data: str | Path | None = None,
    workdir: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    init_from: str | Path | None = None,
    model: type[OutfitModel] | None = None,
    callback: Callback | None = None,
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
        callback: Gets figures by name and their step, as `wandb.log` does, and last the metrics.
    """
    start_devices()
    init_from = init_from and local_path(init_from)
    name = "run" if isinstance(config, ConfigDict) else local_path(config).name.replace(".py", "")
    where = "demo" if data is None else local_path(data).resolve().name
    run = RunFolder(workdir or Path("runs", f"{name.replace(':', '-')}-{where}"))
    settings, demo = resolve(config, overrides or {}, is_demo=data is None, model=model)
    if data is None:
        changed = ", ".join(f"{name}={value}" for name, value in demo.items()) or "nothing"
        log.info(
            "No --data: using the demo wardrobe, which is synthetic. It overrides %s.", changed
        )
    if configs.system_of(settings) == "editor":
        if init_from or callback:
            what = "--init-from" if init_from else "a callback"
            raise InputError(f"{what} applies to recommenders, not to the Fashion++ editor")
        if pinned := run.pinned(settings):
            log.info("%s keeps the form of this config that it began with.", run.path)
            settings = configs.override(settings, pinned | demo | dict(overrides or {}))
        return editor.train(settings, data, run, demo)
    leads = recommender.execute(
        settings, data, run, demo=demo, init_from=init_from, own=model, callback=callback
    )
    with hosts.together():
        if not leads:
            return {}
        metrics = results.finish(run, model, with_report=True)
        if callback:
            figures = traverse_util.flatten_dict(metrics, sep="/")
            numbers = {f"final/{k}": x for k, x in figures.items() if isinstance(x, int | float)}
            callback(numbers, run.record()["progress"]["step"])
        if not is_unused(run.live_index):  # It follows the model.
            log.info("%s", sync(LoadedRun(run.path, model), run.live_index, Changes()))
        log.info("The report is %s", run.report)
        return metrics
