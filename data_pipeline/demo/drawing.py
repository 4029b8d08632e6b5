"""Drawing a top or a bottom of the wardrobe of pairs, in flat colour."""

import dataclasses

import numpy as np
from PIL import Image, ImageDraw

from .cuts import curve

SIDE = 128
_CANVAS = 2 * SIDE

COLOURS = {
    "black": (32, 32, 36),
    "grey": (135, 137, 142),
    "beige": (216, 192, 150),
    "brown": (115, 70, 36),
    "red": (208, 36, 44),
    "orange": (244, 132, 28),
    "yellow": (246, 218, 48),
    "green": (44, 146, 64),
    "teal": (24, 176, 184),
    "blue": (36, 78, 200),
    "purple": (122, 48, 164),
    "pink": (246, 146, 190),
}
PATTERNS = ("plain", "striped", "dotted", "checked")

Points = list[tuple[float, float]]
# As in cuts.py: the outline from the centre line round to it again, and then the seams.
TOPS = {
    "t-shirt": "0,23 6,21 9,16 23,20 39,37 29,46 22,39 22,82 0,82 | 23,20 22,39",
    "tank": "0,34 6,30 9,14 13,14 14,32 19,42 19,80 0,80",
    "sweater": """0,20 6,19 9,14 22,18 30,28 42,76 33,79 22,42 24,76 21,84 0,84
        | 0,77 23,77 | 32,73 40,70 | 0,24 8,22 12,15""",
    "shirt": """0,15 7,10 10,15 22,18 30,28 42,76 33,79 22,42 21,84 10,91 0,92
        | 0,22 0,92 | 7,10 0,22 8,28 11,16 | 7,36 16,36 16,46 7,46 7,36""",
}
BOTTOMS = {
    "trousers": "0,7 15,7 19,28 18,94 6,94 0,36 | 0,12 16,12 | 0,12 0,30 | 9,12 17,21",
    "shorts": "0,30 21,30 29,66 5,70 0,55 | 0,36 22,36 | 0,36 0,55 | 12,36 24,46",
    "skirt": "0,20 14,20 15,26 38,78 20,83 0,84 | 0,26 15,26 | 4,26 9,83 | 10,26 25,81",
    "culottes": "0,14 16,14 36,80 4,84 0,44 | 0,20 18,20 | 9,20 19,82",
}


@dataclasses.dataclass(frozen=True)
class Garment:
    """What a picture shows."""

    cut: str
    colour: str
    pattern: str


def draw(garment: Garment, rng: np.random.Generator) -> Image.Image:
    """The garment on a pale backdrop, with its own shade, proportions and place."""
    outline, *seams = map(curve, (TOPS | BOTTOMS)[garment.cut].split("|"))
    scale = rng.uniform(0.9, 1.04, 2) * _CANVAS / 100
    centre = _CANVAS / 2 + rng.uniform(-6, 6, 2)

    def placed(points: np.ndarray, mirror: int) -> Points:
        return [(x, y) for x, y in (points - (0, 50)) * (mirror, 1) * scale + centre]

    shade = np.clip(np.array(COLOURS[garment.colour]) + rng.normal(0, 6, 3), 0, 255)
    whole = placed(outline, 1) + placed(outline, -1)[::-1]
    mask = Image.new("1", (_CANVAS, _CANVAS))
    ImageDraw.Draw(mask).polygon(whole, fill=1)
    picture = Image.new("RGB", mask.size, (int(rng.integers(244, 253)),) * 3)
    picture.paste(_cloth(garment.pattern, shade, rng), mask=mask)
    thread = tuple(int(c) for c in shade * 0.6 + 12)
    for line in [whole, *(placed(seam, mirror) for seam in seams for mirror in (1, -1))]:
        ImageDraw.Draw(picture).line(line, thread, 2)
    return picture.reduce(_CANVAS // SIDE)


def _cloth(pattern: str, shade: np.ndarray, rng: np.random.Generator) -> Image.Image:
    cloth = Image.new("RGB", (_CANVAS, _CANVAS), tuple(int(c) for c in shade))
    pen = ImageDraw.Draw(cloth)
    ink = tuple(int(c) for c in shade * 0.25 + 190)
    lines = range(int(rng.integers(20)), _CANVAS, int(rng.integers(24, 31)))
    for at in lines:
        if pattern in ("striped", "checked"):
            pen.line([(0, at), (_CANVAS, at)], ink, 7 if pattern == "striped" else 4)
        if pattern == "checked":
            pen.line([(at, 0), (at, _CANVAS)], ink, 4)
        if pattern == "dotted":
            for across in lines:
                pen.circle((across, at), 5, ink)
    return cloth
