"""What a renderer takes and gives: an edit as codes, and a picture of one of its steps."""

import dataclasses
import functools

import numpy as np
from jaxtyping import Float

from jaxnor.data_pipeline.photos.framing import Frame
from jaxnor.data_pipeline.photos.labels import TOP, Labels
from jaxnor.editing.maps import Mask, Offsets, Pixels, resized, sampled
from jaxnor.editing.networks import Network
from jaxnor.storage.trained_editor import TrainedEditor


@dataclasses.dataclass(frozen=True)
class Plan:
    """An edit as codes. Index K of `path` and `scores` is the garment after K steps."""

    stored: TrainedEditor
    vae: Network
    gan: Network
    size: tuple[int, int]  # The height and width of their pictures.
    photo: Pixels  # At the working size.
    labels: Labels
    texture: np.ndarray  # Every region's codes before the edit.
    shape: np.ndarray
    garment: int  # Its place among `GARMENTS`.
    was_named: bool  # Otherwise the editor chose it.
    path: np.ndarray
    scores: np.ndarray
    aim: int | None  # The inventory outfit that it goes straight to, in place of gradient steps.
    fine: bool  # The edit gains too little to be advised.

    @property
    def label(self) -> int:
        """The garment's."""
        return TOP + self.garment

    @functools.cached_property
    def frame(self) -> Frame:
        """The generators' window on the photo."""
        return Frame.of_person(self.labels, self.size)

    def decoded(self, steps: int) -> Float[np.ndarray, "y x label"]:
        """The VAE's logits in that window after some steps."""
        shape = self.shape.copy()
        shape[0, self.garment] += self._moved(steps)[-shape.shape[-1] :]
        return self.vae("decode", shape)[0]

    def generated(self, steps: int, labels: Labels) -> Float[np.ndarray, "y x 3"]:
        """The GAN's picture of the window's labels after some steps, in scaled Lab."""
        texture = self.texture.copy()
        texture[0, self.label] += self._moved(steps)[: texture.shape[-1]]
        return self.gan("generate", texture, labels[None])[0]

    def _moved(self, steps: int) -> np.ndarray:
        return (self.path[steps] - self.path[0]) * self.stored.scale


@dataclasses.dataclass(frozen=True)
class Rendering:
    """`pixels` equal the photo's outside `changed`."""

    pixels: Pixels
    labels: Labels
    changed: Mask
    redrawn: Mask  # Where nothing of the photo's own detail is left.
    offsets: Offsets | None = None  # How the photo was warped, if it was.
    cloth: str | None = None  # The training photo whose cloth is shown, if any.
    patterned: tuple[bool, bool] = (False, False)  # Whether the old cloth is, and that one.

    def enlarged(self, photo: Pixels, working: Pixels) -> tuple[Pixels, Mask]:
        """The edit at the photo's own size, and where it changed. What stays keeps its detail."""
        if photo.shape == working.shape:
            return self.pixels, self.changed
        changed = resized(self.changed, photo)
        places = list(np.nonzero(changed))
        if self.offsets is not None:
            working = sampled(working, self.offsets).round().astype(np.uint8)
            zoom = len(photo) / len(working)
            for axis, side in enumerate(changed.shape):
                move = zoom * resized(self.offsets[..., axis], photo, smooth=True)[changed]
                places[axis] = (places[axis] + move).round().astype(np.int32).clip(0, side - 1)
        before = resized(working, photo, smooth=True)[changed].astype(np.int16)
        after = resized(self.pixels, photo, smooth=True)[changed].astype(np.int16)
        redrawn = resized(self.redrawn, photo)[changed, None]
        pixels = photo.copy()
        pixels[changed] = np.where(redrawn, after, photo[*places] + after - before).clip(0, 255)
        return pixels, changed
