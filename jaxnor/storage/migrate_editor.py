"""Turns what an older release stored of an editor into today's form."""

from typing import Any

import numpy as np


def config(saved: dict[str, Any]) -> dict[str, Any]:
    """`edit.photo_detail` recoloured the photo's own cloth, as `edit.real_cloth` now does."""
    edit = dict(saved["edit"])
    if edit.pop("photo_detail", False):
        edit["real_cloth"] = True
    demo = [entry.replace("edit.photo_detail=", "edit.real_cloth=") for entry in saved["demo"]]
    return saved | {"edit": edit, "demo": demo}


def inventory(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The first release cut no swatches, so its garments can only be dyed."""
    worn = arrays["worn"]
    empty = {"swatches": np.zeros(0, np.uint8), "swatch_ends": np.zeros(worn.size, int)}
    return empty | {"even": np.zeros_like(worn)} | arrays
