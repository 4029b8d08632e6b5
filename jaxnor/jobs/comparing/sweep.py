"""`sweep`: one run for each combination of some settings' values, judged on validation alone."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ml_collections import ConfigDict

from jaxnor import config as configs
from jaxnor.config.loading import resolve
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.folders import local_path, sole_writer
from jaxnor.data_pipeline.files.json_files import read_json
from jaxnor.evaluation.holdout import headline
from jaxnor.jobs.comparing import scheduling
from jaxnor.jobs.recommender import job
from jaxnor.model.interface import OutfitModel
from jaxnor.runtime.neighbours import start_devices
from jaxnor.storage.run_folder import RunFolder

MOST_RUNS = 10_000


def sweep(
    config: str | Path | ConfigDict,
    values: Mapping[str, Iterable[Any]],
    *,
    workdir: str | Path,
    data: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    gpus: Sequence[int | str] = (),
    model: type[OutfitModel] | None = None,
) -> list[dict[str, Any]]:
    """Returns each run's `folder`, `settings` and `valid` figures, the best first.

    Args:
        config: As for `train`.
        values: Those to try, by the setting's dotted name.
        workdir: The folder for the runs. Finished ones are not trained again.
        data: A catalogue folder. Without one, the synthetic demo wardrobe is used.
        overrides: Settings that all runs share.
        gpus: The numbers of the GPUs to train on, one run on each at a time.
        model: As for `train`.
    """
    base, demo = resolve(config, overrides or {}, is_demo=data is None, model=model)
    if configs.system_of(base) == "editor":
        raise InputError("a sweep is of a recommender, not of the Fashion++ editor")
    combinations = list(itertools.islice(itertools.product(*values.values()), MOST_RUNS + 1))
    if not values or not 0 < len(combinations) <= MOST_RUNS:
        raise InputError(f"a sweep needs values to try, in at most {MOST_RUNS:,} combinations")
    folder = local_path(workdir)
    catalogue = None if data is None else local_path(data)
    jobs = {}
    for combination in combinations:
        its = configs.override(base, dict(zip(values, combination, strict=True)))
        title = ",".join(f"{name}={its[name]}" for name in sorted(values))
        run = RunFolder(folder / quote(title, safe="=,"))
        jobs[title] = scheduling.Job(title, run, its, demo, catalogue, model)
    with sole_writer(folder):
        done = next((x for x in jobs.values() if x.run.is_finished(x.config)), None)
        if done or model or not gpus:
            start_devices()
        if done:  # Such a run is passed over, so nothing else would notice other data.
            job.check_data(done.config, catalogue, done.run, model)
        scheduling.finish(list(jobs.values()), gpus)
    found = [
        {
            "folder": str(each.run.path),
            "settings": {name: each.config[name] for name in values},
            "valid": _figures(read_json(each.run.metrics)["valid"]),
        }
        for each in jobs.values()
    ]
    return sorted(found, key=lambda row: -_merit(row["valid"]))


def _figures(summary: dict[str, Any]) -> dict[str, float]:
    found = headline(summary)
    if (recall := (summary.get("outfits") or {}).get("recall_at_10")) is not None:
        found["recall_at_10"] = recall
    return found | ({"rouge-l": summary["text"]["rouge-l"]["f"]} if summary.get("text") else {})


def _merit(figures: dict[str, float]) -> float:
    """What training chooses an epoch by."""
    return figures.get("mean", figures.get("auc", 0)) + figures.get("rouge-l", 0)
