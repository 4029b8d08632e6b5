"""A clothing mask for a photo that has none."""

import numpy as np
import scipy.ndimage
import scipy.special
from jaxtyping import Float, UInt8

from jaxnor.data_pipeline.photos.framing import PARSED_ASPECT, Frame
from jaxnor.data_pipeline.photos.labels import BACKGROUND, DRESS, PANTS, SKIRT, Labels, Scheme
from jaxnor.editing.backbone import EditorBackbone
from jaxnor.editing.networks import Network

SMALL_PERSON = 0.6  # Of the window's height. Such a person is parsed again from closer up.
LEAST_BODY = 0.002  # The share of the window that hair and skin must cover.
SHADES = 12  # A colour histogram's bins in each channel.


def sharpened(
    logits: Float[np.ndarray, "point point label"], scene: UInt8[np.ndarray, "size size 3"]
) -> Float[np.ndarray, "size size label"]:
    """Each label's chances at a picture's size, drawn to its edges by He et al.'s guided filter.

    They are then weighed by colour, and no longer sum to one.
    """
    size = len(scene)
    chances = Frame(0, 0, size, size).restore(scipy.special.softmax(logits, axis=-1), scene.shape)
    seen = chances.max(axis=(0, 1)) > 0.2
    rough, guide = chances[..., None, seen], (scene / np.float32(255))[..., None]

    def mean(x: np.ndarray) -> np.ndarray:
        return scipy.ndimage.uniform_filter(x, 2 * max(1, size // 80) + 1, axes=(0, 1))

    colour, chance = mean(guide), mean(rough)
    spread = mean(guide * guide.mT) - colour * colour.mT + np.eye(3, dtype=np.float32) / 2000
    slope = np.linalg.solve(spread, mean(guide * rough) - colour * chance)
    guided = (guide.mT @ mean(slope) + mean(chance - colour.mT @ slope))[..., 0, :].clip(1e-4)
    chances[..., ~seen], chances[..., seen] = 0, guided * _colour_fit(guided, scene)
    return chances


def _colour_fit(
    chances: Float[np.ndarray, "size size label"], scene: UInt8[np.ndarray, "size size 3"]
) -> Float[np.ndarray, "size size label"]:
    """How common each pixel's colour is within each label, in this picture.

    A patch is wider than a sleeve. This gives the street that it takes in back to the street.
    """
    shades = tuple(np.moveaxis(scene.astype(int) * SHADES // 256, -1, 0))
    counts = np.zeros((SHADES, SHADES, SHADES, chances.shape[-1]))
    np.add.at(counts, shades, chances / chances.sum(axis=-1, keepdims=True))
    shares = scipy.ndimage.gaussian_filter(counts / counts.sum(axis=(0, 1, 2)), 0.7, axes=(0, 1, 2))
    return scipy.ndimage.gaussian_filter(shares[shades] + 1e-5, 0.8, axes=(0, 1))


class PhotoParser:
    """`size` is the side of the square that the parser was trained on."""

    def __init__(
        self, network: Network, backbone: EditorBackbone, scheme: Scheme, size: int
    ) -> None:
        self._network, self._backbone, self._scheme, self._size = network, backbone, scheme, size

    def __call__(self, photo: UInt8[np.ndarray, "height width 3"]) -> Labels:
        """The largest person's labels. All is background if there is no person."""
        whole = Frame.of_photo(photo)
        labels = self._within(whole, photo)
        if labels.any():
            closer = Frame.around(labels != BACKGROUND, PARSED_ASPECT, 1.15)
            if closer.bottom - closer.top < SMALL_PERSON * (whole.bottom - whole.top):
                whole, labels = closer, self._within(closer, photo)
        area = (whole.right - whole.left) * (whole.bottom - whole.top)
        return labels * (np.isin(labels, self._scheme.body).sum() >= LEAST_BODY * area)

    def _within(self, frame: Frame, photo: np.ndarray) -> Labels:
        scene = frame.pixels(photo, (self._size, self._size))
        logits = self._network("logits", self._backbone.tokens(scene[None]))[0]
        labels = frame.restore(sharpened(logits, scene), photo.shape).argmax(axis=-1)
        return tidied(labels.astype(np.uint8))


def tidied(labels: Labels) -> Labels:
    """Keeps the largest figure. A scrap of skirt, pants or dress joins the largest of the three."""
    figures, _ = scipy.ndimage.label(
        scipy.ndimage.maximum_filter(labels != BACKGROUND, len(labels) // 50 + 1)
    )
    areas = np.bincount(figures[labels != BACKGROUND], minlength=1)
    labels = labels * (figures == areas.argmax())
    areas = np.bincount(labels.ravel(), minlength=DRESS + 1)
    main = max((SKIRT, PANTS, DRESS), key=lambda label: areas[label])
    for label in (SKIRT, PANTS, DRESS):
        if areas[label] < areas[main] / 3:
            labels[labels == label] = main
    return labels
