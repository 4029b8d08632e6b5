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

from jaxnor import Editor, InputError
from jaxnor.data_pipeline.files.folders import writable_cache
from jaxnor.data_pipeline.photos import labels, photo_set
from jaxnor.data_pipeline.photos.framing import Frame
from jaxnor.editing import maps, swatches
from jaxnor.model import lab
from jaxnor.model.editor.fashionability import STEPS
from jaxnor.pretrained.text import unit


class Trial:
    """A run, with the photos that it was trained on."""

    def __init__(self, workdir: Path, data: Path) -> None:
        self.editor = Editor(workdir)
        self.photos = photo_set.prepare(data, self.editor.parse.spec, writable_cache())
        self.worn_in = functools.lru_cache(1)(self._worn_in)

    def _worn_in(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        photo, found = self.photos.whole(number)
        return photo, self.photos.spec.as_edited(found)

    def look(self, photo: np.ndarray, found: np.ndarray, label: int) -> np.ndarray:
        """A garment's unit vector."""
        scene = self.photos.spec.scene
        frame = Frame.of_person(found, scene)
        [tokens] = self.editor.parse.backbone.tokens(frame.crop(photo, scene)[None])
        if self.editor.config.backbone.middle_block:
            tokens = np.split(tokens, 2, axis=-1)[1]
        rows, columns, _ = tokens.shape
        inside = frame.crop(found, scene) == label
        share = inside.reshape(rows, scene[0] // rows, columns, -1).mean(axis=(1, 3))
        return unit(np.einsum("yx,yxw->w", share, tokens.astype(np.float32)))

    def patterned(self, garment: int, rng: np.random.Generator) -> int:
        """A random training photo in which this garment is patterned."""
        wearing = np.flatnonzero(self.editor.stored.inventory.worn[:, garment])
        for number in rng.permutation(wearing):
            photo, found = self.worn_in(number)
            inside = found == labels.TOP + garment
            if swatches.is_patterned(lab.from_rgb(photo), inside, maps.scale_of(found)):
                return number
        raise InputError(f"no training {labels.GARMENTS[garment]} is patterned")

    def __call__(self, number: int) -> dict[str, Any]:
        """Each method's cosine with the aim, and whether the edit kept to its region."""
        editor = self.editor
        rng = np.random.default_rng(number)
        photo, true = self.photos.whole(number)
        seen = editor.plan(photo, change="texture")
        garment = rng.choice(np.flatnonzero(labels.worn(seen.labels)))
        label = labels.TOP + garment
        aim = self.patterned(garment, rng)
        like = editor.stored.names[aim]
        plan = editor.plan(seen.photo, seen.labels, labels.GARMENTS[garment], "texture", like)
        edit = next(editor.steps(plan, [STEPS])).rendering
        other, its_labels = self.worn_in(aim)
        wanted = self.look(other, its_labels, label)
        colours = lab.from_rgb(plan.photo)
        inside = plan.labels == label
        its_colour = lab.from_rgb(other[its_labels == label]).mean(axis=0)
        colours[inside] += its_colour - colours[inside].mean(axis=0)
        recoloured = lab.to_rgb(colours).round().astype(np.uint8)
        differs = (edit.pixels != plan.photo).any(axis=-1)
        face = functools.partial(np.isin, test_elements=self.photos.scheme.numbers("face"))
        true_face = face(maps.resized(true, plan.photo))
        return {
            "edit": wanted @ self.look(edit.pixels, plan.labels, label),
            "recoloured": wanted @ self.look(recoloured, plan.labels, label),
            "its_own_cloth": edit.cloth == like,
            "untouched": not differs[~edit.changed | face(plan.labels)].any(),
            "true_face_changed": differs[true_face].sum() / max(true_face.sum(), 1),
        }


if __name__ == "__main__":
    flags = harness.parser(__doc__, rounds=None)
    flags.add_argument("--workdir", type=Path, required=True, help="an editor's finished run")
    flags.add_argument("--data", type=Path, required=True, help="the photos that it was trained on")
    flags.add_argument("--split", choices=("valid", "test"), default="test")
    args = flags.parse_args()
    trial = Trial(args.workdir, args.data)
    rows = []
    numbers = trial.photos.splits[args.split][: 2 if args.tiny else None]
    for each in tqdm(numbers, unit=" photos"):
        try:
            rows.append(trial(each))
        except InputError as error:  # It counts as a failure.
            harness.note(f"{trial.photos.sources[each].photo.name}: {error}")
    found = {
        "photos": len(numbers),
        "edited": len(rows),
        "nearer": sum(row["edit"] > row["recoloured"] for row in rows) / len(numbers),
        "means": {name: float(np.mean([row[name] for row in rows])) for name in rows[0]},
    }
    harness.report(found, args.json)
