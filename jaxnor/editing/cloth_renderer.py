"""The renderer that shows a shop's item: its cloth under the photo's own light, at its length."""

import numpy as np
import scipy.ndimage

from jaxnor.data_pipeline.photos.labels import BACKGROUND, LAYERED, PANTS, SKIRT, Labels
from jaxnor.editing import hems, maps, swatches
from jaxnor.editing.maps import Colours, Map, Mask, Pixels
from jaxnor.editing.rendering import Rendering
from jaxnor.model import lab

AROUND = 40  # Pixels round the person that an edit may need.
UNSURE = 5  # Pixels on either side of a mask's outline, where colour decides.
DARKEST = 26.0  # Added to Lab's lightness. At 16, it would scale exactly as the light does.
BANDS = (1.2, 3.0, 8.0, 24.0)  # The blurs that part lightness into bands.
ODD = 0.55  # In the logarithm of lightness. Light alone seldom moves cloth so far from its median.
BRIGHT = 75.0  # A studio's lightness counts half past this, which leaves white room for folds.
DIM = 14.0  # The same, below this.
DRAPE = 0.045  # The strength of made-up folds.
FOLDS = (0.17, 0.055)  # A band with more contrast is a print: on plain cloth, and on patterned.


class Garment:
    """One garment of one photo, ready for any number of edits. `labels` are the parser's.

    If it `is_busy` by its tags, a faint pattern counts as one.
    """

    def __init__(self, photo: Pixels, labels: Labels, label: int, is_busy: bool = False) -> None:
        self._photo = photo
        self._labels = labels
        self._label = label
        self._scale = scale = maps.scale_of(labels)
        near = scipy.ndimage.maximum_filter(labels != BACKGROUND, 2 * round(AROUND * scale) + 1)
        [self._box] = scipy.ndimage.find_objects(near.astype(np.uint8))
        inside = labels[self._box] == label
        if label in (SKIRT, PANTS):
            inside = _without_strays(inside)
        self._colours = lab.from_rgb(photo[self._box])
        least = swatches.FAINT if is_busy else swatches.PATTERNED
        self.is_patterned = swatches.is_patterned(self._colours, inside, scale, least)
        alpha, self._behind = _matte(self._colours, inside, scale, self.is_patterned)
        is_head = np.isin(labels[self._box], LAYERED.numbers("hat", "glasses", "face"))
        self._alpha = np.where(is_head | (alpha < 0.02), 0, alpha)
        self._light = shading(self._colours, inside, scale, self.is_patterned)

    def covered(self, swatch: Pixels, lower: float = 0.0) -> Rendering:
        """In another cloth, with the hem `lower` by this share of the person's height."""
        alpha, behind, light = self._hemmed(round(lower * maps.USUAL_HEIGHT * self._scale))
        changed = (self._alpha > 0) | (alpha > 0)
        if not changed.any():
            nothing = np.zeros(self._labels.shape, bool)
            return Rendering(self._photo, self._labels, nothing, nothing)
        [box] = scipy.ndimage.find_objects(changed.astype(np.uint8))
        flat = swatches.quilted(swatch, changed[box].shape, self._scale)
        flat[..., 0] = (flat[..., 0] + flat[..., 0].clip(DIM, BRIGHT)) / 2
        bulge = 20 * (maps.blurred(light[box], 4) - 1)  # The cloth shifts a little with the folds.
        light = light ** (1 - 0.35 * maps.ramp(flat[..., 0].mean(), 55, 85))  # Or it looks shiny.
        new = behind.copy()
        new[box] = _lit(maps.sampled(flat, np.dstack([bulge, bulge / 2])), light[box])
        shown = behind + alpha[..., None] * (new - behind)
        pixels = self._photo.copy()
        pixels[self._box][changed] = lab.to_rgb(shown[changed]).round()
        labels = self._labels.copy()
        labels[self._box][labels[self._box] == self._label] = BACKGROUND
        labels[self._box][alpha > 0.5] = self._label
        whole = np.zeros(labels.shape, bool)
        whole[self._box] = changed
        return Rendering(pixels, labels, whole, whole)

    def _hemmed(self, rows: int) -> tuple[Map, Colours, Map]:
        """The new garment's share of each pixel, what is behind it, and the light on it."""
        if rows > 0:
            labels = self._labels[self._box]
            added, light = hems.lengthened(labels, self._label, self._light, rows, self._scale)
            return np.maximum(self._alpha, added), self._behind, light
        if rows < 0:
            stays, bared = hems.shortened(self._alpha, self._colours, -rows, self._scale)
            share = maps.ramp(1 - stays, 0, 0.1) * maps.ramp(self._alpha, 0, 0.3)
            behind = self._behind + share[..., None] * (bared - self._behind)
            return self._alpha * stays, behind, self._light
        return self._alpha, self._behind, self._light


def _without_strays(inside: Mask) -> Mask:
    """Without the pieces that are wholly above the largest, as no part of a skirt or pants is."""
    pieces, _ = scipy.ndimage.label(inside)
    top = np.nonzero(pieces == np.bincount(pieces[inside]).argmax())[0].min()
    return inside & np.isin(pieces, pieces[top:])


def _matte(colours: Colours, inside: Mask, scale: float, is_patterned: bool) -> tuple[Map, Colours]:
    """The share of each pixel that the garment covers, and the colours behind it.

    Near the outline, a pixel is placed on the line between the colours on its two sides. Where
    those are alike, or vary much, the mask's own outline is kept.
    """
    depth = maps.blurred(maps.depth(inside), 3.5 * scale)
    unsure = UNSURE * scale

    def side(sure: Mask) -> tuple[Colours, Map, Map]:
        mean = maps.averaged(colours, sure, unsure)
        spread = maps.averaged(((colours - mean) ** 2).sum(axis=-1), sure, unsure)
        return mean, spread, maps.ramp(maps.blurred(sure, unsure), 0.005, 0.05)

    cloth, rough, seen = side(depth > min(unsure / 2, depth.max() / 2))
    behind, busy, known = side(depth < -unsure)
    apart = ((cloth - behind) ** 2).sum(axis=-1)
    along = ((colours - behind) * (cloth - behind)).sum(axis=-1) / (apart + 1e-3)
    trust = seen * known * maps.ramp(apart / (rough + busy / 2 + 40), 0.7, 2.5)
    moved = trust * unsure * (2 * maps.ramp(along, 0.05, 0.65) - 1) + (1 - trust) * scale
    if is_patterned:  # Its colours would fray the outline.
        moved = maps.blurred(moved, 2.5 * scale) + scale
    alpha = maps.blurred(maps.ramp(depth + moved, -1, 1), 0.6)
    mixed = (known * maps.ramp(alpha, 0, 0.3))[..., None]
    return alpha, colours + mixed * (behind - colours)


def shading(colours: Colours, inside: Mask, scale: float, is_patterned: bool) -> Map:
    """How bright the light is on a garment, around 1.

    Lightness is parted into bands of detail. A band is kept where it is as faint as folds are, and
    dropped where it is as strong as a print, which gets made-up folds in its place. The sides
    darken a little, as a body's do.
    """
    depth = maps.depth(inside)
    core = depth > min(2 * scale, depth.max() / 2)
    signal = np.dstack([np.log(colours[..., 0] + DARKEST), colours[..., 1:] / 80])
    if not is_patterned:  # A logo, or a panel of another colour, is no fold.
        is_odd = np.linalg.norm(signal - np.median(signal[core], axis=0), axis=-1) > ODD
        is_odd = scipy.ndimage.binary_dilation(is_odd & core, iterations=2)
        core = core & ~is_odd if is_odd[core].mean() < 0.5 else core
    from_core = maps.nearest(core)
    signal = np.where(core[..., None], signal, maps.blurred(signal[from_core], 3 * scale))
    levels = [signal, *(maps.averaged(signal, core, size * scale) for size in BANDS)]
    levels.append(signal[core].mean(axis=0))
    kept = np.zeros(inside.shape, np.float32)
    lost = []
    for at, size in enumerate((*BANDS, BANDS[-1])):
        band = levels[at] - levels[at + 1]
        contrast = np.sqrt(maps.averaged((band**2).sum(axis=-1), core, max(3, size) * scale))
        lost.append(maps.ramp(contrast, FOLDS[is_patterned] / 2, 1.5 * FOLDS[is_patterned]))
        # A print also leaves a trace in the next band.
        kept += band[..., 0] * (1 - np.max(lost[-1 - is_patterned :], axis=0))
    kept -= (0.08 + 0.16 * np.mean(lost, axis=0)) * (1 - maps.ramp(depth, -10 * scale, 26 * scale))
    drape = scipy.ndimage.gaussian_filter(
        np.random.default_rng(0).normal(size=inside.shape), (45 * scale, 3.5 * scale)
    )
    kept += DRAPE * np.mean(lost[1:3], axis=0) * drape / (drape.std() + 1e-9)
    kept = np.where(core, kept, maps.blurred(kept[from_core], 2 * scale))
    return np.exp(kept - kept[core].mean())


def _lit(colours: Colours, light: Map) -> Colours:
    """Lightness scales with the light, and slows as it nears black or white."""
    before = colours[..., 0]
    change = (before + DARKEST) * (light - 1)
    room = np.maximum(np.where(change > 0, 100 - before, before), 1e-3)
    softened = np.tanh(change / room)
    lightness = before + room * softened
    chroma = colours[..., 1:] * light[..., None]
    return np.dstack([lightness, chroma])
