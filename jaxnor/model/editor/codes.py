"""Outfits as codes, the swaps that spoil them, and the garments nearest a code."""

import dataclasses

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial.distance import cdist

from jaxnor.model.editor.blocks import GARMENTS

FARTHEST = (
    0.1  # A donor is among this share of a label's garments, the least like the one it replaces.
)
LEAST_SPREAD = (
    0.2  # A nearly constant number is scaled as if it had this share of the largest spread.
)


@dataclasses.dataclass(frozen=True)
class Outfits:
    """Each garment's texture code and then its shape code, or zeros where it is not worn."""

    codes: Float[np.ndarray, "outfit 4 code"]
    worn: Bool[np.ndarray, "outfit 4"]

    @classmethod
    def of(
        cls,
        texture: Float[np.ndarray, "outfit label texture"],
        shape: Float[np.ndarray, "outfit 5 shape"],
        worn: Bool[np.ndarray, "outfit 4"],
        scale: np.ndarray | float = 1.0,
    ) -> "Outfits":
        """From the two encoders' results."""
        joined = np.concatenate([texture[:, GARMENTS], shape[:, :4]], axis=-1)
        return cls((joined * worn[..., None] / scale).astype(np.float32), worn)

    def __getitem__(self, rows: np.ndarray) -> "Outfits":
        return Outfits(self.codes[rows], self.worn[rows])

    def spread(self, texture_size: int) -> Float[np.ndarray, " code"]:
        """Each number's standard deviation within a label, raised to `LEAST_SPREAD` in its code."""
        each = [self.codes[wearing, n] for n, wearing in enumerate(self.worn.T) if wearing.any()]
        deviations = np.concatenate([x - x.mean(axis=0) for x in each]).std(axis=0)
        parts = np.split(deviations, [texture_size])
        return np.concatenate([np.maximum(x, LEAST_SPREAD * x.max() + 1e-6) for x in parts])

    def typical(self) -> Float[np.ndarray, "4 code"]:
        """Each label's mean code, or zeros if it is never worn."""
        return self.codes.sum(axis=0) / np.maximum(self.worn.sum(axis=0), 1, dtype="f")[:, None]

    def swaps(self, each: int, seed: int) -> Int[np.ndarray, "swap 3"]:
        """Negatives: for every garment worn, `each` rows of its outfit, its label and a donor."""
        rng, rows = np.random.default_rng(seed), [np.zeros((0, 3), np.int32)]
        for garment, wearing in enumerate(map(np.flatnonzero, self.worn.T)):
            codes, far = self.codes[wearing, garment], max(1, round(FARTHEST * len(wearing)))
            for outfit, code in zip(wearing if len(wearing) > 1 else (), codes, strict=False):
                distances = np.where(wearing == outfit, -1, ((codes - code) ** 2).sum(axis=1))
                donors = rng.choice(wearing[np.argsort(-distances, kind="stable")[:far]], each)
                rows.append(np.array([(outfit, garment, donor) for donor in donors], np.int32))
        return np.concatenate(rows)

    def spoiled(self, swaps: Int[np.ndarray, "swap 3"]) -> "Outfits":
        """The outfits with the donors' garments."""
        outfit, garment, donor = swaps.T
        result = self[outfit]
        result.codes[np.arange(len(swaps)), garment] = self.codes[donor, garment]
        return result

    def nearest(self, garment: int, codes: Float[np.ndarray, "query code"], k: int) -> np.ndarray:
        """For each code, the outfits whose garment of this label is nearest, the nearest first."""
        wearing = np.flatnonzero(self.worn[:, garment])
        return wearing[np.argsort(cdist(codes, self.codes[wearing, garment]), kind="stable")[:, :k]]
