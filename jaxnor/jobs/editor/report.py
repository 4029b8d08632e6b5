"""The editor's `report.html`: curves, scores, improvement against change, and sample edits."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image
from tqdm import tqdm

from jaxnor import config as configs
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.photos.framing import Frame
from jaxnor.data_pipeline.photos.photo_set import Photos, open_pair
from jaxnor.editing import editor
from jaxnor.editing.engine import EditEngine, Plan
from jaxnor.jobs import html
from jaxnor.model.editor.fashionability import STEPS
from jaxnor.storage.run_folder import RunFolder

MEASURED, SHOWN = 100, 6
METHODS = {
    "fashionpp": "Fashion++",
    "automatic": "Fashion++, automatic",
    "similarity_only": "Similarity only",
    "fashion_only": "Fashion only",
    "random": "Random",
}


def edit_test_photos(
    edit_engine: EditEngine, photos: Photos, worn: np.ndarray
) -> tuple[dict[str, Any] | None, list[dict]]:
    """Edits a seeded draw of test photos as they are. Gives the mean changes, and the first few."""
    test, rows, samples = photos.splits["test"], [], list[dict]()
    drawn = np.random.default_rng(0).permutation(test[worn[test].any(axis=1)])[:MEASURED]
    for source in tqdm([photos.sources[n] for n in drawn], "editing", unit=" photos", delay=3):
        files = map(pictures.read_bytes, (source.photo, source.mask))
        plan = edit_engine.plan(*open_pair(next(files), next(files), photos.scheme), None, "both")
        last = edit_engine.step(plan, STEPS)
        rows.append((last.difference.colour, last.difference.outline, *plan.scores[[0, -1]]))
        if len(samples) < SHOWN:
            samples.append(_sample(edit_engine, plan, source.name))
    names = ("colour_change", "outline_change", "score_before", "score_after")
    means = dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True)) if rows else None
    return means and means | {"photos": len(rows)}, samples


def _sample(edit_engine: EditEngine, plan: Plan, name: str) -> dict[str, Any]:
    steps = {k: edit_engine.step(plan, k) for k in (2, 4, 7, STEPS)}
    frame, palette = (
        Frame.of_person(plan.labels, (2, 1)),
        colormaps["tab20"](np.arange(20), bytes=True),
    )
    palette[0] = 255
    maps = [
        palette[frame.labels(x, (400, 200)), :3]
        for x in (plan.labels, edit_engine.parse(plan.photo))
    ]
    return {
        "name": name,
        "sentence": steps[STEPS].sentence,
        "strip": html.picture(editor.strip(plan, steps), "jpeg"),
        "masks": html.picture(Image.fromarray(np.hstack(maps)), "png"),
        "nearest": [
            html.address(edit_engine.stored.cut_out(n, plan.garment), "jpeg")
            for n in steps[STEPS].nearest[:2]
        ],
    }


def _curves(progress: dict[str, Any]) -> str:
    figure = Figure(figsize=(3.2 * len(progress), 4.8), layout="constrained")
    columns = figure.subplots(2, len(progress), sharex="col").T
    for (above, below), (stage, record) in zip(columns, progress.items(), strict=True):
        for axis, rows in ((above, record["losses"]), (below, record["epochs"])):
            for name in (name for name in rows[0] if name not in ("step", "epoch")):
                style = {"marker": "."} if axis is below else {"linewidth": 1}
                axis.plot(
                    [row["step"] for row in rows], [row[name] for row in rows], label=name, **style
                )
            axis.legend(frameon=False, fontsize=8)
        above.set(title=f"{stage}: losses", yscale="log")
        below.set(title="validation", xlabel="step")
    return html.figure(figure)


def _trade_off(edits: dict[str, Any]) -> str:
    figure = Figure(figsize=(6, 3.8), layout="constrained")
    axis = figure.subplots()
    for (method, title), marker in zip(METHODS.items(), "ov^sD", strict=True):
        points = edits[method].get("by_step", edits[method])
        line = "-" * ("by_step" in edits[method])
        axis.plot(
            points["change"], points["improvement"], marker + line, label=title, ms=5 if line else 8
        )
    axis.axhline(1, color="grey", linestyle=":")
    axis.set(xlabel="Amount of change (median)", ylabel="Fashion improvement (median)")
    axis.legend(frameon=False, fontsize=9)
    return html.figure(figure)


def write(run: RunFolder, metrics: dict[str, Any], samples: list[dict]) -> None:
    """Writes the report of a finished run."""
    record, edits = run.record(), metrics["test"]["edits"]
    html.write(
        run.report,
        "editor/report.html.jinja",
        name="Fashion++",
        record=record,
        settings=list(configs.flatten(record["config"])),
        curves=_curves(record["progress"]),
        metrics=metrics,
        methods=METHODS,
        trade_off=edits and _trade_off(edits),
        samples=samples,
    )
