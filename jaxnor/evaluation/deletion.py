"""The deletion test: does covering what a map marks matter more than covering as much elsewhere?"""

from typing import Any

import numpy as np
import scipy.stats
from jaxtyping import Float, Int, UInt8

from jaxnor.model import colours

MARKED_SHARE = 0.2  # Of a map's regions.
LEVEL = 0.05  # A map passes with a p-value below this.


def matched(
    attention: Float[np.ndarray, " region"],
    areas: Int[np.ndarray, " region"],
    rng: np.random.Generator,
) -> Int[np.ndarray, "2 chosen"]:
    """The regions that are marked most above their twins, and those twins.

    Twins hold about as much garment: other regions would often be backdrop, which any map on the
    garment would beat. They are found without the map, so a random map favours neither.
    """
    shuffled = rng.permutation(len(areas))  # So chance breaks ties, and not position.
    by_area = shuffled[np.argsort(-areas[shuffled], stable=True)]
    twins = rng.permuted(rng.permutation(by_area[: len(areas) // 2 * 2].reshape(-1, 2)), axis=1)
    first = twins[:, 0]
    second = twins[:, 1]
    lead = attention[first] - attention[second]
    twins = np.where(lead[:, None] < 0, twins[:, ::-1], twins)
    count = max(1, round(MARKED_SHARE * len(areas)))
    return twins[np.argsort(-np.abs(lead), stable=True)[:count]].T


def covered(
    pictures: UInt8[np.ndarray, "picture size size 3"],
    maps: Float[np.ndarray, "picture side side"],
    rng: np.random.Generator,
) -> UInt8[np.ndarray, "2 picture size size 3"]:
    """The pictures without what their maps mark most, and then without as much elsewhere.

    The maps share one scale. Both versions have the same number of garment pixels painted in the
    backdrop's colour.
    """
    size = pictures.shape[1]
    cell = np.arange(size) * maps.shape[1] // size
    region_of = np.arange(maps.size).reshape(maps.shape)[:, cell][:, :, cell]
    on_garment = np.array([colours.off_backdrop(each) for each in pictures])
    region_of = np.where(on_garment, region_of, -1).ravel()
    areas = np.bincount(region_of[region_of >= 0], minlength=maps.size)
    places = [
        np.concatenate([np.flatnonzero(region_of == region) for region in regions])
        for regions in matched(maps.ravel(), areas, rng)
    ]
    paint = np.array([colours.backdrop(each) for each in pictures]).round().astype(np.uint8)
    versions = np.stack([pictures, pictures])
    for version, at in zip(versions, places, strict=True):
        equal = at[: min(map(len, places))]
        version.reshape(-1, 3)[equal] = paint[equal // size**2]
    return versions


def verdict(
    marked: Float[np.ndarray, " pair"], elsewhere: Float[np.ndarray, " pair"]
) -> dict[str, Any]:
    """Whether covering what is marked has the greater effect, by a one-sided Wilcoxon test.

    The test is on ranks, so a few pairs with huge effects cannot decide it. Ties count half.
    """
    test = scipy.stats.wilcoxon(
        marked - elsewhere, alternative="greater", zero_method="zsplit", method="approx"
    )
    return {
        "passes": bool(test.pvalue < LEVEL),
        "p_value": float(test.pvalue),
        "pairs": len(marked),
        "wins": int((marked > elsewhere).sum()),
        "losses": int((marked < elsewhere).sum()),
        "marked": float(marked.mean()),
        "elsewhere": float(elsewhere.mean()),
    }
