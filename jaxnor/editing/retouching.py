"""Putting an edit into the photo with real cloth, in place of the generators' pictures.

The garment is dyed, or covered with another's cloth under the photo's own light. Then its outline
is bent. The head is never touched, and the shoes do not move.
"""

import numpy as np
import scipy.ndimage
from jaxtyping import Float

from jaxnor.data_pipeline.photos.labels import Labels, Scheme
from jaxnor.editing import cloth, maps, swatches, tailoring
from jaxnor.editing.maps import Colours, Mask, Pixels
from jaxnor.editing.rendering import Rendering
from jaxnor.editing.tailoring import Offsets
from jaxnor.model import lab

AROUND = 130  # Pixels round the garment that an edit may need.
LEAST_MOVE = 0.2  # Of a pixel. Less is no move.


class Retoucher:
    """One garment of one photo, ready for any number of edits."""

    def __init__(self, photo: Pixels, labels: Labels, garment: int, scheme: Scheme) -> None:
        self._photo, self._labels, self._garment = photo, labels, garment
        self._scale = maps.scale_of(labels)
        near = maps.depth(labels == garment) > -AROUND * self._scale
        [self._box] = scipy.ndimage.find_objects(near.astype(np.uint8))
        around = labels[self._box]
        self._inside, self._head = around == garment, np.isin(around, scheme.head)
        self._still = self._head | np.isin(around, scheme.numbers("shoe", "shoes"))
        self._colours = lab.from_rgb(photo[self._box])
        covered, self._behind = cloth.matte(self._colours, self._inside, self._scale)
        self._covered = np.where(self._head | (covered < 0.01), 0, covered)[..., None]
        self.is_patterned = swatches.is_patterned(self._colours, self._inside, self._scale)
        self._light = cloth.shading(self._colours, self._inside, self._scale, self.is_patterned)

    def dyed(self, shift: Float[np.ndarray, " 3"], offsets: Offsets) -> Rendering:
        """The photo with the garment's colour shifted in Lab, and bent by `offsets`."""
        new = cloth.dyed(self._colours, self._inside, shift)
        shown = self._colours + self._covered * (new - self._colours)
        return self._bent(shown, offsets, np.zeros_like(self._inside))

    def covered(self, swatch: Pixels, offsets: Offsets) -> Rendering:
        """The same, with another cloth."""
        touched, new = self._covered[..., 0] > 0, self._colours.copy()
        [box] = scipy.ndimage.find_objects((self._inside | touched).astype(int))
        new[box] = cloth.lit(swatches.woven(swatch, new[box].shape, self._scale), self._light[box])
        shown = self._behind + self._covered * (new - self._behind)
        return self._bent(np.where(touched[..., None], shown, self._colours), offsets, touched)

    def _bent(self, colours: Colours, offsets: Offsets, redrawn: Mask) -> Rendering:
        offsets = tailoring.confined(offsets[self._box], self._inside, self._still, self._scale)
        moved = np.abs(offsets).max(axis=-1) > LEAST_MOVE
        offsets *= moved[..., None]
        changed = (moved | self._inside | (self._covered[..., 0] > 0)) & ~self._head
        pixels, labels = self._photo.copy(), self._labels.copy()
        pixels[self._box][changed] = lab.to_rgb(maps.sampled(colours, offsets)[changed]).round()
        labels[self._box] = maps.sampled(self._labels[self._box], offsets.round())
        redrawn = maps.sampled(redrawn, offsets) > 0
        return Rendering(pixels, labels, *map(self._laid, (changed, redrawn, offsets)))

    def _laid(self, values: np.ndarray) -> np.ndarray:
        """A map of the garment's surroundings, on the whole photo."""
        whole = np.zeros((*self._labels.shape, *values.shape[2:]), values.dtype)
        whole[self._box] = values
        return whole
