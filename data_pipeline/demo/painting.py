"""Painting a piece of the wardrobe of whole outfits, with shading and a shadow."""

import functools
import re
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from .cuts import CUTS, FROM_THE_SIDE, curve
from .drawing import Garment, Points

SIDE = 224
COLOURS = {
    "navy": (38, 62, 122),
    "white": (243, 240, 231),
    "yellow": (247, 200, 58),
    "brown": (116, 72, 46),
    "camel": (205, 160, 108),
    "olive": (112, 124, 66),
    "black": (40, 40, 44),
    "grey": (150, 153, 160),
    "red": (202, 40, 52),
    "pink": (246, 164, 186),
    "lilac": (182, 156, 224),
    "mint": (146, 216, 190),
}

_CANVAS = 2 * SIDE
_UNIT = _CANVAS / 100
_BACKDROP = (252, 252, 252)
Paint = tuple[float, tuple[int, int, int]]  # A share of the cloth's colour, plus one of its own.
_PAINTS: dict[str, Paint] = {
    "cloth": (1.0, (0, 0, 0)),
    "inside": (0.62, (0, 0, 0)),
    "lining": (0.45, (130, 126, 118)),
    "rubber": (0.0, (246, 244, 238)),
    "sole": (0.0, (62, 48, 42)),
    "metal": (0.0, (214, 178, 96)),
    "seam": (0.5, (26, 26, 26)),
    "stitch": (0.3, (160, 140, 100)),
    "lace": (0.0, (250, 248, 242)),
    "strap": (0.7, (8, 8, 8)),
    "button": (0.3, (120, 104, 72)),
    "fold": (0.6, (0, 0, 0)),
    "shine": (0.6, (102, 102, 102)),
}
_WIDTHS = {"seam": 0.45, "stitch": 0.45, "lace": 1.2, "strap": 2.2, "fold": 1.3, "shine": 2.2}


def draw(garment: Garment, rng: np.random.Generator) -> Image.Image:
    """The garment on a pale backdrop, with its own shade, proportions and place."""
    in_black, gain = _template(garment.cut)
    picture = ImageChops.add(in_black, ImageChops.multiply(gain, _cloth(garment, rng)))
    left, top, right, bottom = rng.uniform(0, 3.5 * _UNIT, 4)
    return picture.resize((SIDE, SIDE), box=(left, top, _CANVAS - right, _CANVAS - bottom))


def _cloth(garment: Garment, rng: np.random.Generator) -> Image.Image:
    shade = (rng.normal(COLOURS[garment.colour], 2) + rng.normal(0, 4)).clip(0, 255)
    cloth = Image.new("RGB", (_CANVAS, _CANVAS), tuple(shade.astype(int)))
    ink = COLOURS["navy" if garment.colour == "white" else "white"]
    pen = ImageDraw.Draw(cloth, "RGBA")
    step = int(rng.integers(24, 32))
    lines = range(-int(rng.integers(step)), _CANVAS + step, step)
    for row, at in enumerate(lines):
        if garment.pattern == "striped":
            pen.line([(0, at), (_CANVAS, at)], ink, step // 4)
        if garment.pattern == "checked":
            pen.line([(0, at), (_CANVAS, at)], (*ink, 120), step // 4)
            pen.line([(at, 0), (at, _CANVAS)], (*ink, 120), step // 4)
        if garment.pattern == "dotted":
            for across in lines:
                pen.circle((across + row % 2 * step / 2, at), step / 6, ink)
    return cloth


@functools.cache
def _template(cut: str) -> tuple[Image.Image, Image.Image]:
    """The cut in black cloth, and what white cloth adds. Any other cloth lies between the two."""
    black, white = (Image.new("RGB", (_CANVAS, _CANVAS), _BACKDROP) for _ in range(2))
    for paint, paths in re.findall(r"([a-z]+)([^a-z]+)", CUTS[cut]):
        outlines = list(_outlines(paths, mirrored=cut not in FROM_THE_SIDE))
        for (share, own), mask in _coats(paint, outlines):
            black.paste(own, mask=mask)
            white.paste(tuple(int(255 * share) + part for part in own), mask=mask)
    return black, ImageChops.subtract(white, black)


def _coats(paint: str, outlines: list[Points]) -> list[tuple[Paint, Image.Image]]:
    """A layer as paints and where each goes. A filled one casts a shadow and darkens at its rim."""
    mask, rim = (Image.new("L", (_CANVAS, _CANVAS)) for _ in range(2))
    pen = ImageDraw.Draw(mask)
    for outline in outlines:
        if paint == "button":
            for point in outline:
                pen.circle(point, _UNIT, 255)
        elif paint in _WIDTHS:
            pen.line(outline, 255, round(_WIDTHS[paint] * _UNIT), joint="curve")
        else:
            pen.polygon(outline, 255)
            ImageDraw.Draw(rim).line([*outline, outline[0]], 95, 2)
    if paint in ("fold", "shine"):
        return [(_PAINTS[paint], _blurred(mask, 1.0, 0.75))]
    if paint == "button" or paint in _WIDTHS:
        return [(_PAINTS[paint], mask)]
    dark = (0.0, (14, 12, 18))
    shadow = ImageChops.offset(_blurred(mask, 1.0, 0.22), 1, 3)
    rounding = ImageChops.multiply(mask, _blurred(ImageChops.invert(mask), 3.0, 0.3))
    return [(dark, shadow), (_PAINTS[paint], mask), (dark, ImageChops.add(rounding, rim))]


def _blurred(mask: Image.Image, radius: float, strength: float) -> Image.Image:
    small = mask.reduce(4).filter(ImageFilter.GaussianBlur(radius * _UNIT / 4))
    return small.point(lambda v: v * strength).resize(mask.size, Image.Resampling.BILINEAR)


def _outlines(paths: str, *, mirrored: bool) -> Iterator[Points]:
    """In pixels. A half that starts and ends on the centre line is joined to its mirror image."""
    for half in map(curve, paths.split("|")):
        other = half[::-1] * (-1, 1)
        sides = [half, other] if mirrored else [half]
        if mirrored and half[0, 0] == half[-1, 0] == 0:
            sides = [np.concatenate(sides)]
        for side in sides:
            yield [(x, y) for x, y in ((side + np.array([50, 0])) * _UNIT).tolist()]
