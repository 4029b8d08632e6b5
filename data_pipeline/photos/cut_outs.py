"""A worn garment as a recommender takes one: a JPEG of it alone on a white square."""

import io
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool
from PIL import ImageOps

from . import framing
from .labels import BAG, DRESS, OUTERWEAR, PANTS, SHOES, SKIRT, TOP, Labels

# A catalogue's kind for each of the parser's labels that is a piece of the outfit.
KINDS = {
    OUTERWEAR: "outerwear",
    TOP: "top",
    DRESS: "dress",
    SKIRT: "bottom",
    PANTS: "bottom",
    SHOES: "shoes",
    BAG: "bag",
}
LEAST_GARMENT = 0.04  # Of the person. A cut-out of less no longer looks like clothing.
LEAST_EXTRA = 0.012  # The same, for shoes and bags.
SIDE = 384
BORDER = 0.08  # Of the longer side, as a shop's picture has.
MARK = b"jaxnor cut-out"  # The JPEG's comment. It goes wherever a client sends the file.


class CutOut(NamedTuple):
    """`Recommender` takes it wherever it takes an item."""

    kind: str
    picture: bytes

    @classmethod
    def of(cls, photo: framing.Pixels, inside: Bool[np.ndarray, "y x"], kind: str) -> "CutOut":
        """Of a region that is not empty."""
        alone = framing.cut_out(photo, inside)
        square = ImageOps.pad(alone, (max(alone.size),) * 2, color="white")
        framed = ImageOps.expand(square, round(BORDER * square.width), "white")
        framed.thumbnail((SIDE, SIDE))
        framed.save(buffer := io.BytesIO(), "JPEG", quality=85, comment=MARK)
        return cls(kind, buffer.getvalue())


def is_cut_out(content: bytes) -> bool:
    """Whether `CutOut` made this file."""
    return MARK in content[:64]


def worn_in(photo: framing.Pixels, labels: Labels) -> dict[int, CutOut]:
    """By the parser's label, each piece that shows enough. Of two bottoms, the larger."""
    areas = np.bincount(labels.ravel(), minlength=OUTERWEAR + 1)
    shares = areas / (areas[1:].sum() or 1)
    shares[min(SKIRT, PANTS, key=shares.__getitem__)] = 0
    return {
        label: CutOut.of(photo, labels == label, kind)
        for label, kind in KINDS.items()
        if shares[label] > (LEAST_EXTRA if label in (SHOES, BAG) else LEAST_GARMENT)
    }
