"""The garment's mask in NumPy and SciPy. Runs of earlier releases were trained on these masks."""

import numpy as np
from jaxtyping import Bool, Float, UInt8
from scipy import ndimage, spatial, special

from tests.model import numpy_colours as colours

ROUNDS = 4
CELL = (9.0, 5.0, 5.0)  # Of the colour models, in CIELAB. Shading moves lightness most.

Picture = UInt8[np.ndarray, "side side 3"]
Mask = Bool[np.ndarray, "side side"]
Map = Float[np.ndarray, "side side"]


def histogram(pixels: UInt8[np.ndarray, "size size 3"]) -> Float[np.ndarray, " bin"]:
    """The garment's colours. For one alone on a plain backdrop, this is `colours.histogram`."""
    pixels = colours.sampled(pixels)
    return colours.tally(pixels[mask(pixels)])


def mask(pixels: Picture) -> Mask:
    """The pixels of the garment in the middle of a small picture. There is at least one."""
    figure, lab = colours.garment_mask(pixels), colours.lab(pixels)
    skin, side = _skin_coloured(lab), len(pixels)
    rows, columns = np.abs(np.indices((side, side)) / max(1, side - 1) * 2 - 1)
    if _is_studio(lab):
        contrast = _contrast(pixels)
        if not _is_person(contrast > 2 * colours.BACKDROP_DISTANCE, skin):
            return figure
        # White clothes differ little from the backdrop, and so do the blurred edges of limbs.
        inside = ndimage.binary_erosion(contrast > 3)
        prior = np.where(inside, 1.5 - 4 * rows**2 - 4.0 * skin, -np.inf)
    else:
        prior = 1.5 - 5 * (rows**3 + columns**3) - 3.0 * _like_border(lab)
        figure = np.maximum(rows, columns) <= max(0.4, rows.min())  # If nothing stands out.
        if skin[figure].mean() < 0.4:  # Otherwise the garment itself is tan or brown.
            prior -= 2.0 * skin
    found = _segment(lab, prior)
    return found if found.mean() > 0.02 else figure


def _skin_coloured(lab: Float[np.ndarray, "side side 3"]) -> Mask:
    """Skin of any tone has much the same hue, and a moderate chroma."""
    lightness, a, b = np.moveaxis(lab, -1, 0)
    hue, chroma = np.degrees(np.arctan2(b, a)), np.hypot(a, b)
    return (hue > 28) & (hue < 68) & (chroma > 11) & (chroma < 42) & (lightness > 15)


def _is_studio(lab: Float[np.ndarray, "side side 3"]) -> bool:
    """Whether most of the border is smooth, light and neutral, or else of exactly one colour."""
    edges = np.stack([lab[0], lab[-1], lab[:, 0], lab[:, -1]])
    usual = np.median(edges, axis=(0, 1))
    if usual[0] > 80 and np.hypot(*usual[1:]) < 10:
        return bool((np.linalg.norm(np.diff(edges, axis=1), axis=-1) < 1).mean() > 0.75)
    return bool((np.linalg.norm(edges - usual, axis=-1) < 1).mean() > 0.75)


def _contrast(pixels: Picture) -> Map:
    """How far each pixel is from the backdrop, which may darken from one row to the next."""
    backdrops = colours.backdrop(pixels), pixels[:, :1], pixels[:, -1:]
    return np.min([np.abs(pixels.astype(int) - x).max(axis=-1) for x in backdrops], axis=0)


def _like_border(lab: Float[np.ndarray, "side side 3"]) -> Mask:
    """The pixels of a colour that fills much of the border, or crosses the picture like a plank."""
    x = lab / CELL / (2, 1, 1)
    border = np.concatenate([x[0], x[-1], x[:, 0], x[:, -1]])[::4]
    common = (spatial.distance.cdist(x.reshape(-1, 3), border) < 1).mean(axis=-1) > 0.3
    ends = x[:1], x[-1:], x[:, :1], x[:, -1:]
    top, bottom, left, right = (np.linalg.norm(x - end, axis=-1) < 0.5 for end in ends)
    return common.reshape(x.shape[:2]) | top & bottom | left & right


def _is_person(figure: Mask, skin: Mask) -> bool:
    """Whether a figure is partly skin, and is cut by the frame or has a head."""
    if figure.mean() < 0.1 or not 0.03 < skin[figure].mean() < 0.85:
        return False
    if max(figure[0].mean(), figure[-1].mean()) > 0.1:
        return True
    filled = np.flatnonzero(figure.any(axis=1))
    head = filled[: len(filled) // 8 + 1]
    widths = figure.sum(axis=1)
    spans = len(figure) - figure.argmax(axis=1) - figure[:, ::-1].argmax(axis=1)
    return bool(
        len(filled) > 0.8 * len(figure)
        and spans[head].max() < 0.6 * widths.max()
        and widths[head].sum() > 0.9 * spans[head].sum()
        and skin[head][figure[head]].mean() > 0.25 + skin[figure].mean() / 2
    )


def _segment(lab: Float[np.ndarray, "side side 3"], prior: Map) -> Mask:
    """Alternates between the colours of the garment and of the rest, and the pixels of each.

    `prior` has the log odds that a pixel is the garment's; minus infinity keeps it out of both.
    """
    cells = ((lab - lab.min(axis=(0, 1))) / CELL).astype(int)
    shape = tuple(cells.max(axis=(0, 1)) + 1)
    cell = np.ravel_multi_index(tuple(np.moveaxis(cells, -1, 0)), shape)
    known = np.isfinite(prior)

    def log_density(weights: Map) -> Map:
        counts = np.bincount(cell[known], weights[known], np.prod(shape)).reshape(shape)
        smooth = ndimage.gaussian_filter(counts / (counts.sum() + 1e-6), 0.6, mode="constant")
        return np.log(smooth.ravel()[cell] + 1e-4)

    chance = special.expit(2 * prior)
    for _ in range(ROUNDS):
        odds = np.clip(log_density(chance) - log_density(1 - chance), -3, 3)
        neighbours = ndimage.gaussian_filter(2 * chance - 1, 1.5)
        chance = special.expit(prior + 1.5 * odds + neighbours)
    return chance > 0.5
