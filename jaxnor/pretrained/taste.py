"""A scorer that needs no outfits: vectors whose dot product says how well two items agree."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy
from jaxtyping import Float, Int

from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.pretrained import prompts
from jaxnor.pretrained.text import TextFeatures, unit

# Directions in which the items of Polyvore's outfits agree, under the digest of the backbone that
# they are for. scripts/fit_polyvore.py makes it, and credits the data.
POLYVORE = Path(__file__).with_name("polyvore.safetensors")
# The parts that are reduced to principal axes: each one's width and whitening.
REDUCED = {"look": (48, 0.25), "colour": (24, 0.5), "shade": (16, 0.25)}
# In the score, as chosen on MANGO's validation split.
WEIGHTS = {
    "look": [0.3],
    "colour": [0.23],
    "shade": [0.26],
    "style": [0.08, 0.01, 0.04, 0.01],  # For each of `prompts.STYLES`.
    "basic": [0.005],  # The most that `prompts.BASICS` adds to all of an item's scores.
    "polyvore": [0.2],
}
KIND_WEIGHTS = {"jewellery": 0.45}  # It says less of an outfit than the other kinds do.
OFFSET = 0.5  # Its square is the score of two unrelated, ordinary items.
FEW = 4  # A kind's mean is drawn towards that of all items, as if by this many more of them.
_STORED = ("kernel", "means", "scales", "power", "weights")

Kinds = Int[np.ndarray, " item"]
Rows = Float[np.ndarray, "item width"]


def fit(raw: Arrays, kinds: Kinds, names: Sequence[str], text: TextFeatures | None) -> Arrays:
    """Projections of what sets an item apart from the others of its kind, from a sample of items.

    Each part has a `kernel`, and the kinds' `means` after it. A row is then divided by a `power` of
    its length, and multiplied by its kind's `scales`. The last kind stands for any further one.
    Without `text`, the parts are look and colour.
    """
    bases: Arrays = {
        "look": np.eye(raw["summary"].shape[1]),
        "colour": np.eye(raw["colours"].shape[1]),
    }
    features = _features(raw)
    kind_weights = np.array([[KIND_WEIGHTS.get(name, 1.0)] for name in (*names, "")])
    arrays: Arrays = {}
    for part, basis in (bases | (_worded(text) if text else {})).items():
        x = features[part] @ basis.astype(np.float32)
        means = kind_means(x, kinds, len(names))
        apart = x - means[kinds]
        kernel = principal_axes(apart, *REDUCED[part]) if part in REDUCED else np.eye(x.shape[1])
        squares = np.square(apart @ kernel)
        if len(WEIGHTS[part]) == 1:
            squares = squares.sum(axis=1, keepdims=True)
        # The floor is for a tiny sample, whose spread says nothing of later items'.
        scales = kind_weights / np.maximum(kind_means(squares, kinds, len(names)) ** 0.5, 0.01)
        stored = basis @ kernel, means @ kernel, scales, [0], WEIGHTS[part]
        for name, array in zip(_STORED, stored, strict=True):
            arrays[f"taste.{part}.{name}"] = np.ascontiguousarray(array, np.float32)
    return arrays


def vectors(fitted: Arrays, raw: Arrays, kinds: Kinds) -> Rows:
    """One for each item. Two items' score is their dot product, mostly from -1 to 1."""
    features = _features(raw)
    parts = []
    for part in (x for x in WEIGHTS if f"taste.{x}.kernel" in fitted):
        kernel, means, scales, power, weights = (fitted[f"taste.{part}.{x}"] for x in _STORED)
        rows = np.minimum(kinds, len(means) - 1)
        x = features[part] @ kernel - means[rows]
        x *= scales[rows] / np.linalg.norm(x, axis=1, keepdims=True).clip(1e-6) ** power
        if part == "basic":  # (c + a/c)(c + b/c) is nearly c² + a + b: a bonus for each item.
            parts.append(OFFSET + np.tanh(x) @ weights[:, None] / OFFSET)
        else:
            parts.append(x * weights**0.5)
    return np.concatenate(parts, axis=1)


def _features(raw: Arrays) -> Arrays:
    """What each part reads."""
    return dict.fromkeys(WEIGHTS, unit(raw["summary"])) | {"colour": unit(raw["colours"])}


def _worded(text: TextFeatures) -> Arrays:
    """Directions among the summaries, as columns: each shade's, each scale's, and Polyvore's."""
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
    found = {"shade": shades.T, "style": style, "basic": basic}
    learned = safetensors.numpy.load_file(POLYVORE)
    return found | ({"polyvore": learned[text.digest]} if text.digest in learned else {})


def kind_means(x: Rows, kinds: Kinds, count: int) -> Float[np.ndarray, "kind width"]:
    """The mean row of each of `count` kinds, and last that of all."""
    members = (np.arange(count + 1)[:, None] == kinds).astype(np.float32)
    return (members @ x + FEW * x.mean(axis=0)) / (members.sum(axis=1, keepdims=True) + FEW)


def principal_axes(x: Rows, count: int, whitening: float) -> Float[np.ndarray, "width component"]:
    """The principal axes, each divided by a power of its variance."""
    variances, axes = np.linalg.eigh(x.T @ x)
    relative = variances[::-1][:count] / max(variances[-1], 1e-12)
    return axes[:, ::-1][:, :count] / np.maximum(relative, 1e-3) ** whitening
