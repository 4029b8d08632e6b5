"""A clothing mask for a photo that has none."""

import numpy as np
import scipy.ndimage
import scipy.special
from jaxtyping import Float, UInt8

from jaxnor.data_pipeline.photos.framing import PARSED_ASPECT, Frame, PhotoSpec
from jaxnor.data_pipeline.photos.labels import BACKGROUND, DRESS, PANTS, SKIRT, TOP, Labels, Scheme
from jaxnor.editing import maps
from jaxnor.editing.backbone import EditorBackbone
from jaxnor.editing.networks import Network
from jaxnor.model.editor.blocks import GARMENTS
from jaxnor.model.editor.parser import CELLS
from jaxnor.pretrained.text import unit

SMALL_PERSON = 0.6  # Of the window's height. Such a person is parsed again from closer up.
LEAST_BODY = 0.002  # The share of the window that hair and skin must cover.
SHADES = 12  # A colour histogram's bins in each channel.
ALIKE = 0.2  # A token's vote for another falls by a factor of e as their cosine falls this much.
SPECK = 0.012  # Of the person. A smaller piece of a garment is a slip.
VOTES = 4  # Rounds of voting.
OWN_SAY = 0.3  # The power of a point's own chances beside the votes.


def sharpened(
    chances: Float[np.ndarray, "down across label"], scene: UInt8[np.ndarray, "y x 3"]
) -> Float[np.ndarray, "y x label"]:
    """Each label's chances at a picture's size, drawn to its edges by He et al.'s guided filter.

    They are then weighed by colour, and no longer sum to one.
    """
    size = min(scene.shape[:2])
    chances = Frame(0, 0, *scene.shape[1::-1]).restore(chances, scene.shape)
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
    chances: Float[np.ndarray, "y x label"], scene: UInt8[np.ndarray, "y x 3"]
) -> Float[np.ndarray, "y x label"]:
    """How common each pixel's colour is within each label, in this picture.

    A patch is wider than a sleeve. This gives the street that it takes in back to the street.
    """
    shades = tuple(np.moveaxis(scene.astype(int) * SHADES // 256, -1, 0))
    counts = np.zeros((SHADES, SHADES, SHADES, chances.shape[-1]))
    np.add.at(counts, shades, chances / chances.sum(axis=-1, keepdims=True))
    shares = scipy.ndimage.gaussian_filter(counts / counts.sum(axis=(0, 1, 2)), 0.7, axes=(0, 1, 2))
    return scipy.ndimage.gaussian_filter(shares[shades] + 1e-5, 0.8, axes=(0, 1))


def agreed(
    chances: Float[np.ndarray, "y x label"], tokens: Float[np.ndarray, "rows columns feature"]
) -> Float[np.ndarray, "y x label"]:
    """Keeps one garment from being split among labels.

    Patches that look alike vote on which garment they are. Then the photo has a skirt or a dress,
    whichever is likelier, and not both.
    """
    (rows, columns, _), own = tokens.shape, chances[..., GARMENTS]
    votes = (
        own.reshape(rows, CELLS, columns, CELLS, -1).mean(axis=(1, 3)).reshape(rows * columns, -1)
    )
    worn, looks = (
        votes.sum(axis=1, keepdims=True),
        tokens.reshape(len(votes), -1).astype(np.float32),
    )
    looks = unit(looks - (worn * looks).sum(axis=0) / (2 * worn.sum() + 1e-6))
    heard = np.exp((looks @ looks.T - 1) / ALIKE) * (1 - np.eye(len(looks), dtype=np.float32))
    for _ in range(VOTES):
        votes = worn * _shares(heard @ votes)
    spread = scipy.ndimage.zoom(
        votes.reshape(rows, columns, -1), (CELLS, CELLS, 1), order=1, mode="nearest", grid_mode=True
    )
    chances = chances.copy()
    chances[..., GARMENTS] = own.sum(axis=-1, keepdims=True) * _shares(spread * own**OWN_SAY)
    less, more = sorted((SKIRT, DRESS), key=lambda label: chances[..., label].sum())
    chances[..., more], chances[..., less] = chances[..., more] + chances[..., less], 0
    return chances


def _shares(votes: np.ndarray) -> np.ndarray:
    return votes / (votes.sum(axis=-1, keepdims=True) + 1e-30)


class PhotoParser:
    """Gives labels as the run's data set would. `spec` says what the network was trained on."""

    def __init__(
        self, network: Network, backbone: EditorBackbone, scheme: Scheme, spec: PhotoSpec
    ) -> None:
        self._network, self._backbone, self._scheme, self._spec = network, backbone, scheme, spec

    def __call__(self, photo: UInt8[np.ndarray, "height width 3"]) -> Labels:
        """The largest person's labels. All is background if there is no person."""
        frame = Frame.of_photo(photo)
        labels = self._within(frame, photo)
        if labels.any() and (closer := self._closer(frame, labels)):
            frame, labels = closer, self._within(closer, photo)
            labels = without_specks(labels) if self._spec.close_up_width else labels
        area = (frame.right - frame.left) * (frame.bottom - frame.top)
        return labels * (np.isin(labels, self._scheme.body).sum() >= LEAST_BODY * area)

    def _closer(self, whole: Frame, labels: Labels) -> Frame | None:
        """The window for a second look, if one is worth taking."""
        if self._spec.close_up_width:
            return Frame.of_person(labels, self._spec.scene)
        closer = Frame.around(labels != BACKGROUND, PARSED_ASPECT, 1.15)
        is_small = closer.bottom - closer.top < SMALL_PERSON * (whole.bottom - whole.top)
        return closer if is_small else None

    def _within(self, frame: Frame, photo: np.ndarray) -> Labels:
        scene = frame.pixels(photo, self._spec.scene)
        tokens = self._backbone.tokens(scene[None])
        chances = scipy.special.softmax(self._network("logits", tokens)[0], axis=-1)
        chances = agreed(chances, tokens[0]) if self._spec.close_up_width else chances
        labels = frame.restore(sharpened(chances, scene), photo.shape).argmax(axis=-1)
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


def without_specks(labels: Labels) -> Labels:
    """Straightens the outlines between garments, and gives stray pieces to their neighbours."""
    if not labels.any():
        return labels
    scale, least = maps.scale_of(labels), SPECK * np.count_nonzero(labels)
    numbers = range(TOP, DRESS + 1)
    shares = maps.blurred(np.stack([labels == n for n in numbers], axis=-1), 5 * scale)
    labels = np.where(np.isin(labels, numbers), TOP + shares.argmax(axis=-1), labels)
    stray = np.zeros(labels.shape, bool)
    for label in numbers:
        pieces, _ = scipy.ndimage.label(labels == label)
        stray |= (pieces > 0) & (np.bincount(pieces.ravel()) < least)[pieces]
    return labels[maps.nearest(~stray)].astype(np.uint8)
