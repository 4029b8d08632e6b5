"""Does carried cloth make a garment look like a patterned one, more than its colour alone does?

python benchmarks/fabric.py --workdir runs/edit --data ccp/ [--split valid] [--json]

Each photo is parsed, and one of its garments is aimed at a random patterned training garment of
that label, as `jaxnor edit --like` does. The rival shifts the garment to that one's mean colour.
A garment's look is the mean of the backbone's last patch tokens over its region.
"""

import functools
from pathlib import Path
from typing import Any

import harness
import numpy as np
from tqdm import tqdm

from jaxnor import InputError
from jaxnor import config as configs
from jaxnor.data_pipeline.files.folders import writable_cache
from jaxnor.data_pipeline.photos import labels, photo_set
from jaxnor.data_pipeline.photos.framing import Frame, PhotoSpec
from jaxnor.editing import maps, rendering, swatches
from jaxnor.editing.engine import EditEngine
from jaxnor.model import lab
from jaxnor.model.editor.fashionability import STEPS
from jaxnor.pretrained.text import unit


class Trial:
    """A run, with the photos that it was trained on."""

    def __init__(self, workdir: Path, data: Path) -> None:
        self.engine = EditEngine(workdir)
        spec = configs.section(PhotoSpec, self.engine.config.data)
        self.photos = photo_set.prepare(data, spec, writable_cache())
        self.worn_in = functools.lru_cache(1)(self._worn_in)

    def _worn_in(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        photo, found = self.photos.whole(number)
        return photo, self.photos.spec.as_edited(found)

    def look(self, photo: np.ndarray, found: np.ndarray, label: int) -> np.ndarray:
        """A garment's unit vector."""
        scene = self.photos.spec.scene
        frame = Frame.of_person(found, scene)
        [tokens] = self.engine.backbone.tokens(frame.pixels(photo, scene)[None])
        last = (
            np.split(tokens, 2, axis=-1)[1] if self.engine.config.backbone.middle_block else tokens
        )
        inside = frame.labels(found, scene) == label
        share = inside.reshape(len(last), scene[0] // len(last), last.shape[1], -1).mean(
            axis=(1, 3)
        )
        return unit(np.einsum("yx,yxw->w", share, last.astype(np.float32)))

    def patterned(self, garment: int, rng: np.random.Generator) -> int:
        """A random training photo in which this garment is patterned."""
        for number in rng.permutation(
            np.flatnonzero(self.engine.stored.inventory.worn[:, garment])
        ):
            photo, found = self.worn_in(number)
            inside = found == labels.TOP + garment
            if swatches.is_patterned(lab.from_rgb(photo), inside, maps.scale_of(found)):
                return number
        raise InputError(f"no training {labels.GARMENTS[garment]} is patterned")

    def __call__(self, number: int) -> dict[str, Any]:
        """Each method's cosine with the aim, and whether the edit kept to its region."""
        engine, rng, (photo, true) = (
            self.engine,
            np.random.default_rng(number),
            self.photos.whole(number),
        )
        seen = engine.plan(photo, None, None, "texture")
        garment = rng.choice(np.flatnonzero(labels.worn(seen.labels)))
        aim, label = self.patterned(garment, rng), labels.TOP + garment
        named = labels.GARMENTS[garment], "texture", engine.stored.names[aim]
        plan = engine.plan(seen.photo, seen.labels, *named)
        step, (other, its_labels) = engine.step(plan, STEPS), self.worn_in(aim)
        colours, inside = lab.from_rgb(plan.photo), plan.labels == label
        colours[inside] += lab.from_rgb(other[its_labels == label]).mean(0) - colours[inside].mean(
            0
        )
        edit, wanted = step.rendering, self.look(other, its_labels, label)
        differs = (edit.pixels != plan.photo).any(axis=-1)
        face = functools.partial(np.isin, test_elements=plan.scheme.numbers("face"))
        true_face = face(rendering.resized(true, plan.photo))
        return {
            "edit": wanted @ self.look(edit.pixels, plan.labels, label),
            "recoloured": wanted
            @ self.look(lab.to_rgb(colours).round().astype(np.uint8), plan.labels, label),
            "its_own_cloth": step.cloth == aim,
            "untouched": not differs[~edit.changed | face(plan.labels)].any(),
            "true_face_changed": differs[true_face].sum() / max(true_face.sum(), 1),
        }


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=None)
    flags.add_argument("--workdir", type=Path, required=True, help="an editor's finished run")
    flags.add_argument("--data", type=Path, required=True, help="the photos that it was trained on")
    flags.add_argument("--split", choices=("valid", "test"), default="test")
    args = flags.parse_args()
    trial, rows = Trial(args.workdir, args.data), []
    numbers = trial.photos.splits[args.split][: 2 if args.tiny else None]
    for each in tqdm(numbers, unit=" photos"):
        try:
            rows.append(trial(each))
        except InputError as error:  # It counts as a failure.
            harness.note(f"{trial.photos.sources[each].name}: {error}")
    found = {
        "photos": len(numbers),
        "edited": len(rows),
        "nearer": sum(row["edit"] > row["recoloured"] for row in rows) / len(numbers),
        "means": {name: float(np.mean([row[name] for row in rows])) for name in rows[0]},
    }
    harness.report(found, args.json)
