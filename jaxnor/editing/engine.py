"""Editing a decoded photo with a loaded run. `Editor`, the report and the server use it."""

import dataclasses
from pathlib import Path

import jax
import numpy as np

from jaxnor import config as configs
from jaxnor.config.compute import use_compilation_cache
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.photos import framing
from jaxnor.data_pipeline.photos.labels import DRESS, GARMENTS, TOP, Labels, worn
from jaxnor.editing import advice, cut_outs, networks, rendering
from jaxnor.editing.backbone import EditorBackbone
from jaxnor.editing.cut_outs import CutOut
from jaxnor.editing.maps import Pixels
from jaxnor.editing.painting import Painter, Plan
from jaxnor.editing.parsing import PhotoParser
from jaxnor.editing.rendering import Rendering
from jaxnor.model.editor import fashionability
from jaxnor.model.editor.codes import Outfits
from jaxnor.runtime.neighbours import start_devices
from jaxnor.storage.run_folder import RunFolder
from jaxnor.storage.trained import finished_folder
from jaxnor.storage.trained_editor import TrainedEditor

CHANGES = ("both", "shape", "texture")
NEAREST = 4
SLIVER = 0.15  # Of the largest garment. A cut-out of less no longer looks like clothing.


@dataclasses.dataclass(frozen=True)
class Step:
    """An edit after some steps. `nearest` and `cloth` are numbers of inventory outfits."""

    rendering: Rendering
    difference: advice.Difference
    sentence: str
    score: float
    nearest: list[int]
    cloth: int | None
    label: int

    @property
    def cut_out(self) -> CutOut:
        """The edited garment."""
        return cut_outs.of(self.rendering.pixels, self.rendering.labels, self.label)


class EditEngine:
    """A finished run of the editor, for one thread at a time."""

    def __init__(self, workdir: str | Path) -> None:
        run = RunFolder(workdir)
        self.config = config = run.config("editor")
        start_devices()
        use_compilation_cache(config)
        self.stored = stored = TrainedEditor.load(finished_folder(run))
        params, modules = jax.device_put(stored.params), networks.build(config, stored.scheme)
        parser, self._vae, self._gan = (
            networks.Network(modules[name], params[name]) for name in ("parser", "shape", "texture")
        )
        self._classifier, self._frame = params["classifier"], networks.frame(config)
        self.backbone = EditorBackbone(config, stored.backbone_digest)
        self._views = configs.section(framing.PhotoSpec, config.data)
        self.parse = PhotoParser(parser, self.backbone, stored.scheme, self._views)
        self.painter = Painter(config, stored, self._vae, self._gan)

    def _seen(self, photo: Pixels, labels: Labels | None) -> tuple[Pixels, Labels]:
        """The photo at its working size, and its labels: those given, or else parsed ones."""
        photo = rendering.reduced(photo)
        labels = self._views.as_edited(self.parse(photo)) if labels is None else labels
        if not (labels := rendering.resized(labels, photo)).any():
            raise InputError("no person was found in the photo")
        return photo, labels

    def garments(self, photo: Pixels, labels: Labels | None) -> list[CutOut]:
        """What the person wears, of the four garments, if enough of it shows."""
        photo, labels = self._seen(photo, labels)
        areas = np.bincount(labels.ravel(), minlength=DRESS + 1)[TOP : DRESS + 1]
        shown = _choices(worn(labels), None) & (areas > SLIVER * areas.max())
        wearing = np.flatnonzero(shown).tolist()
        return [cut_outs.of(photo, labels, TOP + garment) for garment in wearing]

    def plan(
        self,
        photo: Pixels,
        labels: Labels | None,
        garment: str | None,
        change: str,
        like: str | None = None,
    ) -> Plan:
        """Takes the gradient steps, or goes straight to the garment of the photo named `like`."""
        if garment not in (None, *GARMENTS):
            raise InputError(f"the garment must be one of {', '.join(GARMENTS)}, not {garment!r}")
        if change not in CHANGES:
            raise InputError(f"the change must be one of {', '.join(CHANGES)}, not {change!r}")
        if like is not None and like not in self.stored.names:
            example = self.stored.names[0]
            raise InputError(f"no training photo is named {like!r}; one is named {example!r}")
        photo, labels = self._seen(photo, labels)
        _, view = framing.person(photo, labels, self._frame)
        wearing = worn(view["labels"])
        allowed = _choices(wearing, garment)[:, None] & self._numbers(change)
        texture = self._gan("encode", view["pixels"][None], view["labels"][None])
        shape = self._vae("encode", view["labels"][None])
        outfit = Outfits.of(texture, shape, wearing[None], self.stored.scale).codes
        spec = configs.section(fashionability.EditSpec, self.config.edit)
        aim = None if like is None else self.stored.names.index(like)
        if aim is None:
            (chosen,), (path,), (scores,) = jax.device_get(
                fashionability.edit(
                    spec, self._classifier, outfit, allowed[None], self.stored.inventory.typical()
                )
            )
        else:
            chosen, path, scores = self._aimed(outfit[0], allowed, aim)
        return Plan(
            photo=photo,
            labels=labels,
            scheme=self.stored.scheme,
            garment=int(chosen),
            was_named=garment is not None,
            path=path[:, chosen],
            scores=scores,
            aim=aim,
            fine=aim is None and bool(spec.is_fine(scores)),
            texture=texture,
            shape=shape,
        )

    def _aimed(self, outfit: np.ndarray, allowed: np.ndarray, number: int) -> tuple:
        """Of the straight paths to an inventory outfit's garments, the one that ends best."""
        aim, like = self.stored.inventory[np.array([number])], self.stored.names[number]
        if not len(shared := np.flatnonzero(allowed.any(axis=1) & aim.worn[0])):
            found = " and ".join(np.array(GARMENTS)[aim.worn[0]]) or "no garment"
            raise InputError(f"the photo {like} has none of the garments to edit, only: {found}")
        moves = (aim.codes - outfit) * allowed * np.eye(4, dtype=np.float32)[shared, :, None]
        shares = np.linspace(0, 1, fashionability.STEPS + 1, dtype=np.float32)[:, None, None]
        paths = outfit + shares * moves[:, None]
        scores = np.asarray(fashionability.score(self._classifier, jax.device_put(paths)))
        best = scores[:, -1].argmax()
        return shared[best], paths[best], scores[best]

    def _numbers(self, change: str) -> np.ndarray:
        sizes = self.config.texture.code, self.config.shape.code
        return np.repeat([change != "shape", change != "texture"], sizes)

    def step(self, plan: Plan, steps: int) -> Step:
        """Renders and describes the outfit after this many steps."""
        made, cloth, fabric = self.painter(plan, steps)
        difference = advice.Difference.of(plan.photo, plan.labels, made, plan.label)
        said = advice.sentence(difference, plan.label, fabric)
        if plan.fine:
            subject = f"The choice of {GARMENTS[plan.garment]}" if plan.was_named else "This outfit"
            said = advice.needless(said, subject)
        nearest = self.stored.inventory.nearest(plan.garment, plan.path[steps, None], NEAREST)[0]
        score = float(plan.scores[steps])
        return Step(made, difference, said, score, nearest.tolist(), cloth, plan.label)


def _choices(wearing: np.ndarray, garment: str | None) -> np.ndarray:
    if not wearing.any():
        raise InputError(f"the person wears no garment that can be edited ({', '.join(GARMENTS)})")
    if garment and not wearing[GARMENTS.index(garment)]:
        found = " and ".join(np.array(GARMENTS)[wearing])
        raise InputError(f"no {garment} was found in the photo, only: {found}")
    return np.array(GARMENTS) == garment if garment else wearing
