"""Moving a hem to an item's length, within the garment's old and new regions."""

from typing import NamedTuple

import numpy as np
import scipy.ndimage

from jaxnor.data_pipeline.photos.labels import (
    BACKGROUND,
    DRESS,
    OUTERWEAR,
    PANTS,
    SHOES,
    SKIN,
    SKIRT,
    Labels,
)
from jaxnor.editing import maps
from jaxnor.editing.maps import Colours, Map, Mask

# These are shares of the person's height.
SAME = 0.05  # An item's length is known no better, so a hem this near stays.
FIXED_SAME = 0.08  # The same, for coats and pants, whose hems never move.
SHORTER = 0.05  # The most that a hem rises: the legs behind it have to be made up.
LONGER = 0.25
ANKLE = 0.93
FLARE = (0.02, 0.12)  # The least and the most slope of a lengthened skirt's sides.


class Reach(NamedTuple):
    """Where a garment ends, and the highest and the lowest hem that can be drawn."""

    hem: float
    highest: float
    lowest: float
    slack: float = SAME

    def shows(self, hems: np.ndarray) -> np.ndarray:
        """Which items' lengths the picture would be true to. An unknown one is NaN, and passes."""
        return ~((hems < self.highest - self.slack) | (hems > self.lowest + self.slack))

    def move(self, hem: float) -> float:
        """How far down the hem goes for an item."""
        if np.isnan(hem) or abs(hem - self.hem) <= self.slack:
            return 0.0
        return float(np.clip(hem, self.highest, self.lowest) - self.hem)


def reach(labels: Labels, label: int) -> Reach:
    """Only a skirt's or a dress's hem moves, and not over pants or from under a long coat."""
    person = np.flatnonzero(labels.any(axis=1))

    def level(of: int, percentile: float, otherwise: float) -> float:
        rows = np.nonzero(labels == of)[0]
        share = (np.percentile(rows, percentile) - person[0]) if len(rows) else np.nan
        return float(np.nan_to_num(share / (np.ptp(person) + 1), nan=otherwise))

    hem = level(label, 99, 0)
    shoes = level(SHOES, 3, 0)
    if label == PANTS and 0 < shoes < hem + 0.02:  # They go on into boots.
        hem = ANKLE
    if label not in (SKIRT, DRESS):
        return Reach(hem, hem, hem, FIXED_SAME)
    others = max(level(x, 99, 0) for x in (OUTERWEAR, SKIRT, PANTS, DRESS) if x != label)
    if others > hem - 0.06 or not shoes:  # Without feet, no height is known.
        return Reach(hem, hem, hem)
    highest = hem - SHORTER * (shoes > hem + 2 * SHORTER)
    return Reach(hem, highest, max(hem, min(hem + LONGER, ANKLE)))


def lengthened(labels: Labels, label: int, light: Map, rows: int, scale: float) -> tuple[Map, Map]:
    """The share of each pixel that a hem so many rows lower adds, and the light on the garment."""
    inside = labels == label
    first, last = np.percentile(np.nonzero(inside)[0], (0, 99)).astype(int)
    down, across = np.mgrid[: len(labels), : labels.shape[1]]
    limbs, _ = scipy.ndimage.label(np.isin(labels, (SKIN, SHOES)))
    legs = (limbs > 0) & np.isin(limbs, limbs[last + round(12 * scale) :])  # A hand ends higher.
    is_free = np.isin(labels, (BACKGROUND, label)) | legs

    # The sides go on from the widest row near the hem, and are pushed out to clear the legs.
    left, right = _sides(inside)
    near = last - (last - first) // 4
    start = near + int((right - left)[near : last + 1].argmax())
    end = min(last + rows, len(labels) - 1)
    below = np.arange(len(labels)) - start
    edges = []
    for side, legs_side, out in zip((left, right), _sides(legs), (-1, 1), strict=True):
        slope = np.clip(
            out * (side[start] - side[first + (start - first) // 2]) / (start - first + 1), *FLARE
        )
        clears = (out * (legs_side - side[start]) + 5 * scale) / np.maximum(below, 40 * scale)
        slope = max(
            slope, clears[start : end + 1][legs[start : end + 1].any(axis=1)].max(initial=0)
        )
        edges.append(np.where(below > 0, side[start] + out * slope * below, side)[:, None])
    share = (across - edges[0]) / np.maximum(edges[1] - edges[0], 1)
    hemline = end - 8 * scale * (2 * share - 1) ** 2 + 1.5 * scale * np.sin(19 * share)
    from_left = across - edges[0]
    from_right = edges[1] - across
    from_hem = hemline - down
    from_side = np.minimum(from_left, from_right)
    depth = np.minimum(from_side, from_hem)
    added = maps.ramp(depth, -1, 1) * is_free * (down >= start)

    # The folds above the old hem are drawn out to the new one.
    top = first + (start - first) // 2
    source = np.interp(np.arange(len(labels)), (0, top, end), (0, top, max(top, start - 6 * scale)))
    from_left, from_right = (
        np.interp(source, np.arange(len(x)), x)[:, None] for x in (left, right)
    )
    columns = np.where(down > top, from_left + share.clip(0, 1) * (from_right - from_left), across)
    columns = across + maps.ramp(down, top, start + 1) * (maps.blurred(columns, 3) - across)
    return added, maps.sampled(light, np.dstack([source[:, None] - down, columns - across]))


def _sides(inside: Mask) -> tuple[np.ndarray, np.ndarray]:
    """Each row's first and last column. An empty row has those of its neighbours."""
    filled = np.flatnonzero(inside.any(axis=1))
    if not len(filled):
        return np.zeros(len(inside)), np.zeros(len(inside))
    rows = np.arange(len(inside))
    left = inside[filled].argmax(axis=1)
    right = inside.shape[1] - 1 - inside[filled, ::-1].argmax(axis=1)
    return np.interp(rows, filled, left), np.interp(rows, filled, right)


def shortened(alpha: Map, colours: Colours, rows: int, scale: float) -> tuple[Map, Colours]:
    """The share of the garment that stays, and behind it what lies below, drawn upwards."""
    covered = alpha > 0
    down, _ = np.mgrid[: len(alpha), : alpha.shape[1]]
    lowest = np.where(covered, down, 0).max(axis=0)
    last = np.percentile(down[covered], 99)
    at_hem = np.flatnonzero(lowest > last - rows / 2)
    hemline = maps.blurred(
        np.interp(np.arange(len(lowest)), at_hem, lowest[at_hem])[None], 12 * scale
    )
    stays = maps.ramp(hemline - rows - down, -1, 1)
    below = lowest + 4 * scale
    source = below + 0.3 * (below - down)
    behind = maps.sampled(colours, np.dstack([source - down, 0 * down]))
    return stays, maps.averaged(behind, covered, 1.0)
