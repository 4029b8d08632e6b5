"""A scorer that needs no outfits: vectors whose dot product says how well two items agree."""

import numpy as np
from jaxtyping import Float, Int

from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.pretrained import prompts
from jaxnor.pretrained.text import TextFeatures, unit

# Each part of a vector: the raw feature that it reads, its width, and its weight in the score.
PARTS = {
    "look": ("summary", 80, 0.5),
    "colour": ("colours", 24, 0.25),
    "style": ("summary", 24, 0.25),
}
FEW = 4  # A kind's mean is drawn towards that of all items, as if by this many more of them.


class Taste:
    """Projects what sets an item apart from the others of its kind.

    For each part, `arrays` has a `kernel` and, after it, the `means` of the kinds. The last row
    is the mean of all items, which serves any kind beyond the others.
    """

    def __init__(self, arrays: Arrays) -> None:
        self.arrays = arrays

    @classmethod
    def fit(
        cls, raw: Arrays, kinds: Int[np.ndarray, " item"], text: TextFeatures | None
    ) -> "Taste":
        """Fits the projections to a sample of a catalogue's items."""
        arrays = {}
        for part, (feature, width, _) in PARTS.items():
            x = unit(raw[feature])
            if part == "style":
                if text is None:
                    continue
                [styles] = text.ensembles((prompts.listed(prompts.STYLES), prompts.STYLE_TEMPLATES))
                basis = (styles - styles.mean(axis=0)).T
            else:
                basis = np.eye(x.shape[1], dtype=np.float32)
            means = _means(x, kinds)
            centred = (x - means[kinds]) @ basis
            kernel = basis @ np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :width]
            arrays |= {f"{part}.kernel": kernel, f"{part}.means": means @ kernel}
        return cls({name: np.ascontiguousarray(x, np.float32) for name, x in arrays.items()})

    def __call__(
        self, raw: Arrays, kinds: Int[np.ndarray, " item"]
    ) -> Float[np.ndarray, "item width"]:
        """A vector for each item. Two items' score is their dot product, from -1 to 1."""
        parts = []
        for part, (feature, _, weight) in PARTS.items():
            if (kernel := self.arrays.get(f"{part}.kernel")) is not None:
                means = self.arrays[f"{part}.means"]
                apart = unit(raw[feature]) @ kernel - means[np.minimum(kinds, len(means) - 1)]
                parts.append(unit(apart) * weight**0.5)
        return unit(np.concatenate(parts, axis=1))


def _means(
    x: Float[np.ndarray, "item width"], kinds: np.ndarray
) -> Float[np.ndarray, "kind width"]:
    members = (np.arange(kinds.max() + 2)[:, None] == kinds).astype(np.float32)
    return (members @ x + FEW * x.mean(axis=0)) / (members.sum(axis=1, keepdims=True) + FEW)
