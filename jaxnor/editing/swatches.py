"""Cutting a square of cloth from a worn garment, and weaving any amount more from it."""

import io

import numpy as np
import scipy.ndimage
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image

from jaxnor.editing import maps
from jaxnor.editing.maps import Colours, Mask, Pixels
from jaxnor.model.editor import lab

SIDES = (96, 76, 60, 46)  # The largest that suits is cut.
MOST_UNEVEN = 9.0  # In Lab. Past this, a square shows two cloths, a logo or a deep shadow.
PATTERNED = 5.0  # In Lab: the median difference that makes a pattern.


def is_patterned(colours: Colours, inside: Mask | None = None, scale: float = 1.0) -> bool:
    """Whether most pixels of a region, or of a swatch, differ from the mean around them."""
    inside = np.ones(colours.shape[:2], bool) if inside is None else inside
    gaps = np.linalg.norm(colours - maps.averaged(colours, inside, 6 * scale), axis=-1)
    return bool(np.median(gaps[inside]) >= PATTERNED)


def cut(photo: Pixels, inside: Mask, scale: float) -> Pixels | None:
    """A square that is like the whole garment in each of its parts, if there is one."""
    if not (box := Image.fromarray(inside).getbbox()):
        return None
    size = [max(1, round((end - start) / scale)) for start, end in (box[::2], box[1::2])]
    photo, inside = (np.asarray(Image.fromarray(x).crop(box).resize(size)) for x in (photo, inside))
    inside = maps.depth(inside) > 3
    if not inside.any():
        return None
    colours = lab.from_rgb(photo)
    detail = np.linalg.norm(colours - maps.averaged(colours, inside, 6), axis=-1, keepdims=True)
    looks = np.concatenate([colours, detail], axis=-1)
    strays = np.linalg.norm(maps.averaged(looks, inside, 9) - looks[inside].mean(axis=0), axis=-1)
    for side in SIDES:
        fits = scipy.ndimage.minimum_filter(inside, side, mode="constant")
        uneven = np.where(fits, scipy.ndimage.maximum_filter(strays, side), np.inf)
        if uneven.min() < MOST_UNEVEN + detail[inside].mean() / 2:
            top, left = np.array(np.unravel_index(uneven.argmin(), uneven.shape)) - side // 2
            return photo[top : top + side, left : left + side]
    return None


def saved(swatch: Pixels | None) -> bytes:
    """As a JPEG file, or as nothing."""
    buffer = io.BytesIO()
    if swatch is not None:
        Image.fromarray(swatch).save(buffer, "JPEG", quality=93, subsampling=0)
    return buffer.getvalue()


def woven(swatch: Pixels, shape: tuple[int, ...], scale: float) -> Colours:
    """Cloth of any size, by Efros and Freeman's quilting, with blended seams in place of cuts.

    Each patch is one of those that best continue the patches above it and to its left.
    """
    side = max(8, round(len(swatch) * scale))
    cloth = lab.from_rgb(np.asarray(Image.fromarray(swatch).resize((side, side))))
    cloth += cloth.mean(axis=(0, 1)) - maps.blurred(cloth, side / 5)  # Takes its own light away.
    size, rng = side * 3 // 5, np.random.default_rng(0)
    step, stride = size - max(1, size // 4), max(1, side // 40)
    patches = sliding_window_view(cloth, (size, size, 3))[::stride, ::stride].reshape(
        -1, size**2 * 3
    )
    squares, rise = patches**2, maps.ramp(np.arange(size) / (size - step), 0.15, 0.85)
    whole = np.zeros((shape[0] + size, shape[1] + size, 3), np.float32)
    for top in range(0, shape[0], step):
        for left in range(0, shape[1], step):
            place = whole[top : top + size, left : left + size]
            new = np.minimum.outer(rise if top else rise * 0 + 1, rise if left else rise * 0 + 1)
            laid = np.repeat(new < 1, 3).astype(np.float32)
            misfit = squares @ laid - 2 * patches @ (laid * place.ravel())
            patch = patches[rng.choice(np.argsort(misfit)[:4])].reshape(place.shape)
            place += new[..., None] * (patch - place)
    return whole[: shape[0], : shape[1]]
