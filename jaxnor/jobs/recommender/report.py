"""`report.html`: curves, metrics beside chance, samples and attention maps, in one file."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image

from jaxnor import config as configs
from jaxnor.baselines import shortcuts
from jaxnor.data_pipeline.prepare.splits import DIRECTIONS
from jaxnor.evaluation.holdout import Holdout
from jaxnor.jobs import html
from jaxnor.recommend.engine import Engine, Query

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
    samples = [s for direction in DIRECTIONS for s in _samples(engine, held["test"], direction)]
    html.write(
        engine.run.report,
        "recommender/report.html.jinja",
        record=engine.record,
        name=engine.config.model.name,
        settings=list(configs.flatten(engine.config)),
        curves=_curves(engine.record["progress"]),
        ranking=ranking,
        text=metrics["test"]["text"],
        samples=samples,
        explained=[
            _explained(engine, *sample["pair"]) for sample in samples[::2][:PAIRS_EXPLAINED]
        ],
    )


def _curves(progress: dict[str, Any]) -> str:
    names = [name for name in progress["losses"][0] if name != "step"]
    validated = [epoch for epoch in progress["epochs"] if "auc" in epoch]
    panels = len(names) + bool(validated)
    figure = Figure(figsize=(3.6 * panels, 2.7), layout="constrained")
    axes = list(figure.subplots(1, panels, squeeze=False)[0])
    for axis, name in zip(axes, names, strict=False):
        axis.plot(
            *zip(*((row["step"], row[name]) for row in progress["losses"]), strict=True),
            marker=".",
            ms=3,
        )
        axis.set(title=f"{name.capitalize()} loss for each pair", xlabel="step")
    for name in ("auc", "mrr", "map") if validated else ():
        points = zip(*((row["step"], row[name]) for row in validated), strict=True)
        axes[-1].plot(*points, marker="o", ms=4, label=name.upper())
    if validated:
        axes[-1].axvline(progress["best_step"], color="grey", linestyle=":", label="kept")
        axes[-1].set(title="Validation", xlabel="step")
        axes[-1].legend(frameon=False, fontsize=8)
    return html.figure(figure)


def _card(engine: Engine, number: int) -> dict[str, Any]:
    return {
        "id": engine.own.ids[number],
        "picture": html.address(engine.own.thumbnail(number), "jpeg"),
    }


def _samples(engine: Engine, held: Holdout, direction: str) -> list[dict[str, Any]]:
    """Some test queries, each with its best partners among all items."""
    is_top, own, pool = DIRECTIONS[direction], engine.own, held.lists[direction].queries
    pool = pool if len(pool) else np.flatnonzero(own.is_top == is_top)
    numbers = np.random.default_rng(0).permutation(pool)[:QUERIES_SHOWN]
    queries = [Query(own.items(np.array([n])), is_top, PARTNERS_SHOWN, True) for n in numbers]
    return [
        {
            "query": _card(engine, number),
            "partners": [_card(engine, own.numbers[each.id]) | vars(each) for each in found],
            "pair": (number, own.numbers[found[0].id])[:: 1 if is_top else -1],
        }
        for number, found in zip(numbers, engine.recommend(queries), strict=True)
    ]


def _heat(maps: np.ndarray) -> list[str]:
    """The top's and the bottom's map as overlays on one scale, a pixel for each region."""
    addresses = []
    for level in maps / max(maps.max(), 1e-12):
        rgba = colormaps["plasma"](level)
        rgba[..., 3] = 0.15 + 0.5 * level
        addresses.append(html.picture(Image.fromarray((255 * rgba).astype(np.uint8)), "png"))
    return addresses


def _explained(engine: Engine, top: int, bottom: int) -> dict[str, Any]:
    """The paper's figures 4 and 5 for one pair."""
    found = engine.explain(*(engine.own.items(np.array([number])) for number in (top, bottom)))
    columns = []
    if found.mutual_attention is not None:
        columns.append(("mutual attention", _heat(found.mutual_attention)))
    if found.word_attention is not None:
        words = zip(found.words[:WORDS_EXPLAINED], found.word_attention, strict=False)
        columns += [(f"\u201c{word}\u201d", _heat(maps)) for word, maps in words]
    return {
        "items": [_card(engine, top), _card(engine, bottom)],
        "columns": columns,
        "comment": found.comment,
    }
