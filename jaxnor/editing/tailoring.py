"""Moving a garment's outline by bending the picture around it.

Nothing is cut out or filled in, so there is no hole. Where a hem or a sleeve retreats, the skin or
the garment beside it is drawn after it.
"""

import numpy as np
from jaxtyping import Float

from jaxnor.editing import maps
from jaxnor.editing.maps import Map, Mask

FARTHEST = (40, 14)  # Pixels that an outline may move: up or down, and sideways.
REACH = 2.6  # The bend fades out over this many times that, so the picture never folds over.
ROUNDS = 24

Offsets = Float[np.ndarray, "height width 2"]  # In rows and columns, to where a pixel comes from.


def flow(before: Map, after: Map) -> Offsets:
    """The smooth bend that takes one soft mask to another, by Thirion's demons."""
    stiffness, offsets = len(before) / 24, np.zeros((*before.shape, 2), np.float32)
    before, after = maps.blurred(before, stiffness / 4), maps.blurred(after, stiffness / 4)
    for _ in range(ROUNDS):
        bent = maps.sampled(before, offsets)
        slope, gap = np.stack(np.gradient((bent + after) / 2), axis=-1), after - bent
        steep = (slope**2).sum(axis=-1)
        offsets += slope * (gap / (steep + gap**2 + 1e-4))[..., None]
        offsets = maps.averaged(offsets, steep + 1e-5, stiffness / 2)
    return offsets


def confined(offsets: Offsets, garment: Mask, still: Mask, scale: float) -> Offsets:
    """A bend that ends near the garment, and leaves the `still` pixels and the border alone."""
    still = np.pad(still[1:-1, 1:-1], 1, constant_values=True)
    away, free = -maps.depth(garment), -maps.depth(still)
    parts = []
    for part, most in zip(np.moveaxis(offsets, -1, 0), np.array(FARTHEST) * scale, strict=True):
        part = maps.blurred(most * np.tanh(part / most), 8 * scale)
        reach = REACH * max(np.abs(part[garment]).max(), 1)
        parts.append(part * maps.ramp(away, reach, 0) * maps.ramp(free, 1, reach))
    return np.stack(parts, axis=-1)
