"""How a garment that was cut out of a street photo would look in a studio's picture.

Cut-outs resemble each other, with their jagged edges and daylight, and a model takes that for a
match. So only what words about clothes can say of one is kept, and the rest is a usual item's.
"""

import numpy as np
from jaxtyping import Float

from jaxnor.pretrained import prompts
from jaxnor.pretrained.text import TextFeatures, unit

AXES = 60
_CONDITIONS = """
a street photo, a person wearing it, a woman walking, a cut-out with jagged edges, a cropped photo,
a blurry photo, a torn scrap, a fragment, crumpled, in sunlight, in shadow, a product photo,
a studio packshot, laid flat, on a white background, a collage, an illustration, a 3d render
"""

Summaries = Float[np.ndarray, "item width"]


def clothing_axes(text: TextFeatures) -> Float[np.ndarray, "axis width"]:
    """The main directions among types, shades and patterns, less those of how a photo was taken."""
    types = [x for kind in prompts.TYPES.values() for name in kind.items() for x in name]
    *clothes, conditions = (
        x - x.mean(axis=0)
        for x in text.ensembles(
            (prompts.listed(",".join(types)), prompts.TYPE_TEMPLATES),
            ([x for shades in prompts.COLOURS.values() for x in shades], prompts.COLOUR_TEMPLATES),
            (list(prompts.PATTERNS), prompts.PATTERN_TEMPLATES),
            (prompts.listed(_CONDITIONS), ["clothes, {}"]),
        )
    )
    words = np.concatenate(clothes)
    unwanted = _axes(conditions, len(conditions) - 1)
    return _axes(words - words @ unwanted.T @ unwanted, AXES)


def _axes(rows: np.ndarray, most: int) -> np.ndarray:
    """A narrow backbone keeps half its directions for other things."""
    return np.linalg.svd(rows, full_matrices=False)[2][: min(most, rows.shape[1] // 2)]


def as_in_studio(summaries: Summaries, usual: Summaries, axes: np.ndarray) -> Summaries:
    """`usual` are the summaries of some of a shop's items of the same kind."""
    centre = unit(usual).mean(axis=0)
    moved = centre + (unit(summaries) - centre) @ axes.T @ axes
    return (moved * np.linalg.norm(usual, axis=1).mean()).astype(np.float32)
