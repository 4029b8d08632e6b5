"""A scorer that needs no outfits: vectors whose dot product says how well two items agree."""

import numpy as np
from jaxtyping import Float, Int

from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.pretrained import prompts
from jaxnor.pretrained.text import TextFeatures, unit

# The parts that are compared by cosine: each one's width, whitening and weight in the score.
COSINES = {"look": (72, 0.0, 0.4), "colour": (16, 0.25, 0.1), "shade": (16, 0.25, 0.2)}
# The weight of a product of two standard scores on each of `prompts.STYLES`.
STYLES = {
    "season": 0.07,
    "formal": 0.01,
    "evening": 0.04,
    "bohemian": 0.04,
    "lounge": 0.02,
    "set": 0.02,
}
# The most that each of `prompts.BASICS` adds to all of an item's scores.
BASICS = {"plain": 0.03, "white": 0.03, "separate": 0.02}
OFFSET = 0.5  # Its square is the score of two unrelated, ordinary items. Stored runs rely on it.
FEW = 4  # A kind's mean is drawn towards that of all items, as if by this many more of them.
_STORED = ("kernel", "means", "weights")

Kinds = Int[np.ndarray, " item"]
Rows = Float[np.ndarray, "item width"]


class Taste:
    """Projects what sets an item apart from the others of its kind.

    For each part, `arrays` has a `kernel`, the kinds' `means` after it, and the `weights`. The
    last mean is that of all items, which serves any further kind.
    """

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays

    @classmethod
    def fit(cls, raw: Arrays, kinds: Kinds, text: TextFeatures | None) -> "Taste":
        """Fits the projections to a sample of items. Without `text`, it has look and colour."""
        bases = {"look": np.eye(raw["summary"].shape[1]), "colour": np.eye(raw["colours"].shape[1])}
        weights = {part: [weight] for part, (*_, weight) in COSINES.items()}
        weights["style"] = [STYLES[name] for name in prompts.STYLES]
        weights["basic"] = [BASICS[name] for name in prompts.BASICS]
        arrays: Arrays = {}
        features = _features(raw)
        for part, basis in (bases | (_worded(text) if text else {})).items():
            x = features[part] @ basis.astype(np.float32)
            means = _means(x, kinds)
            apart = x - means[kinds]
            if part in COSINES:
                width, whitening, _ = COSINES[part]
                kernel = _components(apart, width, whitening)
            else:  # The floor is for a tiny sample, whose spread says nothing of later items'.
                kernel = np.diag(1 / np.maximum(apart.std(axis=0), 0.01))
            arrays[f"{part}.weights"] = np.array(weights[part])
            arrays |= {f"{part}.kernel": basis @ kernel, f"{part}.means": means @ kernel}
        return cls({name: np.ascontiguousarray(x, np.float32) for name, x in arrays.items()})

    def __call__(self, raw: Arrays, kinds: Kinds) -> Rows:
        """A vector for each item. Two items' score is their dot product, mostly from -1 to 1."""
        parts, features = [], _features(raw)
        for part in (*COSINES, "style", "basic"):
            if f"{part}.kernel" not in self.arrays:
                continue
            kernel, means, weights = (self.arrays[f"{part}.{x}"] for x in _STORED)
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
