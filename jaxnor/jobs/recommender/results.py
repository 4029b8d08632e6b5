"""Evaluating a finished run from its own folder."""

from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from jaxnor.data_pipeline.files.json_files import read_json, write_json
from jaxnor.data_pipeline.prepare.splits import DIRECTIONS, Lists
from jaxnor.data_pipeline.prepare.vocabulary import sentence
from jaxnor.evaluation import calibration
from jaxnor.evaluation.holdout import Holdout, Outcome
from jaxnor.jobs.recommender import attention, outfit_report, report
from jaxnor.jobs.recommender.mixing import FEWEST_VALID
from jaxnor.model.interface import OutfitModel
from jaxnor.recommend.engine import Engine
from jaxnor.storage import damage
from jaxnor.storage.run_folder import RunFolder
from jaxnor.storage.trained import finished_folder

HELD_OUT = ("valid", "test")


def evaluate(
    workdir: str | Path, *, strict_ties: bool | None = None, model: type[OutfitModel] | None = None
) -> dict[str, Any]:
    """Measures a finished run again, and returns what `metrics.json` holds. Writes nothing.

    `strict_ties` counts ties as zero in AUC, as eq. 25 does; by default the run's config decides.
    An editor's run keeps no photos to measure, so its stored metrics are returned.
    """
    if (run := RunFolder(workdir)).system() == "editor":
        finished_folder(run)
        return read_json(run.metrics)
    engine = Engine(workdir, model=model, own_items=True)
    strict = engine.config.evaluation.strict_ties if strict_ties is None else strict_ties
    return {split: _measure(engine, split, strict)[0].summary for split in HELD_OUT}


def holdout(engine: Engine, split: str) -> Holdout:
    """A split as the run stored it."""
    with damage.explained(engine.trained.folder):
        return Holdout.load(engine.trained.folder / f"{split}.json")


def _measure(
    engine: Engine, split: str, strict_ties: bool
) -> tuple[Outcome, dict[str, np.ndarray]]:
    """The split's outcome, and the scores of real and of random outfits with their labels."""
    held, own = holdout(engine, split), engine.own
    if held.questions:
        judge = outfit_report.judge_of(engine)
        real, fakes = judge.rate(held.questions.real), judge.rate(held.questions.fakes)
        kept = slice(None if min(len(real), len(fakes)) >= FEWEST_VALID else 0)
        both, labels = np.concatenate([real, fakes]), np.arange(len(real) + len(fakes)) < len(real)
        outcome = held.ask(judge, own.kinds, strict_ties=strict_ties)
        return outcome, {"scores": both[kept], "labels": labels[kept]}
    scores = {
        of_tops: engine.scorer.lists(own.items, x.queries, x.starts, x.candidates, of_tops)
        for x, of_tops in ((held.lists[d], of_tops) for d, of_tops in DIRECTIONS.items())
    }

    def score(_: Lists, of_tops: bool) -> np.ndarray:
        return scores[of_tops]

    def write(pairs: np.ndarray) -> list[str]:
        return [
            sentence(written.words)
            for start in tqdm(range(0, len(pairs), 512), f"{split} comments", delay=3, leave=False)
            for written in engine.commentary.write(*map(own.items, pairs[start : start + 512].T))
        ]

    writer = write if len(engine.trained.vocabulary) else None
    outcome = held.evaluate(score, writer, engine.commentary.claims, strict_ties=strict_ties)
    labels = np.concatenate([held.lists[direction].labels for direction in DIRECTIONS])
    return outcome, {"scores": np.concatenate(list(scores.values())), "labels": labels}


def finish(run: RunFolder, model: type[OutfitModel] | None, *, with_report: bool) -> dict[str, Any]:
    """Writes a run's metrics, its calibration from `valid`, and its report with the maps' test."""
    engine = Engine(run.path, model=model, own_items=True)
    measured = {s: _measure(engine, s, engine.config.evaluation.strict_ties) for s in HELD_OUT}
    valid = measured["valid"][1]
    engine.commentary.calibration = calibration.fit(**valid) if len(valid["labels"]) else None
    run.update(calibration=engine.commentary.calibration)
    metrics = {split: outcome.summary for split, (outcome, _) in measured.items()}
    details = {split: outcome.with_ids(engine.own.ids) for split, (outcome, _) in measured.items()}
    write_json(run.details, details)
    write_json(run.metrics, metrics)
    run.update(finished=True)
    if with_report:
        held = {split: holdout(engine, split) for split in HELD_OUT}
        run.update(attention=attention.tested(engine, held["test"]))
        write = outfit_report.write if engine.whole_outfits else report.write
        write(engine, held, metrics)
    return metrics
