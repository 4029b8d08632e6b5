"""Embedded ICC colour profiles."""

import functools
import io

import numpy as np
from PIL import Image, ImageCms

ROUNDING = 4  # Of 255. The many profiles that describe sRGB differ from each other by less.


def to_srgb(picture: Image.Image) -> ImageCms.ImageCmsTransform | None:
    """What turns a picture's colours into sRGB; None if they are that already.

    As in a viewer, a profile that is damaged or is for other channels is ignored.
    """
    profile, mode = picture.info.get("icc_profile"), picture.mode
    if not profile or not isinstance(profile, bytes):
        return None
    if mode != "CMYK":
        mode = "L" if Image.getmodebase(mode) == "L" else "RGB"
    return _transform(profile, mode)


@functools.lru_cache(16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    try:
        transform = ImageCms.buildTransform(
            io.BytesIO(profile), ImageCms.createProfile("sRGB"), mode, "RGB"
        )
    except ImageCms.PyCMSError:
        return None
    levels = np.arange(0, 256, 15, dtype=np.uint8)
    grid = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(1, -1, 3)
    probe = Image.fromarray(grid).convert(mode)
    shift = np.asarray(transform.apply(probe), int) - np.asarray(probe.convert("RGB"))
    return transform if np.abs(shift).max() > ROUNDING else None
