"""Editing a decoded photo with a loaded run. `Editor`, the report and the server use it."""

import dataclasses
from pathlib import Path

import jax
import numpy as np

from jaxnor import config as configs
from jaxnor.config.compute import use_compilation_cache
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.photos import framing
from jaxnor.data_pipeline.photos.labels import GARMENTS, TOP, Labels, worn
from jaxnor.editing import advice, networks, rendering
from jaxnor.editing.backbone import EditorBackbone
from jaxnor.editing.parsing import PhotoParser
from jaxnor.editing.rendering import Pixels, Rendering
from jaxnor.model.editor import fashionability, lab
from jaxnor.model.editor.codes import Outfits
from jaxnor.storage.run_folder import RunFolder
from jaxnor.storage.trained import finished_folder
from jaxnor.storage.trained_editor import TrainedEditor

CHANGES = ("both", "shape", "texture")
NEAREST = 4


@dataclasses.dataclass(frozen=True)
class Plan:
    """An edit as codes. Index K of `path` and `scores` is the outfit after K steps."""

    photo: Pixels  # At the working size.
    labels: Labels
    garment: int  # Its place among `GARMENTS`.
    path: np.ndarray
    scores: np.ndarray
    texture: np.ndarray  # Every region's codes before the edit.
    shape: np.ndarray


@dataclasses.dataclass(frozen=True)
class Step:
    """An edit after some steps. `nearest` are numbers of inventory outfits."""

    rendering: Rendering
    difference: advice.Difference
    sentence: str
    score: float
    nearest: list[int]


class EditEngine:
    """A finished run of the editor, for one thread at a time."""

    def __init__(self, workdir: str | Path) -> None:
        run = RunFolder(workdir)
        self.config = config = run.config("editor")
        use_compilation_cache(config)
        self.stored = stored = TrainedEditor.load(finished_folder(run))
        params, modules = jax.device_put(stored.params), networks.build(config, stored.scheme)
        parser, self._vae, self._gan = (
            networks.Network(modules[name], params[name]) for name in ("parser", "shape", "texture")
        )
        self._classifier, self._frame = params["classifier"], networks.frame(config)
        backbone = EditorBackbone(config, stored.backbone_digest)
        self.parse = PhotoParser(parser, backbone, stored.scheme, config.data.parsed_size)

    def plan(self, photo: Pixels, labels: Labels | None, garment: str | None, change: str) -> Plan:
        """Parses the photo unless it has labels, and takes the gradient steps."""
        if garment not in (None, *GARMENTS):
            raise InputError(f"the garment must be one of {', '.join(GARMENTS)}, not {garment!r}")
        if change not in CHANGES:
            raise InputError(f"the change must be one of {', '.join(CHANGES)}, not {change!r}")
        photo = rendering.reduced(photo)
        labels = self.parse(photo) if labels is None else rendering.resized(labels, photo)
        if not labels.any():
            raise InputError("no person was found in the photo")
        _, view = framing.person(photo, labels, self._frame)
        wearing = worn(view["labels"])
        allowed = self._choices(wearing, garment)[:, None] & self._numbers(change)
        texture = self._gan("encode", view["pixels"][None], view["labels"][None])
        shape = self._vae("encode", view["labels"][None])
        outfit = Outfits.of(texture, shape, wearing[None], self.stored.scale)
        spec = configs.section(fashionability.EditSpec, self.config.edit)
        (chosen,), (path,), (scores,) = jax.device_get(
            fashionability.edit(spec, self._classifier, outfit.codes, allowed[None])
        )
        return Plan(photo, labels, int(chosen), path[:, chosen], scores, texture, shape)

    def _choices(self, wearing: np.ndarray, garment: str | None) -> np.ndarray:
        if not wearing.any():
            raise InputError(
                f"the person wears no garment that can be edited ({', '.join(GARMENTS)})"
            )
        if garment and not wearing[GARMENTS.index(garment)]:
            found = " and ".join(np.array(GARMENTS)[wearing])
            raise InputError(f"no {garment} was found in the photo, only: {found}")
        return np.array(GARMENTS) == garment if garment else wearing

    def _numbers(self, change: str) -> np.ndarray:
        sizes = self.config.texture.code, self.config.shape.code
        return np.repeat([change != "shape", change != "texture"], sizes)

    def step(self, plan: Plan, steps: int) -> Step:
        """Renders and describes the outfit after this many steps."""
        moved = (plan.path[steps] - plan.path[0]) * self.stored.scale
        texture, shape, label = plan.texture.copy(), plan.shape.copy(), TOP + plan.garment
        texture[0, label] += moved[: texture.shape[-1]]
        shape[0, plan.garment] += moved[texture.shape[-1] :]
        frame, size, scheme = (
            framing.Frame.of_person(plan.labels, self._frame),
            plan.labels.shape,
            self.stored.scheme,
        )
        before, after = (
            frame.restore(self._vae("decode", x)[0], size).argmax(axis=-1)
            for x in (plan.shape, shape)
        )
        moves = rendering.growth(before == label, after == label)
        labels = rendering.relabelled(plan.labels, label, moves, after, scheme)
        small = frame.labels(labels, self._frame)[None]
        drawn = [
            frame.restore(self._gan("generate", x, small)[0], size) for x in (plan.texture, texture)
        ]
        made = rendering.painted(
            plan.photo,
            plan.labels,
            labels,
            label,
            np.stack(drawn) * lab.SCALE + lab.CENTRE,
            scheme,
            self.config.edit.photo_detail,
        )
        difference = advice.Difference.of(plan.photo, plan.labels, made, label)
        nearest = self.stored.inventory.nearest(plan.garment, plan.path[steps, None], NEAREST)[0]
        return Step(
            made,
            difference,
            advice.sentence(difference, label),
            float(plan.scores[steps]),
            nearest.tolist(),
        )
