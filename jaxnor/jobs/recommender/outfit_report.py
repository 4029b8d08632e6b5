"""`report.html` of a run on whole outfits: measures beside baselines, looks and wrong answers."""

from typing import Any

import numpy as np

from jaxnor import config as configs
from jaxnor.baselines import pairwise
from jaxnor.data_pipeline.catalogue.kinds import shown_order
from jaxnor.data_pipeline.prepare import attributes
from jaxnor.data_pipeline.prepare.questions import NONE, Questions
from jaxnor.evaluation import outfits
from jaxnor.evaluation.holdout import Holdout
from jaxnor.jobs import html
from jaxnor.jobs.recommender import mixing
from jaxnor.jobs.recommender.report_parts import card, conclusion, curves
from jaxnor.model.set_model import SetModel
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.pieces import piece_of
from jaxnor.recommend.reasons import Explainer
from jaxnor.scoring.judge import ModelJudge, placed

LOOKS_SHOWN, MISTAKES_SHOWN = 8, 5


def judge_of(engine: Engine) -> ModelJudge:
    """A finished set model, over the run's own items."""
    own, model = engine.own, engine.trained.model
    assert isinstance(model, SetModel)
    return ModelJudge(
        engine.scorer,
        placed(own.items(np.arange(len(own)))),
        own.kinds.among(engine.kinds),
        model.mix.prior,
    )


def write(engine: Engine, held: dict[str, Holdout], metrics: dict[str, Any]) -> None:
    """Writes the report of a finished run. Samples are a seeded draw, not a selection."""
    test, judge = held["test"], judge_of(engine)
    assert test.questions and isinstance(engine.trained.model, SetModel)
    baselines = {
        name: outfits.summary(
            outfits.per_question(test.questions, x, test.popularity, engine.own.kinds)
        )
        for name, x in _baselines(engine, judge, test.popularity).items()
    }
    aucs = {name: row["auc"] for name, row in baselines.items() if row and row["auc"] is not None}
    html.write(
        engine.run.report,
        "recommender/outfit_report.html.jinja",
        record=engine.record,
        name=engine.config.model.name,
        settings=list(configs.flatten(engine.config)),
        scorer=mixing.described(engine.trained.model.mix),
        conclusion=conclusion((metrics["test"]["outfits"] or {}).get("auc"), aucs),
        curves=curves(engine.record["progress"], "outfit", ("auc", "fitb")),
        rows={"This run": metrics["test"]["outfits"], **baselines},
        looks=_looks(engine, test.questions),
        mistakes=_mistakes(engine, judge, test.questions),
    )


def _baselines(
    engine: Engine, judge: ModelJudge, popularity: np.ndarray
) -> dict[str, outfits.Judge]:
    own, raw = engine.own, engine.trained.features.raw(judge.items)
    found: dict[str, outfits.Judge] = {
        "Similar features": pairwise.alike(raw["summary"], own.kinds),
        "Similar colours": pairwise.near(raw["colours"]),
        "Popularity": pairwise.popular(popularity),
        "Random": pairwise.random(len(own), 0),
    }
    if types := attributes.visible(own.attributes()).get("type"):
        found = {
            "Counts by type": pairwise.by_type(types, own.kinds, engine.trained.outfits)
        } | found
    return found


def _cards(engine: Engine, numbers: np.ndarray) -> list[dict[str, Any]]:
    kept = sorted(numbers[numbers != NONE], key=lambda n: shown_order(engine.own.kinds[n]))
    return [card(engine, number) for number in kept]


def _looks(engine: Engine, questions: Questions) -> list[dict[str, Any]]:
    own, explain, shown = engine.own, Explainer(engine), []
    pool = np.unique(questions.real[questions.real != NONE])
    for seed in np.random.default_rng(0).permutation(pool if len(pool) else len(own))[:LOOKS_SHOWN]:
        for look in engine.looks([piece_of(own, seed)], 1):
            numbers = np.array([own.numbers[item.id] for item in look.items])
            reasons = explain(engine, [piece_of(own, number) for number in numbers])
            added = _cards(engine, numbers[numbers != seed])
            shown.append({"given": card(engine, seed), "added": added, "reasons": reasons})
    return shown


def _mistakes(engine: Engine, judge: ModelJudge, questions: Questions) -> list[dict[str, Any]]:
    chosen = outfits.answer_scores(questions, judge).argmax(axis=1)
    return [
        {
            "rest": _cards(engine, questions.rest[n]),
            "right": card(engine, questions.answers[n, 0]),
            "chosen": card(engine, int(questions.answers[n, chosen[n]])),
        }
        for n in np.random.default_rng(0).permutation(np.flatnonzero(chosen))[:MISTAKES_SHOWN]
    ]
