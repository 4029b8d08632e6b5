"""Edits of the first test photos, made as a user's would be, for the report to show."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from PIL import Image
from tqdm import tqdm

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.photos.framing import Frame
from jaxnor.data_pipeline.photos.photo_set import Photos
from jaxnor.editing.engine import EditEngine, Step
from jaxnor.editing.painting import Plan
from jaxnor.jobs import html
from jaxnor.model.editor.fashionability import STEPS

SHOWN = 20
PANEL = (480, 216)


def edited(edit_engine: EditEngine, photos: Photos) -> tuple[dict[str, Any] | None, list[dict]]:
    """The mean changes, and each photo's name, sentence and pictures."""
    rows, samples = [], list[dict]()
    for number in tqdm(photos.splits["test"][:SHOWN], "editing", unit=" photos", delay=3):
        samples.append({"name": photos.sources[number].name})
        try:
            plan = edit_engine.plan(photos.whole(number)[0], None, None, "both")
        except InputError as error:
            samples[-1]["sentence"] = f"Refused: {error}."
            continue
        last = edit_engine.step(plan, STEPS)
        rows.append((last.difference.colour, last.difference.outline, *plan.scores[[0, -1]]))
        samples[-1] |= {
            "sentence": last.sentence,
            "picture": html.picture(_panels(plan, last), "jpeg"),
        }
    names = ("colour_change", "outline_change", "score_before", "score_after")
    means = dict(zip(names, np.mean(rows, axis=0).tolist(), strict=True)) if rows else None
    return means and means | {"photos": len(rows)}, samples


def _panels(plan: Plan, step: Step) -> Image.Image:
    """The photo, its edit and its parsed mask, side by side."""
    palette, frame = (
        colormaps["tab20"](np.arange(20), bytes=True),
        Frame.of_person(plan.labels, PANEL),
    )
    palette[0] = 255
    shown = [frame.pixels(x, PANEL) for x in (plan.photo, step.rendering.pixels)]
    return Image.fromarray(np.hstack([*shown, palette[frame.labels(plan.labels, PANEL), :3]]))
