"""A Fashion++ edit as codes, which the paper's renderer draws."""

import dataclasses
import functools

import numpy as np
from jaxtyping import Float

from jaxnor.data_pipeline.photos.framing import Frame
from jaxnor.data_pipeline.photos.labels import TOP, Labels
from jaxnor.editing.maps import Pixels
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
