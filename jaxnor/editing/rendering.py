"""What either renderer gives."""

import dataclasses

import numpy as np

from jaxnor.data_pipeline.photos.labels import Labels
from jaxnor.editing.maps import Mask, Pixels, resized


@dataclasses.dataclass(frozen=True)
class Rendering:
    """`pixels` equal the photo's outside `changed`."""

    pixels: Pixels
    labels: Labels
    changed: Mask
    redrawn: Mask  # Where nothing of the photo's own detail is left.

    def enlarged(self, photo: Pixels, working: Pixels) -> tuple[Pixels, Mask]:
        """The edit at the photo's own size, and where it changed. What stays keeps its detail."""
        if photo.shape == working.shape:
            return self.pixels, self.changed
        changed = resized(self.changed, photo)
        before = resized(working, photo, smooth=True)[changed].astype(np.int16)
        after = resized(self.pixels, photo, smooth=True)[changed].astype(np.int16)
        redrawn = resized(self.redrawn, photo)[changed, None]
        pixels = photo.copy()
        pixels[changed] = np.where(redrawn, after, photo[changed] + after - before).clip(0, 255)
        return pixels, changed
