"""The renderer that uses real cloth, since a small GAN cannot draw any.

The garment is dyed, or covered with an inventory garment's cloth under the photo's own shading.
Then the picture is warped to the VAE's new outline. Nothing is cut out or filled in: where a hem
retreats, the skin or the garment beside it follows. The head is never touched, and shoes stay put.
"""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np
import scipy.ndimage
import scipy.special
from jaxtyping import Float

from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.photos.labels import Labels, Scheme
from jaxnor.editing import maps, swatches
from jaxnor.editing.maps import Colours, Map, Mask, Offsets, Pixels
from jaxnor.editing.plan import Plan, Rendering
from jaxnor.model import lab

AROUND = 130  # Pixels round the garment that an edit may need.
UNSURE = 5  # Pixels on either side of a mask's outline, where colour decides.
DARKEST = 26.0  # Added to Lab's lightness. At 16, it would scale exactly as the light does.
BANDS = (1.2, 3.0, 8.0, 24.0)  # The blurs that part lightness into bands.
FOLDS = (0.17, 0.08)  # A band with more contrast is a print: on plain cloth, and on patterned.
LEAST_MOVE = 0.2  # Of a pixel. Less is no move.
FARTHEST = (40, 14)  # Pixels that an outline may move: up or down, and sideways.
REACH = 2.6  # A warp fades out over this many times that, so the picture never folds over.
FLOW_ROUNDS = 24


def render(plan: Plan, counts: Iterable[int]) -> Iterator[Rendering]:
    """The photo after each of these numbers of steps."""
    garment = Garment(plan.photo, plan.labels, plan.label, plan.stored.scheme)
    labels = plan.frame.crop(plan.labels, plan.size)
    zoom = plan.frame.height / len(labels)
    before = scipy.special.softmax(plan.decoded(0), axis=-1)[..., plan.label]
    for steps in counts:
        after = scipy.special.softmax(plan.decoded(steps), axis=-1)[..., plan.label]
        offsets = zoom * plan.frame.restore(flow(before, after), plan.labels.shape)
        if (donor := _donor(plan, steps)) is not None:
            swatch = np.asarray(pictures.decode(plan.stored.swatches[donor, plan.garment]))
            patterned = garment.is_patterned, swatches.is_patterned(lab.from_rgb(swatch))
            if any(patterned) or donor == plan.aim:  # From plain to plain, dye keeps more detail.
                made = garment.covered(swatch, offsets)
                yield dataclasses.replace(made, cloth=plan.stored.names[donor], patterned=patterned)
                continue
        shift = plan.generated(steps, labels) - plan.generated(0, labels)
        yield garment.dyed(shift[labels == plan.label].mean(axis=0) * lab.SCALE, offsets)


def _donor(plan: Plan, steps: int) -> int | None:
    """The aim, or else the nearest outfit with an even swatch. None if the photo is nearer."""
    stored = plan.stored
    having = np.flatnonzero((stored.even & stored.inventory.worn)[:, plan.garment])
    if plan.aim is not None and stored.swatches[plan.aim, plan.garment]:
        having = np.array([plan.aim])
    options = np.vstack([plan.path[0], stored.inventory.codes[having, plan.garment]])
    gaps = (options - plan.path[steps])[:, : plan.texture.shape[-1]]
    nearest = np.square(gaps).sum(axis=1).argmin()
    return int(having[nearest - 1]) if nearest else None


class Garment:
    """One garment of one photo, ready for any number of edits."""

    def __init__(self, photo: Pixels, labels: Labels, label: int, scheme: Scheme) -> None:
        self._photo = photo
        self._labels = labels
        self._scale = maps.scale_of(labels)
        near = maps.depth(labels == label) > -AROUND * self._scale
        [self._box] = scipy.ndimage.find_objects(near.astype(np.uint8))
        self._inside = labels[self._box] == label
        self._head = np.isin(labels[self._box], scheme.head)
        self._still = self._head | np.isin(labels[self._box], scheme.numbers("shoe", "shoes"))
        self._colours = lab.from_rgb(photo[self._box])
        alpha, self._behind = _matte(self._colours, self._inside, self._scale)
        self._alpha = np.where(self._head | (alpha < 0.01), 0, alpha)[..., None]
        self._touched = self._alpha[..., 0] > 0
        self.is_patterned = swatches.is_patterned(self._colours, self._inside, self._scale)
        self._light = shading(self._colours, self._inside, self._scale, self.is_patterned)

    def dyed(self, shift: Float[np.ndarray, " 3"], offsets: Offsets) -> Rendering:
        """The photo with the garment's mean colour shifted in Lab, and warped by `offsets`.

        Lightness is scaled, so that folds show as before.
        """
        old = self._colours
        mean = old[self._inside, 0].mean() + DARKEST
        wanted = np.clip(mean + shift[0], min(mean, DARKEST + 12), max(mean, DARKEST + 88))
        new = _lit(old, np.full(self._inside.shape, wanted / mean, np.float32))
        # A pixel that lacks the garment's strong colour would take on its opposite, so is spared.
        tint = old[self._inside, 1:].mean(axis=0)
        lacks = 1 - np.clip(old[..., 1:] @ tint / (tint @ tint + 1e-6), 0, 1)
        share = 1 - lacks * maps.ramp(np.hypot(*tint), 8, 25)
        new[..., 1:] = old[..., 1:] + share[..., None] * shift[1:]
        return self._warped(old + self._alpha * (new - old), offsets, np.zeros_like(self._inside))

    def covered(self, swatch: Pixels, offsets: Offsets) -> Rendering:
        """The same with another cloth, which shifts a little with the folds."""
        [box] = scipy.ndimage.find_objects((self._inside | self._touched).astype(int))
        new = self._colours.copy()
        flat = swatches.quilted(swatch, new[box].shape, self._scale)
        bulge = 20 * (maps.blurred(self._light[box], 4) - 1)
        new[box] = _lit(maps.sampled(flat, np.dstack([bulge, bulge / 2])), self._light[box])
        blended = self._behind + self._alpha * (new - self._behind)
        shown = np.where(self._touched[..., None], blended, self._colours)
        return self._warped(shown, offsets, self._touched)

    def _warped(self, colours: Colours, offsets: Offsets, redrawn: Mask) -> Rendering:
        offsets = _confined(offsets[self._box], self._inside, self._still, self._scale)
        moved = np.abs(offsets).max(axis=-1) > LEAST_MOVE
        offsets *= moved[..., None]
        changed = (moved | self._inside | self._touched) & ~self._head
        pixels = self._photo.copy()
        pixels[self._box][changed] = lab.to_rgb(maps.sampled(colours, offsets)[changed]).round()
        labels = self._labels.copy()
        labels[self._box] = maps.sampled(self._labels[self._box], offsets.round())
        redrawn = self._on_photo(maps.sampled(redrawn, offsets) > 0)
        return Rendering(pixels, labels, self._on_photo(changed), redrawn, self._on_photo(offsets))

    def _on_photo(self, values: np.ndarray) -> np.ndarray:
        whole = np.zeros((*self._labels.shape, *values.shape[2:]), values.dtype)
        whole[self._box] = values
        return whole


def _matte(colours: Colours, inside: Mask, scale: float) -> tuple[Map, Colours]:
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
    alpha = maps.blurred(maps.ramp(depth + moved, -1, 1), 0.6)
    mixed = (known * maps.ramp(alpha, 0, 0.3))[..., None]
    return alpha, colours + mixed * (behind - colours)


def shading(colours: Colours, inside: Mask, scale: float, is_patterned: bool) -> Map:
    """How bright the light is on a garment, around 1.

    Lightness is parted into bands of detail. A band is kept where it is as faint as folds are, and
    dropped where it is as strong as a print. The sides darken a little, as a body's do.
    """
    depth = maps.depth(inside)
    core = depth > min(2 * scale, depth.max() / 2)
    from_core = maps.nearest(core)
    signal = np.dstack([np.log(colours[..., 0] + DARKEST), colours[..., 1:] / 80])[from_core]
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
    return np.exp(kept - kept[core].mean())[from_core]


def _lit(colours: Colours, light: Map) -> Colours:
    """Lightness scales with the light, and slows as it nears black or white."""
    before = colours[..., 0]
    change = (before + DARKEST) * (light - 1)
    room = np.maximum(np.where(change > 0, 100 - before, before), 1e-3)
    return np.dstack([before + room * np.tanh(change / room), colours[..., 1:] * light[..., None]])


def flow(before: Map, after: Map) -> Offsets:
    """The smooth warp that takes one soft mask to another, by Thirion's demons."""
    stiffness = len(before) / 24
    before = maps.blurred(before, stiffness / 4)
    after = maps.blurred(after, stiffness / 4)
    offsets = np.zeros((*before.shape, 2), np.float32)
    for _ in range(FLOW_ROUNDS):
        warped = maps.sampled(before, offsets)
        gap = after - warped
        slope = np.dstack(np.gradient((warped + after) / 2))
        steep = (slope**2).sum(axis=-1)
        offsets += slope * (gap / (steep + gap**2 + 1e-4))[..., None]
        offsets = maps.averaged(offsets, steep + 1e-5, stiffness / 2)
    return offsets


def _confined(offsets: Offsets, garment: Mask, still: Mask, scale: float) -> Offsets:
    """A warp that ends near the garment, and leaves the `still` pixels and the border alone."""
    away = -maps.depth(garment)
    free = -maps.depth(np.pad(still[1:-1, 1:-1], 1, constant_values=True))
    parts = []
    for axis, most in enumerate(np.array(FARTHEST) * scale):
        part = maps.blurred(most * np.tanh(offsets[..., axis] / most), 8 * scale)
        reach = REACH * max(np.abs(part[garment]).max(), 1)
        parts.append(part * maps.ramp(away, reach, 0) * maps.ramp(free, 1, reach))
    return np.dstack(parts)
