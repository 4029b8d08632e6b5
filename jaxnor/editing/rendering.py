"""Putting an edit into the photo.

The paper shows a whole generated figure. Here only the edited garment's old and new regions change,
and the generators supply differences: how far the outline moves and how the colour shifts. Their
errors of reconstruction cancel, and an edit of no steps is the photo itself.
"""

import dataclasses

import numpy as np
import scipy.ndimage
from jaxtyping import Float
from PIL import Image

from jaxnor.data_pipeline.photos.labels import BACKGROUND, Labels, Scheme
from jaxnor.editing.maps import Mask, Pixels, depth, nearest, sampled
from jaxnor.model import lab

WORKING_SIDE = 900  # Larger photos are edited at this size, and the difference is enlarged.
MARGIN = 2  # Pixels round the old and new regions, in which the edit fades out.
LEAST_KEPT = 0.3  # Of a garment's area. An outline that would leave less is not believed.
FARTHEST = 0.6  # Of the way to black or white that cloth may go, so that its folds still show.


@dataclasses.dataclass(frozen=True)
class Rendering:
    """`pixels` equal the photo's outside `changed`."""

    pixels: Pixels
    labels: Labels
    changed: Mask
    redrawn: Mask  # Where nothing of the photo's own detail is left.
    offsets: Float[np.ndarray, "height width 2"] | None = None  # How the photo was bent, if it was.


def growth(before: Mask, after: Mask) -> Float[np.ndarray, "height width"]:
    """How far outwards an outline moves near each pixel."""
    if not (before.any() and after.any()):
        return np.zeros(before.shape)
    return scipy.ndimage.gaussian_filter(depth(after) - depth(before), len(before) / 120)


def relabelled(
    labels: Labels, garment: int, moved: np.ndarray, decoded: Labels, scheme: Scheme
) -> Labels:
    """The photo's labels with one outline moved. The head and what is carried stay in front.

    What a garment uncovers continues its neighbours, or is what the VAE `decoded` there.
    """
    old, in_front = (
        labels == garment,
        np.isin(labels, scheme.head + scheme.numbers("bag", "belt", "scarf")),
    )
    new = (depth(old) + moved > 0) & ~in_front
    pieces, _ = scipy.ndimage.label(new)
    new &= np.isin(pieces, pieces[old])
    if new.sum() < LEAST_KEPT * old.sum() or (old | in_front).all():
        return labels
    beside = labels[nearest(~old & ~in_front)]
    trusted = (beside == BACKGROUND) & np.isin(decoded, np.unique(labels[~old & ~in_front]))
    return np.where(new, garment, np.where(old, np.where(trusted, decoded, beside), labels)).astype(
        np.uint8
    )


def _continued(colours: np.ndarray, source: Mask, wanted: Mask) -> np.ndarray:
    """Colours for the wanted pixels: the source's, mirrored in its outline to keep detail."""
    # An outline's own pixels are mixed with their neighbours', and a parsed one is a little off.
    # Unlike in `depth`, the picture's border is no outline: its pixels are pure.
    inside = scipy.ndimage.distance_transform_edt(source)
    source = inside >= min(max(MARGIN + 2, len(source) / 80), inside.max())
    here, closest = np.array(np.nonzero(wanted)), np.array(nearest(source))
    mirrored = np.clip(2 * closest[:, wanted] - here, 0, np.array(source.shape)[:, None] - 1)
    return colours[tuple(closest[:, mirrored[0], mirrored[1]])]


def painted(
    photo: Pixels,
    old: Labels,
    new: Labels,
    garment: int,
    generated: Float[np.ndarray, "2 height width 3"],
    scheme: Scheme,
    photo_detail: bool,
) -> Rendering:
    """`generated` is the new label map drawn from the old and the new texture codes, in Lab."""
    original, cloth = lab.from_rgb(photo), new == garment
    colours, regions = original.copy(), cloth | (old == garment)
    # Pixels just outside an uncovered outline still hold some of the garment's colour.
    redone = (new != old) | (
        scipy.ndimage.binary_dilation(regions & ~cloth, iterations=MARGIN) & ~cloth
    )
    redone &= ~np.isin(old, scheme.head)
    for label in np.unique(new[redone]):
        wanted = redone & (new == label)
        colours[wanted] = _continued(original, old == label, wanted)
    soft = scipy.ndimage.gaussian_filter(cloth.astype(np.float32), 0.8)[..., None]
    if photo_detail:
        shift, light = _smoothed(generated[1] - generated[0], cloth), colours[..., 0]
        shift[..., 0] = shift[..., 0].clip(-FARTHEST * light, FARTHEST * (100 - light))
        colours += soft * shift
    else:
        soft = np.maximum(soft, ((new != old) & (new != BACKGROUND))[..., None])
        colours += soft * (generated[1] - colours)
    changed = scipy.ndimage.binary_dilation(regions, iterations=MARGIN) & ~np.isin(old, scheme.head)
    seam = scipy.ndimage.binary_dilation(cloth) & ~scipy.ndimage.binary_erosion(cloth)
    seam &= scipy.ndimage.binary_dilation(new != old)
    colours[seam] = scipy.ndimage.uniform_filter(colours, 3, axes=(0, 1))[seam]
    pixels = np.where(changed[..., None], lab.to_rgb(colours).round().astype(np.uint8), photo)
    redrawn = scipy.ndimage.binary_dilation(new != old, iterations=MARGIN)
    return Rendering(pixels, new, changed, redrawn)


def _smoothed(shift: np.ndarray, inside: Mask) -> np.ndarray:
    """A broad average of the values inside a region, free of the generator's own artefacts."""
    size, weight = max(3, len(inside) // 5), inside[..., None].astype(np.float32)
    total, share = (
        scipy.ndimage.uniform_filter(x, size, axes=(0, 1)) for x in (shift * weight, weight)
    )
    return total / np.maximum(share, 1e-3)


def reduced(photo: Pixels) -> Pixels:
    """The photo at its working size."""
    picture = Image.fromarray(photo)
    picture.thumbnail((WORKING_SIDE, WORKING_SIDE))
    return np.asarray(picture)


def resized(values: np.ndarray, like: np.ndarray, smooth: bool = False) -> np.ndarray:
    """A map or a picture at another's height and width."""
    method = Image.Resampling.BILINEAR if smooth else Image.Resampling.NEAREST
    return np.asarray(Image.fromarray(values).resize(like.shape[1::-1], method))


def enlarged(photo: Pixels, working: Pixels, edit: Rendering) -> tuple[Pixels, Mask]:
    """An edit at the photo's own size, and where it changed. What stays keeps its detail."""
    if photo.shape == working.shape:
        return edit.pixels, edit.changed
    changed = resized(edit.changed, photo)
    own = photo[changed]
    if edit.offsets is not None:
        working, zoom = (
            sampled(working, edit.offsets).round().astype(np.uint8),
            len(photo) / len(working),
        )
        moves = [
            zoom * resized(x, photo, smooth=True)[changed] for x in np.moveaxis(edit.offsets, -1, 0)
        ]
        places = [
            (at + move).round().astype(np.int32).clip(0, side - 1)
            for at, move, side in zip(np.nonzero(changed), moves, changed.shape, strict=True)
        ]
        own = photo[tuple(places)]
    before, after = (
        resized(x, photo, smooth=True)[changed].astype(np.int16) for x in (working, edit.pixels)
    )
    pixels, redrawn = photo.copy(), resized(edit.redrawn, photo)[changed, None]
    pixels[changed] = np.where(redrawn, after, own + after - before).clip(0, 255)
    return pixels, changed
