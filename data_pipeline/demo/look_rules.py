"""The taste of the wardrobe of whole outfits: three rules, each about one aspect of a garment."""

from collections.abc import Mapping, Sequence

from .drawing import Garment

# The colour rule: an outfit keeps to one palette.
PALETTES = {
    "seaside": ("navy", "white", "yellow"),
    "earth": ("brown", "camel", "olive"),
    "city": ("black", "grey", "red"),
    "pastel": ("pink", "lilac", "mint"),
}
# The pattern rule: at most one piece has any of these. The others are "plain".
PATTERNS = ("striped", "dotted", "checked")
# The cut rule: an outfit is for one occasion. These are each occasion's cuts, by kind.
OCCASIONS = {
    "summer": {
        "top": ("t-shirt", "tank top"),
        "bottom": ("shorts", "pleated skirt"),
        "dress": ("sundress",),
        "outerwear": ("cropped jacket",),
        "shoes": ("sandals", "sneakers"),
        "bag": ("tote bag",),
    },
    "office": {
        "top": ("shirt", "blouse"),
        "bottom": ("trousers", "pencil skirt"),
        "dress": ("sheath dress",),
        "outerwear": ("blazer", "trench coat"),
        "shoes": ("heels", "loafers"),
        "bag": ("handbag",),
    },
    "winter": {
        "top": ("sweater", "hoodie"),
        "bottom": ("jeans", "joggers"),
        "dress": ("knit dress",),
        "outerwear": ("puffer jacket",),
        "shoes": ("boots",),
        "bag": ("backpack",),
    },
}
NOISE = 0.02  # The share of outfits that follow no rule.

_PALETTE_OF = {colour: name for name, colours in PALETTES.items() for colour in colours}
_OCCASION_OF = {
    cut: name for name, kinds in OCCASIONS.items() for cuts in kinds.values() for cut in cuts
}


def garment_of(row: Mapping[str, str]) -> Garment:
    """The garment that a row of items.csv describes."""
    return Garment(row["type"], row["colour"], row["pattern"])


def broken_rules(garments: Sequence[Garment]) -> set[str]:
    """Which of "colour", "pattern" and "cut" an outfit breaks."""
    counts = {
        "colour": len({_PALETTE_OF[garment.colour] for garment in garments}),
        "pattern": sum(garment.pattern in PATTERNS for garment in garments),
        "cut": len({_OCCASION_OF[garment.cut] for garment in garments}),
    }
    return {rule for rule, count in counts.items() if count > 1}
