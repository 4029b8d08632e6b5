"""Writing the demo wardrobe of whole outfits as an ordinary catalogue."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from ..errors import InputError
from ..files import tables
from ..files.folders import new_folder
from . import drawn, painting
from .drawing import Garment
from .look_rules import NOISE, OCCASIONS, PALETTES, PATTERNS, broken_rules
from .wardrobe import COLUMNS, SYNTHETIC_MARK, pick

VERSION = 1  # Raise it when the drawings or the rules change.
ITEMS = 900
OUTFITS = 5000
PATTERNED = 0.45  # The chance that a piece has a pattern. Shoes never do.

_USUAL_PRICES = {"outerwear": 90, "top": 25, "dress": 55, "bottom": 40, "shoes": 60, "bag": 45}
# Kinds are dealt to a style in this order, over and over. The first six are all different.
_DEAL = "top bottom shoes bag dress outerwear top bottom shoes top bag bottom shoes dress outerwear"
_SMALLEST_STYLE = 12
_ATTEMPTS = 20  # For each outfit asked for.


class _Item(NamedTuple):
    id: str
    kind: str
    style: tuple[str, str]  # A palette and an occasion.
    garment: Garment


def cached(cache_dir: Path) -> Path:
    """The standard wardrobe of whole outfits, drawn on first use."""
    return drawn.kept(cache_dir / f"demo-looks-v{VERSION}", write)


def write(folder: Path, items: int = ITEMS, outfits: int = OUTFITS, seed: int = 0) -> None:
    """Draws `items` pieces and up to `outfits` different outfits.

    Every piece is in an outfit, given at least as many outfits as pieces.
    """
    if items < _SMALLEST_STYLE:
        raise InputError(f"a wardrobe of whole outfits needs at least {_SMALLEST_STYLE} items")
    rng = np.random.default_rng(seed)
    every = _items(items, rng)
    worn = _outfits(every, outfits, rng)
    with new_folder(folder) as out:
        (out / "images").mkdir()
        for item in tqdm(every, "drawing", unit=" garments", delay=1):
            painting.draw(item.garment, rng).save(out / "images" / f"{item.id}.jpg", quality=92)
        rows = (_row(item, rng) for item in sorted(every))
        members = ((f"look-{n:04d}", item.id) for n, outfit in enumerate(worn) for item in outfit)
        tables.write(out / "items.csv", (*COLUMNS, "title", "price"), rows)
        tables.write(out / "outfits.csv", ("outfit", "item"), members)
        (out / SYNTHETIC_MARK).write_text("Drawn and put together by jaxnor's code.\n")


def _row(item: _Item, rng: np.random.Generator) -> tuple[str, ...]:
    cut, colour, pattern = vars(item.garment).values()
    title = f"{colour} {cut}" if pattern == "plain" else f"{colour} {pattern} {cut}"
    price = f"{round(_USUAL_PRICES[item.kind] * rng.lognormal(0, 0.3))}.99"
    picture = f"images/{item.id}.jpg"
    return item.id, item.kind, picture, cut, colour, pattern, title.capitalize(), price


def _items(count: int, rng: np.random.Generator) -> list[_Item]:
    """A small wardrobe has fewer styles, so that each has a plain piece of every kind."""
    deal = _DEAL.split()
    styles = min(len(PALETTES) * len(OCCASIONS), count // _SMALLEST_STYLE)
    numbers = dict.fromkeys(deal, 0)
    items = []
    for place in rng.permutation(count):  # So an id says nothing of the style.
        turn, style = divmod(place, styles)
        # Four and three have no common factor, so twelve styles are every combination.
        palette, occasion = (list(names)[style % len(names)] for names in (PALETTES, OCCASIONS))
        kind = deal[turn % len(deal)]
        patterned = turn >= len(numbers) and kind != "shoes" and rng.random() < PATTERNED
        garment = Garment(
            pick(OCCASIONS[occasion][kind], rng),
            pick(PALETTES[palette], rng),
            pick(PATTERNS, rng) if patterned else "plain",
        )
        items.append(_Item(f"{kind}-{numbers[kind]:04d}", kind, (palette, occasion), garment))
        numbers[kind] += 1
    return items


def _kinds(first: str, rng: np.random.Generator) -> list[str]:
    """A combination that has the kind `first`, from head to foot."""
    dress = first == "dress" or (first not in ("top", "bottom") and rng.random() < 0.25)
    chances = {"outerwear": 0.25, "top": not dress, "dress": dress, "bottom": not dress}
    chances |= {"shoes": 1, "bag": 0.65}
    return [kind for kind, chance in chances.items() if kind == first or rng.random() < chance]


def _outfits(items: list[_Item], count: int, rng: np.random.Generator) -> list[tuple[_Item, ...]]:
    """Builds an outfit round each item in turn."""
    by_style: dict[tuple[tuple[str, str] | None, str], list[_Item]] = {}
    for item in items:
        for style in (item.style, None):
            by_style.setdefault((style, item.kind), []).append(item)

    def around(first: _Item) -> tuple[_Item, ...]:
        kinds = _kinds(first.kind, rng)
        style = None if rng.random() < NOISE else first.style
        while True:
            outfit = [first if k == first.kind else pick(by_style[style, k], rng) for k in kinds]
            if style is None or not broken_rules([item.garment for item in outfit]):
                return tuple(outfit)

    outfits: dict[tuple[_Item, ...], None] = {}
    for attempt in range(_ATTEMPTS * count):
        outfits[around(items[attempt % len(items)])] = None
        if len(outfits) == count:
            break
    return list(outfits)
