"""Cutting a piece of cloth from an item's picture, and quilting any amount more from it."""

import itertools
import math

import jax
import numpy as np
import scipy.ndimage
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from jaxnor.editing import maps
from jaxnor.editing.maps import Colours, Mask, Pixels
from jaxnor.model import garment_mask, lab

# The heights and widths to try. The more cloth, the less it repeats.
SIZES = [(tall * side // 2, side) for side in (120, 96, 76, 60, 46, 36) for tall in (5, 3, 2)]
SIZES.sort(key=math.prod, reverse=True)
# By kind, the side of a square of a garment's area when laid flat, on a person of the usual height.
SPANS = {"top": 230, "outerwear": 290, "dress": 290, "bottom": 220}
MASK_SIDE = 96
MOST_UNEVEN = 7.0  # In Lab. Past this, a place shows another cloth, a logo or a deep shadow.
MOST_ODD = 0.12  # The share of a garment that may be so, if one cloth is to stand for it.
PATTERNED = 5.0  # In Lab: the median difference that makes a pattern. It was chosen on CCP.
FAINT = 2.0  # The same, for cloth that may have one.

_garment = jax.jit(garment_mask.mask)


def is_patterned(
    colours: Colours, inside: Mask | None = None, scale: float = 1.0, least: float = PATTERNED
) -> bool:
    """Whether most pixels of a region, or of a swatch, differ from the mean around them."""
    inside = np.ones(colours.shape[:2], bool) if inside is None else inside
    gaps = np.linalg.norm(colours - maps.averaged(colours, inside, 3 * scale), axis=-1)
    return bool(np.median(gaps[inside]) >= least)


def of_item(picture: Image.Image, kind: str) -> Pixels | None:
    """The cloth of the garment in a shop's picture, laid flat or worn. See `cut`."""
    small = np.asarray(picture.resize((MASK_SIDE, MASK_SIDE)), np.float32)
    found = scipy.ndimage.binary_closing(np.asarray(_garment(small)), iterations=2)
    found = scipy.ndimage.binary_fill_holes(found)  # A print may have the backdrop's colour.
    if not found.any():
        return None
    zoom = SPANS[kind] / math.sqrt(found.mean() * picture.width * picture.height)
    size = round(zoom * picture.width), round(zoom * picture.height)
    photo = np.asarray(picture.resize(size, Image.Resampling.LANCZOS))
    inside = maps.resized(found.astype(np.float32), photo, smooth=True) > 0.5
    [box] = scipy.ndimage.find_objects(inside.astype(np.uint8))
    return cut(photo[box], inside[box])


def cut(photo: Pixels, inside: Mask) -> Pixels | None:
    """The largest even piece of a garment. None if it has none, or is not all of that cloth."""
    if not (inside := maps.depth(inside) > 7).any():
        return None
    colours = lab.from_rgb(photo)
    detail = np.linalg.norm(colours - maps.averaged(colours, inside, 8), axis=-1, keepdims=True)
    looks = np.concatenate([colours, detail], axis=-1)
    smooth = maps.averaged(looks, inside, 9)
    strays = np.linalg.norm(smooth - np.median(smooth[inside], axis=0), axis=-1)
    most = MOST_UNEVEN + 0.7 * np.median(smooth[inside, -1])
    if (strays[inside] > most).mean() > MOST_ODD:
        return None
    strays = np.where(inside, strays, np.inf)
    for sides in SIZES:
        uneven = scipy.ndimage.maximum_filter(strays, sides, mode="constant", cval=np.inf)
        if uneven.min() < most:
            top, left = np.unravel_index(uneven.argmin(), uneven.shape) - np.array(sides) // 2
            return photo[top : top + sides[0], left : left + sides[1]]
    return None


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
        fitting = np.argsort(misfit)[: 2 + len(misfit) // 40]
        chosen = rng.choice(fitting)
        patch = patches[chosen]
        place += new[..., None] * (patch.reshape(place.shape) - place)
    return whole[: shape[0], : shape[1]]
