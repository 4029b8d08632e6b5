"""What the reports on pairs and on whole outfits share."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from jaxnor.jobs import html
from jaxnor.recommend.engine import Engine

CLEARLY_BETTER = 0.9  # The most of a baseline's errors that a run may make. More can be noise.


def conclusion(auc: float | None, baselines: dict[str, float]) -> str:
    """Whether training worked, from the test AUC of the run and those of its baselines."""
    if auc is None or not baselines:
        return (
            "Nothing was held out for testing, so nothing here measures how good the answers are."
        )
    name, best = max(baselines.items(), key=lambda entry: entry[1])
    figures = (
        f"its test AUC is {100 * auc:.1f}, and that of the best baseline ({name}) {100 * best:.1f}"
    )
    if 1 - auc < CLEARLY_BETTER * (1 - max(best, 0.5)):
        return f"It worked: {figures}."
    return f"This run is not clearly better than a simple rule: {figures}. More outfits may help."


def curves(progress: dict[str, Any], example: str, metrics: Sequence[str]) -> str | None:
    """The losses for each `example`, and validation; None for a run that did not train."""
    if not progress["losses"]:
        return None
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
        axis.set(title=f"{name.capitalize()} loss for each {example}", xlabel="step")
    for name in [name for name in metrics if validated and name in validated[0]]:
        points = zip(*((row["step"], row[name]) for row in validated), strict=True)
        axes[-1].plot(*points, marker="o", ms=4, label=name.upper())
    if validated:
        axes[-1].axvline(progress["best_step"], color="grey", linestyle=":", label="kept")
        axes[-1].set(title="Validation", xlabel="step")
        axes[-1].legend(frameon=False, fontsize=8)
    return html.figure(figure)


def card(engine: Engine, number: int) -> dict[str, Any]:
    """One of the run's own items."""
    return {
        "id": engine.own.ids[number],
        "name": engine.own.attributes_of(number).get("title") or engine.own.ids[number],
        "picture": html.address(engine.own.thumbnail(number), "jpeg"),
    }
