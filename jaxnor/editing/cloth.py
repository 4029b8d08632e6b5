"""What a garment's pixels hold apart from its cloth: how much of each it covers, and its folds."""

import numpy as np
from jaxtyping import Float

from jaxnor.editing import maps
from jaxnor.editing.maps import Colours, Map, Mask

UNSURE = 5  # Pixels on either side of a mask's outline, where colour decides.
DARKEST = 26.0  # Added to Lab's lightness. At 16, it would scale exactly as the light does.
SIZES = (1.2, 3.0, 8.0, 24.0)  # The blurs that part lightness into bands.
# The contrast in a band above which it is taken for a print: on plain cloth, and on patterned.
FOLDS = (0.17, 0.08)


def matte(colours: Colours, inside: Mask, scale: float) -> tuple[Map, Colours]:
    """The share of each pixel that the garment covers, and the colours behind it.

    Near the outline, a pixel is placed on the line between the colours on its two sides. Where
    those are alike, or vary much, the mask's own outline is kept.
    """
    depth, unsure = maps.blurred(maps.depth(inside), 3.5 * scale), UNSURE * scale
    sides = []
    for sure in (depth > min(unsure / 2, depth.max() / 2), depth < -unsure):
        mean = maps.averaged(colours, sure, unsure)
        spread = maps.averaged(((colours - mean) ** 2).sum(axis=-1), sure, unsure)
        sides.append((mean, spread, maps.ramp(maps.blurred(sure, unsure), 0.005, 0.05)))
    (cloth, rough, seen), (behind, busy, known) = sides
    apart = ((cloth - behind) ** 2).sum(axis=-1)
    along = ((colours - behind) * (cloth - behind)).sum(axis=-1) / (apart + 1e-3)
    trust = seen * known * maps.ramp(apart / (rough + busy / 2 + 40), 0.7, 2.5)
    moved = trust * unsure * (2 * maps.ramp(along, 0.05, 0.65) - 1) + (1 - trust) * scale
    covered = maps.blurred(maps.ramp(depth + moved, -1, 1), 0.6)
    tainted = (known * maps.ramp(covered, 0, 0.3))[..., None]
    return covered, colours + tainted * (behind - colours)


def shading(colours: Colours, inside: Mask, scale: float, is_patterned: bool) -> Map:
    """How bright the light is on a garment, around 1.

    Lightness is parted into bands of detail. A band is kept where it is as faint as folds are, and
    dropped where it is as strong as a print. The sides darken a little, as a body's do.
    """
    depth, fold = maps.depth(inside), FOLDS[is_patterned]
    core = depth > min(2 * scale, depth.max() / 2)
    light = np.log(colours[..., 0] + DARKEST)
    signal = np.stack([light, colours[..., 1] / 80, colours[..., 2] / 80], -1)[maps.nearest(core)]
    levels = [signal, *(maps.averaged(signal, core, size * scale) for size in SIZES)]
    kept, lost = np.zeros(light.shape, np.float32), []
    for size, fine, coarse in zip(
        (*SIZES, SIZES[-1]), levels, [*levels[1:], signal[core].mean(axis=0)], strict=True
    ):
        band = fine - coarse
        energy = maps.averaged((band**2).sum(axis=-1), core, max(3, size) * scale)
        lost.append(maps.ramp(np.sqrt(energy), fold / 2, 1.5 * fold))
        # A print also leaves a trace in the next band.
        kept += band[..., 0] * (1 - np.max(lost[-1 - is_patterned :], axis=0))
    kept -= (0.08 + 0.16 * np.mean(lost, axis=0)) * (1 - maps.ramp(depth, -10 * scale, 26 * scale))
    return np.exp(kept - kept[core].mean())[maps.nearest(core)]


def lit(cloth: Colours, light: Map) -> Colours:
    """Flat cloth under that light. It also shifts a little with the folds."""
    bulge = 20 * (maps.blurred(light, 4) - 1)
    return _brightened(maps.sampled(cloth, np.stack([bulge, bulge / 2], axis=-1)), light)


def dyed(colours: Colours, inside: Mask, shift: Float[np.ndarray, " 3"]) -> Colours:
    """Shifts a region's mean colour. Lightness is scaled, so that folds show as before."""
    lightness = colours[inside, 0].mean() + DARKEST
    wanted = np.clip(
        lightness + shift[0], min(lightness, DARKEST + 12), max(lightness, DARKEST + 88)
    )
    shown = _brightened(colours, np.full(inside.shape, wanted / lightness, np.float32))
    # A pixel that lacks the garment's strong colour would take on its opposite, so it is spared.
    tint = colours[inside, 1:].mean(axis=0)
    lacks = 1 - np.clip(colours[..., 1:] @ tint / (tint @ tint + 1e-6), 0, 1)
    share = 1 - lacks * maps.ramp(np.hypot(*tint), 8, 25)
    shown[..., 1:] = colours[..., 1:] + share[..., None] * shift[1:]
    return shown


def _brightened(colours: Colours, light: Map) -> Colours:
    """Lightness scales with the light, and slows as it nears black or white."""
    shown, before = colours * light[..., None], colours[..., 0]
    change = (before + DARKEST) * (light - 1)
    room = np.maximum(np.where(change > 0, 100 - before, before), 1e-3)
    shown[..., 0] = before + room * np.tanh(change / room)
    return shown
