"""The demo wardrobe's taste: which garments go together, and what is said of them."""

import numpy as np

from .drawing import Garment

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


def affinity(top: Garment, bottom: Garment) -> float:
    """How likely a stylist is to pair them, up to a factor."""
    colours = bottom.colour in HARMONIES[top.colour]
    season = 1.0 if (top.cut in SUMMER) == (bottom.cut in SUMMER) else 0.15
    patterns = 1.0 if "plain" in (top.pattern, bottom.pattern) else 0.1
    return colours * season * patterns


def comment(top: Garment, bottom: Garment, rng: np.random.Generator) -> str:
    """A templated remark on what is visible or, now and then, on nothing."""
    options = EMPTY_SENTENCES if rng.random() < EMPTY_SHARE else SENTENCES
    fields = {f"top_{name}": value for name, value in vars(top).items()}
    fields |= {f"bottom_{name}": value for name, value in vars(bottom).items()}
    return options[rng.integers(len(options))].format(
        praise=PRAISE[rng.integers(len(PRAISE))], **fields
    )
