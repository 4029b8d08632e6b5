"""Outfits as codes, the swaps that spoil them, and the garments nearest a code."""

import dataclasses

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.spatial.distance import cdist

from jaxnor.model.editor.blocks import GARMENTS

FARTHEST = 0.1  # A donor is among this share of a label's garments, the farthest from the old one.
LEAST_SPREAD = 0.2  # A nearly constant number is scaled as if it had this share of the largest.

Number = int | np.integer


@dataclasses.dataclass(frozen=True)
class OutfitCodes:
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
    ) -> "OutfitCodes":
        """From the two encoders' results."""
        joined = np.concatenate([texture[:, GARMENTS], shape[:, :4]], axis=-1)
        return cls((joined * worn[..., None] / scale).astype(np.float32), worn)

    def __getitem__(self, rows: np.ndarray) -> "OutfitCodes":
        return OutfitCodes(self.codes[rows], self.worn[rows])

    def garments(self, garment: Number) -> Float[np.ndarray, "wearer code"]:
        """The codes of all that are worn of one label."""
        return self.codes[self.worn[:, garment], garment]

    def spread(self, texture_size: int) -> Float[np.ndarray, " code"]:
        """Each number's standard deviation within a label, raised to `LEAST_SPREAD` in its code."""
        each = map(self.garments, np.flatnonzero(self.worn.any(axis=0)))
        deviations = np.concatenate([x - x.mean(axis=0) for x in each]).std(axis=0)
        parts = np.split(deviations, [texture_size])
        return np.concatenate([np.maximum(x, LEAST_SPREAD * x.max() + 1e-6) for x in parts])

    def typical(self) -> Float[np.ndarray, "4 code"]:
        """Each label's mean code, or zeros if it is never worn."""
        return self.codes.sum(axis=0) / np.maximum(self.worn.sum(axis=0), 1, dtype="f")[:, None]

    def swaps(self, each: int, seed: int) -> Int[np.ndarray, "swap 3"]:
        """Negatives: for every garment worn, `each` rows of its outfit, its label and a donor."""
        rng = np.random.default_rng(seed)
        rows = []
        for garment in np.flatnonzero(self.worn.sum(axis=0) > 1):
            wearing = np.flatnonzero(self.worn[:, garment])
            codes = self.codes[wearing, garment]
            far = max(1, round(FARTHEST * len(wearing)))
            for outfit, code in zip(wearing, codes, strict=True):
                distances = np.where(wearing == outfit, -1, ((codes - code) ** 2).sum(axis=1))
                order = np.argsort(-distances, kind="stable")
                farthest = wearing[order]
                farthest = farthest[:far]
                donors = rng.choice(farthest, each)
                rows += [(outfit, garment, donor) for donor in donors]
        return np.array(rows, np.int32).reshape(-1, 3)

    def spoiled(self, swaps: Int[np.ndarray, "swap 3"]) -> "OutfitCodes":
        """The outfits with the donors' garments."""
        outfit, garment, donor = swaps.T
        result = self[outfit]
        result.codes[np.arange(len(swaps)), garment] = self.codes[donor, garment]
        return result

    def nearest(self, garment: Number, codes: np.ndarray, k: int) -> np.ndarray:
        """For each row of `codes`, the `k` outfits whose garment is nearest, the nearest first."""
        wearing = np.flatnonzero(self.worn[:, garment])
        return wearing[np.argsort(cdist(codes, self.codes[wearing, garment]), kind="stable")[:, :k]]
