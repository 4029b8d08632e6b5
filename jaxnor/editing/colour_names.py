"""What a person would call a colour."""

import colorsys

import numpy as np
from jaxtyping import Float

from jaxnor.model import lab

GREY_BELOW = 7.0  # A chroma in Lab.
# By the hue in degrees at which it ends: the name when dark, when middling and when light.
_HUES = (
    (14, "burgundy", "red", "pink"),
    (40, "brown", "orange", "peach"),
    (68, "olive", "mustard", "yellow"),
    (165, "dark green", "green", "light green"),
    (195, "teal", "teal", "turquoise"),
    (255, "navy", "blue", "light blue"),
    (305, "purple", "purple", "lilac"),
    (340, "plum", "pink", "pink"),
    (361, "burgundy", "red", "pink"),
)
_GREYS = ((22, "black"), (42, "dark grey"), (68, "grey"), (86, "light grey"), (np.inf, "white"))
_LIGHTS = ((1, 1, 1), (1.2, 0.6, 0.6), (0.7, 0.6, 0.6), (1, 1.6, 1.6))  # Factors on Lab.


def named(colour: Float[np.ndarray, " 3"]) -> str:
    """Of a colour in Lab."""
    lightness = colour[0]
    chroma = np.hypot(*colour[1:])
    if chroma < GREY_BELOW or lightness < 6:
        return next(name for below, name in _GREYS if lightness < below)
    hue = 360 * colorsys.rgb_to_hsv(*lab.to_rgb(colour))[0]
    if 14 <= hue < 55 and chroma < 36:  # A muted orange has names of its own.
        dark = "brown" if colour[1] > 0.25 * colour[2] else "khaki"
        return dark if lightness < 58 else "beige" if lightness < 88 else "cream"
    names = next(names for below, *names in _HUES if hue < below)
    dark_below, light_from = (
        (55, 75)
        if 40 <= hue < 68
        else (28 if 195 < hue < 255 else 35, 64 if hue > 195 or hue < 14 else 74)
    )
    return names[int(lightness >= dark_below) + int(lightness >= light_from)]


def in_any_light(colour: Float[np.ndarray, " 3"]) -> list[str]:
    """Its name, and those that it would have if the photo's sun or shade has altered it."""
    return [named(np.clip(colour * np.array(x), -128, 100)) for x in _LIGHTS]
