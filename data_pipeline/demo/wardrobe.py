"""The demo wardrobe of pairs: which garments go together, and what is said of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from ..files import tables
from ..files.folders import new_folder
from . import drawing, drawn
from .drawing import Garment

VERSION = 1  # Raise it when the drawing or the style rules change.
ITEMS = 6000
PAIRS = 18_000
SYNTHETIC_MARK = "SYNTHETIC.txt"  # Reports label a catalogue that has this file.
COLUMNS = ("id", "kind", "image", "type", "colour", "pattern")

# A top's colour, and the colours of the bottoms that suit it.
HARMONIES = {
    "black": ("red", "grey"),
    "grey": ("pink", "black"),
    "beige": ("brown", "green"),
    "brown": ("beige", "orange"),
    "red": ("black", "blue"),
    "orange": ("teal", "brown"),
    "yellow": ("blue", "purple"),
    "green": ("beige", "yellow"),
    "teal": ("orange", "teal"),
    "blue": ("yellow", "red"),
    "purple": ("grey", "purple"),
    "pink": ("green", "pink"),
}
SUMMER = frozenset({"t-shirt", "tank", "shorts", "skirt"})
NOISE = 0.02  # The share of pairs that follow no rule.

PRAISE = ("love", "great", "lovely", "nice", "beautiful")
SENTENCES = (
    "{praise} {top_colour} top with the {bottom_colour} {bottom_cut}",
    "the {top_colour} {top_cut} goes well with the {bottom_colour} {bottom_cut}",
    "{top_colour} and {bottom_colour} look great together",
    "{praise} {bottom_colour} {bottom_cut} under that {top_colour} top",
    "the {top_colour} top makes the {bottom_colour} stand out",
    "{praise} {top_pattern} {top_cut} in {top_colour}!",
    "the {bottom_pattern} {bottom_cut} in {bottom_colour}, so good",
)
EMPTY_SENTENCES = ("{praise} outfit!", "thanks for your comments", "i want those shoes")
EMPTY_SHARE = 0.06

T = TypeVar("T")


def cached(cache_dir: Path) -> Path:
    """The standard demo wardrobe, drawn on first use."""
    return drawn.kept(cache_dir / f"demo-wardrobe-v{VERSION}", write)


def write(folder: Path, items: int = ITEMS, pairs: int = PAIRS, seed: int = 0) -> None:
    """Draws `items` garments, half of them tops, and up to `pairs` pairs with their comments."""
    rng = np.random.default_rng(seed)
    tops = _garments("top", list(drawing.TOPS), items // 2, rng)
    bottoms = _garments("bottom", list(drawing.BOTTOMS), items // 2, rng)
    worn = _pairs(tops, bottoms, pairs, rng)
    with new_folder(folder) as out:
        (out / "images").mkdir()
        rows = []
        for name, garment in tqdm((tops | bottoms).items(), "drawing", unit=" garments", delay=1):
            drawing.draw(garment, rng).save(out / "images" / f"{name}.jpg", quality=90)
            rows.append((name, name.split("-")[0], f"images/{name}.jpg", *vars(garment).values()))
        comments = ((t, b, _comment(tops[t], bottoms[b], rng)) for t, b in worn for _ in range(2))
        tables.write(out / "items.csv", COLUMNS, rows)
        tables.write(out / "pairs.csv", ("top", "bottom"), worn)
        tables.write(out / "comments.csv", ("top", "bottom", "comment"), comments)
        (out / SYNTHETIC_MARK).write_text("Drawn, paired and commented on by jaxnor's code.\n")


def _garments(kind: str, cuts: list[str], count: int, rng: Generator) -> dict[str, Garment]:
    return {
        f"{kind}-{number:04d}": Garment(
            str(rng.choice(cuts)),
            str(rng.choice(list(drawing.COLOURS))),
            str(rng.choice(drawing.PATTERNS, p=(0.55, 0.15, 0.15, 0.15))),
        )
        for number in range(count)
    }


def _pairs(
    tops: dict[str, Garment], bottoms: dict[str, Garment], count: int, rng: Generator
) -> list[tuple[str, str]]:
    top_ids = list(tops)
    bottom_ids = list(bottoms)
    chances = {}
    for top in set(tops.values()):
        liking = np.array([_affinity(top, bottom) for bottom in bottoms.values()]) + 1e-9
        chances[top] = np.cumsum((1 - NOISE) * liking / liking.sum() + NOISE / len(liking))[:-1]
    drawn_tops = [top_ids[n] for n in rng.integers(len(tops), size=count)]
    places = (np.searchsorted(chances[tops[name]], rng.random()) for name in drawn_tops)
    return sorted(set(zip(drawn_tops, (bottom_ids[n] for n in places), strict=True)))


def _affinity(top: Garment, bottom: Garment) -> float:
    """How likely a stylist is to pair them, up to a factor."""
    colours = bottom.colour in HARMONIES[top.colour]
    season = 1.0 if (top.cut in SUMMER) == (bottom.cut in SUMMER) else 0.15
    patterns = 1.0 if "plain" in (top.pattern, bottom.pattern) else 0.1
    return colours * season * patterns


def _comment(top: Garment, bottom: Garment, rng: Generator) -> str:
    """A templated remark on what is visible or, now and then, on nothing."""
    options = EMPTY_SENTENCES if rng.random() < EMPTY_SHARE else SENTENCES
    fields = {f"top_{name}": value for name, value in vars(top).items()}
    fields |= {f"bottom_{name}": value for name, value in vars(bottom).items()}
    return pick(options, rng).format(praise=pick(PRAISE, rng), **fields)


def pick(options: Sequence[T], rng: Generator) -> T:
    """One of them, as it is; `rng.choice` would make an array of them."""
    return options[int(rng.integers(len(options)))]
