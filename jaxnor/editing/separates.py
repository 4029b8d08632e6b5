"""Telling a top and a skirt from a dress by their colours, which the parser can miss."""

import numpy as np

from jaxnor.data_pipeline.photos.labels import DRESS, SKIRT, TOP, Labels
from jaxnor.editing.maps import Pixels
from jaxnor.model import lab

WAISTS = np.linspace(0.2, 0.55, 15)  # Shares of a dress's height, at which one is sought.
APART = 22.0  # In Lab, with lightness at half its weight: shade moves that most.
EVEN = 3.0  # The two colours must be this many times as far apart as each part's own are.


def parted(labels: Labels, photo: Pixels) -> Labels:
    """A dress of one colour above the waist and another below becomes a top and a skirt."""
    rows, columns = np.nonzero(labels == DRESS)
    if not len(rows) or np.ptp(rows) < len(WAISTS):
        return labels
    colours = lab.from_rgb(photo[rows, columns]) * np.float32([0.5, 1, 1])

    def halves(waist: float) -> tuple[float, float]:
        """The mean distance of pixels from their half's colour, and that between the two."""
        parts = colours[rows < waist], colours[rows >= waist]
        centres = [np.median(part, axis=0) for part in parts]
        gaps = np.concatenate([part - x for part, x in zip(parts, centres, strict=True)])
        return np.linalg.norm(gaps, axis=1).mean(), float(np.linalg.norm(centres[0] - centres[1]))

    (spread, apart), waist = min((halves(x), x) for x in rows[0] + WAISTS * np.ptp(rows))
    if apart < max(APART, EVEN * spread):
        return labels
    labels = labels.copy()
    labels[rows, columns] = np.where(rows < waist, TOP, SKIRT)
    return labels
