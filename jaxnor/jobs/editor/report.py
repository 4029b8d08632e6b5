"""The editor's `report.html`: curves, scores, improvement against change, and sample edits."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from PIL import Image
from tqdm import tqdm

from jaxnor import config as configs
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.photos.framing import Frame
from jaxnor.data_pipeline.photos.photo_set import Photos
from jaxnor.editing.editor import Editor
from jaxnor.jobs import html
from jaxnor.model.editor.fashionability import STEPS
from jaxnor.storage.run_folder import RunFolder

SHOWN = 20
PANEL = (480, 216)
METHODS = {
    "fashionpp": "Fashion++",
    "automatic": "Fashion++, automatic",
    "similarity_only": "Similarity only",
    "fashion_only": "Fashion only",
    "random": "Random",
}


def sample_edits(editor: Editor, photos: Photos) -> tuple[dict[str, Any] | None, list[dict]]:
    """Edits the first test photos as a user would. Returns the mean changes, and the samples."""
    palette = colormaps["tab20"](np.arange(20), bytes=True)[:, :3]
    palette[0] = 255
    rows = []
    samples = []
    for number in tqdm(photos.splits["test"][:SHOWN], "editing", unit=" photos", delay=3):
        name = photos.sources[number].mask.stem
        try:
            plan = editor.plan(photos.whole(number)[0])
        except InputError as error:
            samples.append({"name": name, "sentence": f"Refused: {error}."})
            continue
        [last] = editor.steps(plan, [STEPS])
        frame = Frame.of_person(plan.labels, PANEL)
        panels = [frame.crop(x, PANEL) for x in (plan.photo, last.rendering.pixels)]
        panels.append(palette[frame.crop(plan.labels, PANEL)])
        picture = html.picture(Image.fromarray(np.hstack(panels)), "jpeg")
        samples.append({"name": name, "sentence": last.sentence, "picture": picture})
        rows.append((last.difference.colour, last.difference.outline, *plan.scores[[0, -1]]))
    names = ("colour_change", "outline_change", "score_before", "score_after")
    means = dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True)) if rows else None
    return means and means | {"photos": len(rows)}, samples


def _curves(progress: dict[str, Any]) -> str:
    figure = Figure(figsize=(3.2 * len(progress), 4.8), layout="constrained")
    columns = figure.subplots(2, len(progress), sharex="col").T
    for (above, below), (stage, record) in zip(columns, progress.items(), strict=True):
        for axis, rows in ((above, record["losses"]), (below, record["epochs"])):
            steps = [row["step"] for row in rows]
            style = {"marker": "."} if axis is below else {"linewidth": 1}
            for name in (name for name in rows[0] if name not in ("step", "epoch")):
                axis.plot(steps, [row[name] for row in rows], label=name, **style)
            axis.legend(frameon=False, fontsize=8)
        above.set(title=f"{stage}: losses", yscale="log")
        below.set(title="validation", xlabel="step")
    return html.figure(figure)


def _trade_off(edits: dict[str, Any]) -> str:
    figure = Figure(figsize=(6, 3.8), layout="constrained")
    axis = figure.subplots()
    for (method, title), marker in zip(METHODS.items(), "ov^sD", strict=True):
        points = edits[method].get("by_step", edits[method])
        style = {"ms": 5} if "by_step" in edits[method] else {"ms": 8, "linestyle": ""}
        axis.plot(points["change"], points["improvement"], marker=marker, label=title, **style)
    axis.axhline(1, color="grey", linestyle=":")
    axis.set(xlabel="Amount of change (median)", ylabel="Fashion improvement (median)")
    axis.legend(frameon=False, fontsize=9)
    return html.figure(figure)


def write(run: RunFolder, metrics: dict[str, Any], samples: list[dict]) -> None:
    """Writes the report of a finished run."""
    record = run.record()
    edits = metrics["test"]["edits"]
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
