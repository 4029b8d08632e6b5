"""Synthetic demo figures with masks, drawn from a seed and written in ATR's layout."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from tqdm import trange

from ..files.folders import new_folder
from ..photos.labels import ATR
from ..photos.layouts import LAYOUTS
from . import drawn
from .drawing import COLOURS
from .wardrobe import HARMONIES, SYNTHETIC_MARK, pick

SIZE = (240, 360)
_SKINS = ((244, 208, 177), (214, 160, 120), (161, 108, 72), (104, 68, 46))
_HAIRS = ((30, 24, 22), (92, 58, 32), (196, 158, 92))

Points = Sequence[tuple[float, float]]
Part = tuple[str, Points]  # A label and an outline. The figure is 100 tall, and centred on x = 0.


def _oval(y: float, wide: float, tall: float) -> Points:
    return [(wide * np.cos(t), y + tall * np.sin(t)) for t in np.linspace(0, 2 * np.pi, 24)]


def _both(name: str, half: Points) -> list[Part]:
    """An outline and its mirror image, each under its own side's label if there is one."""
    right = [(-x, y) for x, y in half]
    if name in ATR.labels:
        return [(name, half), (name, right)]
    return [(f"left {name}", half), (f"right {name}", right)]


def _limb(start: Points, end: Points, share: float, ease: float = 0.0) -> Points:
    """The first `share` of a limb between two cross-sections, widened by `ease`."""
    cut = start + share * np.subtract(end, start) + ((-ease / 2, 0), (ease, 0))
    return [*start, *map(tuple, cut[::-1])]


def _parts(rng: np.random.Generator) -> list[Part]:
    """From the back to the front. Sleeves are as long as hems: that is the figures' taste."""
    arm = [(6.5, 24), (9.5, 17.5)], [(14, 52), (17, 51)]
    leg = [(-0.2, 48), (8.4, 46)], [(2.5, 95), (6, 95)]
    length, flare, waist = rng.uniform((0.2, 1, 41), (0.95, 7, 47))
    kind = pick(("pants", "skirt", "dress"), rng)
    hem = 50 + 42 * length
    hips = [(0, 39), (7.4, 39), (8.8, 48)]
    if kind == "pants":
        lower = [*_both(kind, [*hips, (0, 53)]), *_both(kind, _limb(*leg, length, flare / 4))]
    else:
        lower = _both(kind, [*hips, (9 + flare, hem), (0, hem + 1)])
    upper = "dress" if kind == "dress" else "top"
    return [
        ("hair", _oval(rng.uniform(7, 9), 6.2, 7.5)),
        *_both("leg", _limb(*leg, 1)),
        *_both("arm", _limb(*arm, 1)),
        *_both("shoe", [(2, 94), (6.4, 94), (8, 100), (2, 100)]),
        *_both("face", [(0, 12), (2, 12), (2.4, 21), (0, 21)]),
        ("face", _oval(9, 4.3, 5.6)),
        *lower,
        *_both(upper, [(0, 20), (2.6, 16.5), (9.5, 17.5), (7.4, 32), (8.4, waist), (0, waist)]),
        *_both(upper, _limb(*arm, length * rng.uniform(0.8, 0.95), 0.7)),
    ]


def _ink(rng: np.random.Generator, labels: np.ndarray) -> np.ndarray:
    """Where one garment, or none, has stripes, checks or dots."""
    y, x = np.indices(labels.shape) % 8
    motif = (y < 3, (y < 2) | (x < 2), np.hypot(y - 3.5, x - 3.5) < 2.5)[rng.integers(3)]
    printed = (ATR.numbers("top", "dress"), ATR.numbers("skirt", "pants"), [])[rng.integers(3)]
    return motif & np.isin(labels, printed)


def draw(rng: np.random.Generator, *, prints: bool = False) -> tuple[Image.Image, Image.Image]:
    """A photo and its mask. Colours follow the demo wardrobe's rules."""
    mask = Image.new("L", SIZE)
    scale = rng.uniform(2.9, 3.3) * np.array([rng.uniform(1, 1.2), 1])
    origin = np.array([SIZE[0] / 2 + rng.uniform(-25, 25), rng.uniform(8, 24)])
    for name, outline in _parts(rng):
        points = [tuple(point) for point in np.array(outline) * scale + origin]
        ImageDraw.Draw(mask).polygon(points, ATR.labels.index(name))
    labels = np.asarray(mask)
    upper = pick(list(COLOURS), rng)
    lower = COLOURS[pick(HARMONIES[upper], rng)]
    palette = np.tile(np.array(pick(_SKINS, rng), float), (ATR.stored, 1))
    for words, colour in {
        ("background",): rng.uniform(215, 240) + rng.uniform(-8, 8, 3),
        ("hair",): pick(_HAIRS, rng),
        ("shoe",): (45, 40, 40),
        ("top", "dress"): COLOURS[upper],
        ("skirt", "pants"): lower,
    }.items():
        palette[ATR.numbers(*words)] = colour
    y, x = np.indices(labels.shape)
    folds = 7 * np.sin(x / rng.uniform(2, 4) + 2 * np.sin(y / 31)) * np.isin(labels, range(4, 8))
    shaded = palette[labels] + (folds - 14 * y / SIZE[1])[..., None]
    if prints:
        contrast = np.where(palette.mean(axis=1) > 170, -130, 130)[labels]
        shaded += (_ink(rng, labels) * contrast)[..., None]
    return Image.fromarray(shaded.clip(0, 255).astype(np.uint8)), mask


def write(out: Path, count: int = 400, seed: int = 0, *, prints: bool = False) -> None:
    """Draws `count` figures into a new folder."""
    with new_folder(out) as folder:
        photos, masks = (folder / place for place in LAYOUTS[ATR])
        photos.mkdir()
        masks.mkdir()
        for number in trange(count, desc="drawing", unit=" figures", delay=2):
            photo, mask = draw(np.random.default_rng([seed, number]), prints=prints)
            photo.save(photos / f"figure-{number:04}.jpg", quality=92)
            mask.save(masks / f"figure-{number:04}.png")
        (folder / SYNTHETIC_MARK).write_text("Drawn by jaxnor's code.\n")


def cached(cache_dir: Path) -> Path:
    """The default figures, drawn on first use."""
    return drawn.kept(cache_dir / "demo-figures-v1", write)
