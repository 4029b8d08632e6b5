"""A scorer that needs no outfits: vectors whose dot product says how well two items agree."""

import numpy as np
from jaxtyping import Float, Int

from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.pretrained import prompts
from jaxnor.pretrained.text import TextFeatures, unit

# The parts that are compared by cosine: each one's width and whitening.
COSINES = {"look": (72, 0.0), "colour": (16, 0.25), "shade": (16, 0.25)}
# In the score. The scales are those of `prompts.STYLES` and `prompts.BASICS`, in order.
WEIGHTS = {
    "look": [0.4],
    "colour": [0.1],
    "shade": [0.2],
    "style": [0.07, 0.01, 0.04, 0.04, 0.02, 0.02],  # Of a product of two standard scores.
    "basic": [0.03, 0.03, 0.02],  # The most that each scale adds to all of an item's scores.
}
OFFSET = 0.5  # Its square is the score of two unrelated, ordinary items. Stored runs rely on it.
FEW = 4  # A kind's mean is drawn towards that of all items, as if by this many more of them.
_STORED = ("kernel", "means", "weights")

Kinds = Int[np.ndarray, " item"]
Rows = Float[np.ndarray, "item width"]


def fit(raw: Arrays, kinds: Kinds, text: TextFeatures | None) -> Arrays:
    """Projections of what sets an item apart from the others of its kind, from a sample of items.

    Each part has a `kernel`, the kinds' `means` after it, and its `weights`. The last mean is that
    of all items, which serves any further kind. Without `text`, the parts are look and colour.
    """
    bases = {"look": np.eye(raw["summary"].shape[1]), "colour": np.eye(raw["colours"].shape[1])}
    features = _features(raw)
    arrays: Arrays = {}
    for part, basis in (bases | (_worded(text) if text else {})).items():
        x = features[part] @ basis.astype(np.float32)
        means = _means(x, kinds)
        apart = x - means[kinds]
        if part in COSINES:
            kernel = _components(apart, *COSINES[part])
        else:  # The floor is for a tiny sample, whose spread says nothing of later items'.
            kernel = np.diag(1 / np.maximum(apart.std(axis=0), 0.01))
        for name, x in zip(_STORED, (basis @ kernel, means @ kernel, WEIGHTS[part]), strict=True):
            arrays[f"taste.{part}.{name}"] = np.ascontiguousarray(x, np.float32)
    return arrays


def vectors(fitted: Arrays, raw: Arrays, kinds: Kinds) -> Rows:
    """One for each item. Two items' score is their dot product, mostly from -1 to 1."""
    features = _features(raw)
    parts = []
    for part in (x for x in WEIGHTS if f"taste.{x}.kernel" in fitted):
        kernel, means, weights = (fitted[f"taste.{part}.{name}"] for name in _STORED)
        x = features[part] @ kernel - means[np.minimum(kinds, len(means) - 1)]
        if part == "basic":  # (c + a/c)(c + b/c) is nearly c² + a + b: a bonus for each item.
            parts.append(OFFSET + np.tanh(x) @ weights[:, None] / OFFSET)
        else:
            parts.append((unit(x) if part in COSINES else x) * weights**0.5)
    return np.concatenate(parts, axis=1)


def _features(raw: Arrays) -> Arrays:
    """What each part reads."""
    worded = dict.fromkeys(("look", "shade", "style", "basic"), unit(raw["summary"]))
    return worded | {"colour": unit(raw["colours"])}


def _worded(text: TextFeatures) -> Arrays:
    """Directions among the summaries, as columns: each shade's, and each scale's."""
    names = [shade for shades in prompts.COLOURS.values() for shade in shades]
    ends = [end for scale in (*prompts.STYLES.values(), *prompts.BASICS.values()) for end in scale]
    shades, *words = text.ensembles(
        (names, prompts.COLOUR_TEMPLATES),
        *((prompts.listed(end), prompts.STYLE_TEMPLATES) for end in ends),
    )
    centres = np.stack([x.mean(axis=0) for x in words], axis=1)
    scales = unit((centres[:, ::2] - centres[:, 1::2]).T).T
    shades -= shades.mean(axis=0)
    style, basic = np.split(scales, [len(prompts.STYLES)], axis=1)
    return {"shade": shades.T, "style": style, "basic": basic}


def _means(x: Rows, kinds: Kinds) -> Float[np.ndarray, "kind width"]:
    members = (np.arange(kinds.max() + 2)[:, None] == kinds).astype(np.float32)
    return (members @ x + FEW * x.mean(axis=0)) / (members.sum(axis=1, keepdims=True) + FEW)


def _components(x: Rows, count: int, whitening: float) -> Float[np.ndarray, "width component"]:
    """The principal axes, each divided by a power of its variance."""
    variances, axes = np.linalg.eigh(x.T @ x)
    relative = variances[::-1][:count] / max(variances[-1], 1e-12)
    return axes[:, ::-1][:, :count] / np.maximum(relative, 1e-3) ** whitening
