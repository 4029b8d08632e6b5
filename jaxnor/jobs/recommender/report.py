"""`report.html`: curves, metrics beside chance, samples and trusted maps, in one file."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from PIL import Image

from jaxnor import config as configs
from jaxnor.baselines import shortcuts
from jaxnor.data_pipeline.catalogue.kinds import BOTTOM, TOP
from jaxnor.data_pipeline.prepare.splits import DIRECTIONS
from jaxnor.evaluation.holdout import Holdout, mean_of_directions
from jaxnor.jobs import html
from jaxnor.jobs.recommender.attention import telling
from jaxnor.jobs.recommender.report_parts import card, conclusion, curves
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.pieces import piece_of
from jaxnor.recommend.shelf import Query

QUERIES_SHOWN, PARTNERS_SHOWN, PAIRS_EXPLAINED, WORDS_EXPLAINED = 3, 5, 3, 10


def write(engine: Engine, held: dict[str, Holdout], metrics: dict[str, Any]) -> None:
    """Writes the report of a finished run. Samples are a seeded draw, not a selection."""
    rankers = {"POP": shortcuts.popular(held["test"].popularity), "Random": shortcuts.random(0)}
    strict = engine.config.evaluation.strict_ties
    ranking = {
        split: {engine.config.model.name: metrics[split]}
        | {name: held[split].rank(x, strict_ties=strict).summary for name, x in rankers.items()}
        for split in ("test", "valid")
    }
    means = {name: mean_of_directions(summary) for name, summary in ranking["test"].items()}
    aucs = {name: each["auc"] for name, each in means.items() if each}
    samples = [s for direction in DIRECTIONS for s in _samples(engine, held["test"], direction)]
    verdicts = {k: x for k, x in engine.run.record().get("attention", {}).items() if x}
    passed = [name for name, verdict in verdicts.items() if verdict["passes"]]
    explained = samples[::2][:PAIRS_EXPLAINED] if passed else []
    html.write(
        engine.run.report,
        "recommender/report.html.jinja",
        record=engine.record,
        name=engine.config.model.name,
        settings=list(configs.flatten(engine.config)),
        conclusion=conclusion(aucs.pop(engine.config.model.name, None), aucs),
        curves=curves(engine.record["progress"], "pair", ("auc", "mrr", "map")),
        ranking=ranking,
        text=metrics["test"]["text"],
        samples=samples,
        verdicts=verdicts,
        explained=[_explained(engine, passed, *sample["pair"]) for sample in explained],
    )


def _samples(engine: Engine, held: Holdout, direction: str) -> list[dict[str, Any]]:
    """Some test queries, each with its best partners among all items."""
    is_top, own, pool = DIRECTIONS[direction], engine.own, held.lists[direction].queries
    wanted = BOTTOM if is_top else TOP
    pool = pool if len(pool) else np.flatnonzero(~own.kinds.are(wanted))
    numbers = np.random.default_rng(0).permutation(pool)[:QUERIES_SHOWN]
    queries = [Query([piece_of(own, n)], wanted, PARTNERS_SHOWN, True) for n in numbers]
    return [
        {
            "query": card(engine, number),
            "partners": [card(engine, own.numbers[each.id]) | vars(each) for each in found],
            "pair": (number, own.numbers[found[0].id])[:: 1 if is_top else -1],
        }
        for number, found in zip(numbers, engine.recommend(queries), strict=True)
        if found
    ]


def _heat(maps: np.ndarray) -> list[str]:
    """The top's and the bottom's map as overlays on one scale, a pixel for each region."""
    addresses = []
    for level in maps / max(maps.max(), 1e-12):
        rgba = colormaps["plasma"](level)
        rgba[..., 3] = 0.15 + 0.5 * level
        addresses.append(html.picture(Image.fromarray((255 * rgba).astype(np.uint8)), "png"))
    return addresses


def _explained(engine: Engine, passed: list[str], top: int, bottom: int) -> dict[str, Any]:
    """The paper's figures 4 and 5 for one pair, as far as they `passed` the deletion test."""
    found = engine.explain(*(engine.own.items(np.array([number])) for number in (top, bottom)))
    columns = []
    if "mutual" in passed and found.mutual_attention is not None:
        columns.append(("mutual attention", _heat(found.mutual_attention)))
    if "words" in passed and found.word_attention is not None:
        columns += [
            (f"\u201c{found.words[at]}\u201d", _heat(found.word_attention[at]))
            for at in telling(found.words, engine.commentary.claims)[:WORDS_EXPLAINED]
        ]
    return {
        "items": [card(engine, top), card(engine, bottom)],
        "columns": columns,
        "comment": found.comment,
    }
