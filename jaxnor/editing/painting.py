"""From an edit of codes to a picture, by the generators or with real cloth."""

import dataclasses
import functools
from typing import NamedTuple

import numpy as np
import scipy.special
from ml_collections import ConfigDict

from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.photos.framing import Frame
from jaxnor.data_pipeline.photos.labels import TOP, Labels, Scheme
from jaxnor.editing import advice, networks, rendering, swatches, tailoring
from jaxnor.editing.maps import Pixels
from jaxnor.editing.rendering import Rendering
from jaxnor.editing.retouching import Retoucher
from jaxnor.model import lab
from jaxnor.storage.trained_editor import TrainedEditor


@dataclasses.dataclass(frozen=True)
class Plan:
    """An edit as codes. Index K of `path` and `scores` is the outfit after K steps."""

    photo: Pixels  # At the working size.
    labels: Labels
    scheme: Scheme
    garment: int  # Its place among `GARMENTS`.
    was_named: bool  # Otherwise the editor chose it.
    path: np.ndarray
    scores: np.ndarray
    aim: int | None  # The inventory outfit that it goes straight to, in place of gradient steps.
    fine: bool  # The edit gains too little to be advised.
    texture: np.ndarray  # Every region's codes before the edit.
    shape: np.ndarray

    @property
    def label(self) -> int:
        """The garment's."""
        return TOP + self.garment

    @functools.cached_property
    def retoucher(self) -> Retoucher:
        """What all its steps share."""
        return Retoucher(self.photo, self.labels, self.label, self.scheme)


class Painted(NamedTuple):
    """A picture, the inventory outfit whose cloth it shows, and the word for that change."""

    rendering: Rendering
    cloth: int | None = None
    fabric: str = ""


class Painter:
    """Draws the steps of plans, as the config's `edit` section says."""

    def __init__(
        self,
        config: ConfigDict,
        stored: TrainedEditor,
        vae: networks.Network,
        gan: networks.Network,
    ) -> None:
        self._config, self._stored, self._vae, self._gan = config, stored, vae, gan
        self._frame = networks.frame(config)

    def __call__(self, plan: Plan, steps: int) -> Painted:
        """The outfit after this many steps."""
        moved = (plan.path[steps] - plan.path[0]) * self._stored.scale
        texture, shape = plan.texture.copy(), plan.shape.copy()
        texture[0, plan.label] += moved[: texture.shape[-1]]
        shape[0, plan.garment] += moved[texture.shape[-1] :]
        frame = Frame.of_person(plan.labels, self._frame)
        outlines = [self._vae("decode", x)[0] for x in (plan.shape, shape)]
        if not self._config.edit.real_cloth:
            return Painted(self._generated(plan, frame, outlines, texture))
        before, after = (scipy.special.softmax(x, axis=-1)[..., plan.label] for x in outlines)
        zoom = (frame.bottom - frame.top) / self._frame[0]
        offsets = zoom * frame.restore(tailoring.flow(before, after), plan.labels.shape)
        retoucher, fabric = plan.retoucher, ""
        if (donor := self._donor(plan, steps)) is not None:
            swatch = np.asarray(pictures.decode(self._stored.swatch(donor, plan.garment)))
            is_patterned = swatches.is_patterned(lab.from_rgb(swatch))
            fabric = advice.fabric(retoucher.is_patterned, is_patterned)
            if fabric or donor == plan.aim:  # From plain to plain, dye keeps more of the photo.
                return Painted(retoucher.covered(swatch, offsets), donor, fabric)
        small = frame.labels(plan.labels, self._frame)
        old, new = self._drawn(plan, texture, small)
        shift = (new - old)[small == plan.label].mean(axis=0) * lab.SCALE
        return Painted(retoucher.dyed(shift, offsets))

    def _donor(self, plan: Plan, steps: int) -> int | None:
        """The aim, or else the nearest outfit with an even swatch. None if the photo is nearer."""
        size, inventory = self._config.texture.code, self._stored.inventory
        having = np.flatnonzero((self._stored.even & inventory.worn)[:, plan.garment])
        if plan.aim is not None and self._stored.swatch(plan.aim, plan.garment):
            having = np.array([plan.aim])
        options = np.vstack([plan.path[0], inventory.codes[having, plan.garment]])
        nearest = np.square(options - plan.path[steps])[:, :size].sum(axis=1).argmin()
        return int(having[nearest - 1]) if nearest else None

    def _drawn(self, plan: Plan, texture: np.ndarray, labels: Labels) -> list[np.ndarray]:
        """The GAN's pictures of some labels, from the old texture codes and from the new."""
        return [self._gan("generate", x, labels[None])[0] for x in (plan.texture, texture)]

    def _generated(
        self, plan: Plan, frame: Frame, outlines: list[np.ndarray], texture: np.ndarray
    ) -> Rendering:
        size, label = plan.labels.shape, plan.label
        before, after = (frame.restore(x, size).argmax(axis=-1) for x in outlines)
        moves = rendering.growth(before == label, after == label)
        labels = rendering.relabelled(plan.labels, label, moves, after, plan.scheme)
        drawn = self._drawn(plan, texture, frame.labels(labels, self._frame))
        generated = np.stack([frame.restore(x, size) for x in drawn]) * lab.SCALE + lab.CENTRE
        keeps_detail = self._config.edit.photo_detail
        return rendering.painted(
            plan.photo, plan.labels, labels, label, generated, plan.scheme, keeps_detail
        )
