"""The paper's renderer: the VAE draws the new outline, and the GAN fills it.

The paper shows a whole generated figure. Here only the edited garment's old and new regions change,
and the VAE says how far the photo's own outline moves, so its errors of reconstruction cancel.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import ndimage

from jaxnor.data_pipeline.photos.labels import BACKGROUND, Labels, Scheme
from jaxnor.editing.maps import Colours, Map, Mask, Pixels, depth, nearest
from jaxnor.editing.plan import Plan
from jaxnor.editing.rendering import Rendering
from jaxnor.model import lab

MARGIN = 2  # Pixels round the old and new regions, in which the edit fades out.
LEAST_KEPT = 0.3  # Of a garment's area. An outline that would leave less is not believed.


def render(plan: Plan, counts: Iterable[int]) -> Iterator[Rendering]:
    """The photo after each of these numbers of steps."""
    before = plan.frame.restore(plan.decoded(0), plan.photo.shape).argmax(axis=-1)
    for steps in counts:
        after = plan.frame.restore(plan.decoded(steps), plan.photo.shape).argmax(axis=-1)
        moved = growth(before == plan.label, after == plan.label)
        labels = relabelled(plan.labels, plan.label, moved, after, plan.stored.scheme)
        generated = plan.generated(steps, plan.frame.crop(labels, plan.size))
        colours = plan.frame.restore(generated, plan.photo.shape) * lab.SCALE + lab.CENTRE
        yield pasted(plan.photo, plan.labels, labels, plan.label, colours, plan.stored.scheme)


def growth(before: Mask, after: Mask) -> Map:
    """How far outwards an outline moves near each pixel."""
    if not (before.any() and after.any()):
        return np.zeros(before.shape)
    return ndimage.gaussian_filter(depth(after) - depth(before), len(before) / 120)


def relabelled(labels: Labels, garment: int, moved: Map, decoded: Labels, scheme: Scheme) -> Labels:
    """The photo's labels with one outline moved. The head and what is carried stay in front.

    What a garment uncovers continues its neighbours, or is what the VAE `decoded` there.
    """
    old = labels == garment
    in_front = np.isin(labels, scheme.head + scheme.numbers("bag", "belt", "scarf"))
    behind = ~old & ~in_front
    new = (depth(old) + moved > 0) & ~in_front
    pieces, _ = ndimage.label(new)
    new &= np.isin(pieces, pieces[old])
    if new.sum() < LEAST_KEPT * old.sum() or not behind.any():
        return labels
    beside = labels[nearest(behind)]
    trusted = (beside == BACKGROUND) & np.isin(decoded, np.unique(labels[behind]))
    uncovered = np.where(trusted, decoded, beside)
    return np.where(new, garment, np.where(old, uncovered, labels)).astype(np.uint8)


def pasted(
    photo: Pixels, old: Labels, new: Labels, garment: int, generated: Colours, scheme: Scheme
) -> Rendering:
    """The photo with the GAN's picture of the `new` labels, on the garment and what it uncovers."""
    cloth = new == garment
    regions = cloth | (old == garment)
    moved = new != old
    head = np.isin(old, scheme.head)
    # Pixels just outside an uncovered outline still hold some of the garment's colour.
    fringe = ndimage.binary_dilation(regions & ~cloth, iterations=MARGIN) & ~cloth
    refilled = (moved | fringe) & ~head
    original = lab.from_rgb(photo)
    colours = original.copy()
    for label in np.unique(new[refilled]):
        wanted = refilled & (new == label)
        colours[wanted] = _continued(original, old == label, wanted)
    share = ndimage.gaussian_filter(cloth.astype(np.float32), 0.8)
    colours += np.maximum(share, moved & (new != BACKGROUND))[..., None] * (generated - colours)
    seam = ndimage.binary_dilation(cloth) & ~ndimage.binary_erosion(cloth)
    seam &= ndimage.binary_dilation(moved)
    colours[seam] = ndimage.uniform_filter(colours, 3, axes=(0, 1))[seam]
    changed = ndimage.binary_dilation(regions, iterations=MARGIN) & ~head
    pixels = np.where(changed[..., None], lab.to_rgb(colours).round().astype(np.uint8), photo)
    return Rendering(pixels, new, changed, ndimage.binary_dilation(moved, iterations=MARGIN))


def _continued(colours: Colours, source: Mask, wanted: Mask) -> np.ndarray:
    """Colours for the wanted pixels: the source's, mirrored in its outline to keep detail."""
    # An outline's own pixels are mixed with their neighbours', and a parsed one is a little off.
    # Unlike in `depth`, the picture's border is no outline: its pixels are pure.
    inside = ndimage.distance_transform_edt(source)
    closest = np.array(nearest(inside >= min(max(MARGIN + 2, len(source) / 80), inside.max())))
    last = np.array(source.shape)[:, None] - 1
    mirrored = np.clip(2 * closest[:, wanted] - np.nonzero(wanted), 0, last)
    return colours[*closest[:, *mirrored]]
