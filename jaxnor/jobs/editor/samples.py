"""Edits of the first test photos, made as a user's would be, for the report to show."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from PIL import Image
from tqdm import tqdm

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.photos.framing import Frame
from jaxnor.data_pipeline.photos.photo_set import Photos
from jaxnor.editing.editor import Editor
from jaxnor.jobs import html
from jaxnor.model.editor.fashionability import STEPS

SHOWN = 20
PANEL = (480, 216)


def edited(editor: Editor, photos: Photos) -> tuple[dict[str, Any] | None, list[dict]]:
    """The mean changes; and each photo's name, sentence, and picture before, after and parsed."""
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
