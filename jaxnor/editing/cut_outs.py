"""A worn garment as a recommender takes one: alone, on white, with a catalogue's kind."""

from typing import NamedTuple

from PIL import ImageOps

from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.photos import framing
from jaxnor.data_pipeline.photos.labels import DRESS, PANTS, SKIRT, TOP, Labels
from jaxnor.editing.maps import Pixels

KINDS = {TOP: "top", SKIRT: "bottom", PANTS: "bottom", DRESS: "dress"}
SIDE = 384
BORDER = 0.08  # Of the longer side, as a shop's picture has.


class CutOut(NamedTuple):
    """`picture` is a JPEG file's content."""

    kind: str
    picture: bytes


def of(photo: Pixels, labels: Labels, label: int) -> CutOut:
    """One garment, in the middle of a square."""
    alone = framing.cut_out(photo, labels == label)
    square = ImageOps.pad(alone, (max(alone.size),) * 2, color="white")
    framed = ImageOps.expand(square, round(BORDER * square.width), "white")
    return CutOut(KINDS[label], pictures.thumbnail(framed, SIDE))
