"""Cutting a piece of cloth from a worn garment, and quilting any amount more from it."""

import io
import itertools
import math
from typing import NamedTuple

import numpy as np
import scipy.ndimage
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from jaxnor.editing import maps
from jaxnor.editing.maps import Colours, Map, Mask, Pixels
from jaxnor.model import lab

# The heights and widths to try. The more cloth, the less it repeats.
SIZES = [(tall * side // 2, side) for side in (96, 76, 60, 46, 36, 26) for tall in (5, 3, 2)]
SIZES.sort(key=math.prod, reverse=True)
LEAST_EVEN = 46  # A narrower swatch repeats too plainly.
MOST_UNEVEN = 9.0  # In Lab. Past this, a square shows two cloths, a logo or a deep shadow.
PATTERNED = 5.0  # In Lab: the median difference that makes a pattern. It was chosen on CCP.
FAINT = 3.0  # The same, for cloth that may have one.


def is_patterned(
    colours: Colours, inside: Mask | None = None, scale: float = 1.0, least: float = PATTERNED
) -> bool:
    """Whether most pixels of a region, or of a swatch, differ from the mean around them."""
    inside = np.ones(colours.shape[:2], bool) if inside is None else inside
    gaps = np.linalg.norm(colours - maps.averaged(colours, inside, 3 * scale), axis=-1)
    return bool(np.median(gaps[inside]) >= least)


class Swatch(NamedTuple):
    """It `is_even` if each of its parts is like the whole garment. Only then does it tile well."""

    jpeg: bytes = b""  # Empty if no piece could be cut.
    is_even: bool = False


def cut(photo: Pixels, inside: Mask, scale: float) -> Swatch:
    """The largest even piece of a garment or, failing that, a large one that is most like it."""
    if not (box := Image.fromarray(inside).getbbox()):
        return Swatch()
    size = [max(1, round((end - start) / scale)) for start, end in (box[::2], box[1::2])]
    photo, inside = (np.asarray(Image.fromarray(x).crop(box).resize(size)) for x in (photo, inside))
    if not (inside := maps.depth(inside) > 3).any():
        return Swatch()
    colours = lab.from_rgb(photo)
    detail = np.linalg.norm(colours - maps.averaged(colours, inside, 6), axis=-1, keepdims=True)
    looks = np.concatenate([colours, detail], axis=-1)
    gaps = (looks - looks[inside].mean(axis=0)) * inside[..., None]
    strays = np.linalg.norm(maps.averaged(gaps, inside, 9), axis=-1)
    spare = Swatch()
    for sides in SIZES:
        if not (fits := scipy.ndimage.minimum_filter(inside, sides, mode="constant")).any():
            continue
        uneven = np.where(fits, scipy.ndimage.maximum_filter(strays, sides), np.inf)
        if sides[1] >= LEAST_EVEN and uneven.min() < MOST_UNEVEN + detail[inside].mean() / 2:
            return Swatch(_piece(photo, uneven, sides), is_even=True)
        if not spare.jpeg:
            unlike = np.linalg.norm(scipy.ndimage.uniform_filter(gaps, sides, axes=(0, 1)), axis=-1)
            spare = Swatch(_piece(photo, np.where(fits, unlike, np.inf), sides), is_even=False)
    return spare


def _piece(photo: Pixels, cost: Map, sides: tuple[int, int]) -> bytes:
    top, left = np.array(np.unravel_index(cost.argmin(), cost.shape)) - np.array(sides) // 2
    piece = Image.fromarray(photo[top : top + sides[0], left : left + sides[1]])
    piece.save(buffer := io.BytesIO(), "JPEG", quality=93, subsampling=0)
    return buffer.getvalue()


def quilted(swatch: Pixels, shape: tuple[int, ...], scale: float) -> Colours:
    """Cloth of any size, by Efros and Freeman's quilting, with blended seams in place of cuts.

    Each patch is one of those that best continue the patches above it and to its left.
    """
    tall, side = (max(8, round(length * scale)) for length in swatch.shape[:2])
    cloth = lab.from_rgb(np.asarray(Image.fromarray(swatch).resize((side, tall))))
    # Its own light is taken away. Plain cloth keeps only its grain: creases would tile as a print.
    broad = side / 4 if is_patterned(cloth, scale=scale, least=FAINT) else scale
    cloth += cloth.mean(axis=(0, 1)) - maps.blurred(cloth, broad)
    size = side * 3 // 4
    step = size - max(1, size // 4)
    stride = max(1, side // 26)
    patches = sliding_window_view(cloth, (size, size, 3))[::stride, ::stride]
    patches = patches.reshape(-1, size**2 * 3)
    squares = patches**2
    rise = maps.ramp(np.arange(size) / (size - step), 0.15, 0.85)
    whole = np.zeros((shape[0] + size, shape[1] + size, 3), np.float32)
    rng = np.random.default_rng(0)
    for top, left in itertools.product(range(0, shape[0], step), range(0, shape[1], step)):
        place = whole[top : top + size, left : left + size]
        new = np.minimum.outer(np.where(top, rise, 1), np.where(left, rise, 1))
        laid = np.repeat(new < 1, 3).astype(np.float32)
        misfit = squares @ laid - 2 * patches @ (laid * place.ravel())
        patch = patches[rng.choice(np.argsort(misfit)[: 2 + len(misfit) // 40])]
        place += new[..., None] * (patch.reshape(place.shape) - place)
    return whole[: shape[0], : shape[1]]
