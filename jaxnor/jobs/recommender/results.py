"""Evaluating a finished run from its own folder."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from jaxnor.data_pipeline.files.json_files import read_json, write_json
from jaxnor.data_pipeline.prepare.splits import HELD_OUT
from jaxnor.data_pipeline.prepare.vocabulary import sentence
from jaxnor.evaluation import calibration
from jaxnor.evaluation.holdout import Holdout, Outcome
from jaxnor.evaluation.outfits import FINE, Judge
from jaxnor.jobs.loading import chunks
from jaxnor.jobs.recommender import attention, report
from jaxnor.jobs.recommender.shopper_results import Answering
from jaxnor.jobs.recommender.trial import Trial
from jaxnor.model.interface import OutfitModel
from jaxnor.recommend.run import LoadedRun
from jaxnor.scoring.judge import model_judge
from jaxnor.storage import damage, trained_shopper
from jaxnor.storage.run_folder import RunFolder
from jaxnor.storage.trained import finished_folder


def evaluate(
    workdir: str | Path, *, strict_ties: bool | None = None, model: type[OutfitModel] | None = None
) -> dict[str, Any]:
    """Measures a finished run again, and returns what `metrics.json` holds. Writes nothing.

    `strict_ties` counts ties as zero in AUC, as eq. 25 does; by default the run's config decides.
    An editor's run keeps no photos to measure, so its stored metrics are returned.
    """
    if (folder := RunFolder(workdir)).system() == "editor":
        finished_folder(folder)
        return read_json(folder.metrics)
    run = LoadedRun(workdir, model)
    judge = judge_of(run)
    strict = run.config.evaluation.strict_ties if strict_ties is None else strict_ties
    found = {split: _measured(run, judge, holdout(run, split), strict) for split in HELD_OUT}
    return _metrics(run, found)


def holdout(run: LoadedRun, split: str) -> Holdout:
    """A split as the run stored it."""
    with damage.explained(run.trained.folder):
        return Holdout.load(run.trained.folder / f"{split}.json")


def judge_of(run: LoadedRun) -> Judge:
    """The run's model, over the run's own items."""
    kinds = run.items.kinds.among(run.kinds)
    return model_judge(run.scorer, run.items.items, kinds, run.trained.model.prior)


def _measured(run: LoadedRun, judge: Judge, held: Holdout, strict_ties: bool) -> Outcome:
    def write(pairs: np.ndarray) -> list[str]:
        sides = (map(run.items.items, some.T) for some in chunks(pairs, "commenting", 512))
        return [sentence(x.words) for both in sides for x in run.commentary.write(*both)]

    fine = run.items.attributes()[FINE] if FINE in run.items.attribute_names else None
    scored = held.measure(judge, run.items.kinds, strict_ties, fine)
    if len(run.trained.vocabulary) and len(held.pairs):
        return scored | held.measure_comments(write, run.commentary.claims)
    return scored | Outcome({"text": None}, {})


def _metrics(run: LoadedRun, found: dict[str, Outcome]) -> dict[str, Any]:
    """Each split's summary, with that of its purchases if the run learned from any."""
    metrics = {split: outcome.summary for split, outcome in found.items()}
    if held := trained_shopper.held_out(run.folder, run.record):
        answering = Answering(run, run.items, run.shopper)
        for split, asked in held.questions.items():
            metrics[split] = metrics[split] | {"shoppers": answering.summary(asked, held.sold)}
    return metrics


def finish(
    folder: RunFolder,
    model: type[OutfitModel] | None,
    *,
    with_report: bool,
    tried: Callable[[LoadedRun], Trial] | None = None,
) -> dict[str, Any]:
    """Writes a run's metrics, its calibration from `valid`, and its report with the maps' test.

    A shop's candidate is `tried` against the live model, for its record and its report.
    """
    run = LoadedRun(folder.path, model, name="")
    judge = judge_of(run)
    held = {split: holdout(run, split) for split in HELD_OUT}
    strict = run.config.evaluation.strict_ties
    found = {split: _measured(run, judge, held[split], strict) for split in held}
    examples = found["valid"].examples
    run.calibration = calibration.fit(*examples) if examples and len(examples[0]) else None
    metrics = _metrics(run, found)
    write_json(folder.details, {split: x.with_ids(run.items.ids) for split, x in found.items()})
    write_json(folder.metrics, metrics)
    folder.update(calibration=run.calibration, finished=True)
    if with_report:
        folder.update(attention=attention.tested(run, held["test"]))
        if trial := tried(run) if tried else None:
            folder.update(trial=trial.record())
        report.write(run, judge, held, metrics, trial)
    return metrics
