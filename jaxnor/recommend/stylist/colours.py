"""Colours as a stylist sees them: families, neutrals, and hues that suit each other."""

import functools
import re
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxnor.model.colours import LEVELS
from jaxnor.pretrained.prompts import listed

# Each family's shades. The neutrals come first.
_SHADES = {
    "black": "",
    "white": "off-white, ivory, cream, ecru",
    "grey": "gray, charcoal, anthracite",
    "beige": "sand, stone, taupe, nude, oatmeal",
    "brown": "camel, tan, chocolate, cognac, mocha",
    "gold": "bronze, copper",
    "silver": "",
    "navy": "dark blue, denim blue, denim, indigo, navy blue",
    "khaki": "olive, olive green, khaki green",
    "blue": "turquoise, teal, cobalt",
    "green": "mint, sage, emerald, lime",
    "yellow": "mustard, ochre",
    "orange": "rust, coral, peach, terracotta",
    "red": "burgundy, wine, maroon",
    "pink": "fuchsia, rose, blush",
    "purple": "lilac, lavender, violet, plum",
}
FAMILIES = ("", *_SHADES)  # The first is an unknown colour.
FIRST_HUE = BLUE = FAMILIES.index("blue")
_FAMILY_OF = {x: family for family, shades in _SHADES.items() for x in (family, *listed(shades))}
_TINTS = ("light", "pale", "dark")


def _pairs(listing: str) -> np.ndarray:
    """By two families: whether they are one, or are listed together."""
    table = np.eye(len(FAMILIES), dtype=bool)
    for pair in listed(listing):
        both = [FAMILIES.index(name) for name in pair.split()]
        table[both, both[::-1]] = True
    return table


# Hues that do not suit each other, and families that a picture does not tell apart.
_FRIENDS = _pairs("blue yellow, blue pink, blue orange, blue red, green pink, pink purple")
_IS_HUE = np.arange(len(FAMILIES)) >= FIRST_HUE
JARS = np.outer(_IS_HUE, _IS_HUE) & ~_FRIENDS
NEAR = _pairs("navy blue, navy black, khaki green, white beige, gold yellow, silver grey")


class Colour(NamedTuple):
    """`name` is what a sentence may call it, and "" if nothing."""

    family: int = 0
    name: str = ""


@functools.lru_cache(4096)
def colour_named(label: str) -> Colour:
    """From a shop's label: "Greyish Beige" is beige. Two colours in one label give none."""
    text = " ".join(re.findall(r"[^\W\d_]+", label.lower())).replace("off white", "off-white")
    words = text.split()
    known = [word for word in words if word in _FAMILY_OF]
    if text in _FAMILY_OF:
        return Colour(FAMILIES.index(_FAMILY_OF[text]), text)
    if len(known) != 1:
        return Colour()
    is_tinted = words[0] in _TINTS and words[1:] == known
    return Colour(FAMILIES.index(_FAMILY_OF[known[0]]), text if is_tinted else known[0])


def chroma(histograms: Float[np.ndarray, "item bin"]) -> Float[np.ndarray, " item"]:
    """How far each garment's mean colour is from grey, from 0 to 1. See `colours.tally`."""
    cells = np.indices([LEVELS] * 3).reshape(3, -1).T / (LEVELS - 1)
    return np.ptp(np.square(histograms) @ cells, axis=1)
