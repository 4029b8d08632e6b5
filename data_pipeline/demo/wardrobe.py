"""Writing the demo wardrobe as an ordinary catalogue."""

from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..files import tables
from ..files.folders import new_folder
from . import drawing, drawn, style
from .drawing import Garment

VERSION = 1  # Raise it when the drawing or the style rules change.
ITEMS, PAIRS = 6000, 18_000
SYNTHETIC_MARK = "SYNTHETIC.txt"  # Reports label a catalogue that has this file.


def cached(cache_dir: Path) -> Path:
    """The standard demo wardrobe, drawn on first use."""
    return drawn.kept(cache_dir / f"demo-wardrobe-v{VERSION}", write)


def write(folder: Path, items: int = ITEMS, pairs: int = PAIRS, seed: int = 0) -> None:
    """Draws `items` garments, half of them tops, and up to `pairs` pairs with their comments."""
    rng = np.random.default_rng(seed)

    def garments(kind: str, cuts: list[str]) -> dict[str, Garment]:
        return {
            f"{kind}-{number:04d}": Garment(
                str(rng.choice(cuts)),
                str(rng.choice(list(drawing.COLOURS))),
                str(rng.choice(drawing.PATTERNS, p=(0.55, 0.15, 0.15, 0.15))),
            )
            for number in range(items // 2)
        }

    tops, bottoms = garments("top", list(drawing.TOPS)), garments("bottom", list(drawing.BOTTOMS))
    every, outfits = tops | bottoms, _outfits(tops, bottoms, pairs, rng)
    with new_folder(folder) as out:
        (out / "images").mkdir()
        for name, garment in tqdm(every.items(), "drawing", unit=" garments", delay=1):
            drawing.draw(garment, rng).save(out / "images" / f"{name}.jpg", quality=90)
        tables.write(
            out / "items.csv",
            ("id", "kind", "image", "type", "colour", "pattern"),
            (
                (name, name.split("-")[0], f"images/{name}.jpg", g.cut, g.colour, g.pattern)
                for name, g in every.items()
            ),
        )
        tables.write(out / "pairs.csv", ("top", "bottom"), outfits)
        tables.write(
            out / "comments.csv",
            ("top", "bottom", "comment"),
            (
                (top, bottom, style.comment(tops[top], bottoms[bottom], rng))
                for top, bottom in outfits
                for _ in range(2)
            ),
        )
        (out / SYNTHETIC_MARK).write_text("Drawn, paired and commented on by jaxnor's code.\n")


def _outfits(
    tops: dict[str, Garment], bottoms: dict[str, Garment], count: int, rng: np.random.Generator
) -> list[tuple[str, str]]:
    top_ids, bottom_ids, chances = list(tops), list(bottoms), {}
    for top in set(tops.values()):
        liking = np.array([style.affinity(top, bottom) for bottom in bottoms.values()]) + 1e-9
        chances[top] = np.cumsum(
            (1 - style.NOISE) * liking / liking.sum() + style.NOISE / len(liking)
        )
    outfits = set()
    for name in (top_ids[n] for n in rng.integers(len(tops), size=count)):
        outfits.add((name, bottom_ids[np.searchsorted(chances[tops[name]][:-1], rng.random())]))
    return sorted(outfits)
