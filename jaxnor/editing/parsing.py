"""From a network's chances to a photo's mask, and the parser that a Fashion++ run trains."""

import dataclasses
from collections.abc import Sequence

import numpy as np
import scipy.ndimage
import scipy.special
from jaxtyping import Float

from jaxnor.data_pipeline.photos.framing import PARSED_ASPECT, Frame, PhotoSpec
from jaxnor.data_pipeline.photos.labels import (
    BACKGROUND,
    DRESS,
    EDITED,
    PANTS,
    SKIRT,
    Labels,
    Scheme,
)
from jaxnor.editing import maps
from jaxnor.editing.maps import Mask, Pixels
from jaxnor.editing.networks import Backbone, Network
from jaxnor.model.editor.parser import CELLS
from jaxnor.pretrained.text import unit

SMALL_PERSON = 0.6  # Of the window's height. Such a person is parsed again from closer up.
LEAST_BODY = 0.002  # The share of the window that hair and skin must cover.
SHADES = 12  # A colour histogram's bins in each channel.
ALIKE = 0.2
SPECK = 0.012  # Of the person. A smaller piece of a garment is a slip.
VOTES = 4  # Rounds of voting.
OWN_POWER = 0.3  # Of a point's own probabilities, beside the votes.

Probabilities = Float[np.ndarray, "y x label"]


@dataclasses.dataclass(frozen=True)
class PhotoParser:
    """Gives labels as the run's data set would. `spec` says what the network was trained on."""

    network: Network
    backbone: Backbone
    scheme: Scheme
    spec: PhotoSpec

    def __call__(self, photo: Pixels) -> Labels:
        """The largest person's labels. All is background if there is no person."""
        frame = Frame.of_photo(photo)
        labels = self._within(frame, photo)
        if labels.any() and self.spec.close_up_width:
            frame = Frame.of_person(labels, self.spec.scene)
            labels = without_specks(self._within(frame, photo))
        elif labels.any():
            closer = Frame.around(labels != BACKGROUND, PARSED_ASPECT, 1.15)
            if closer.height < SMALL_PERSON * frame.height:
                frame = closer
                labels = self._within(frame, photo)
        return labels * has_body(labels, self.scheme, frame)

    def _within(self, frame: Frame, photo: Pixels) -> Labels:
        scene = frame.crop(photo, self.spec.scene)
        tokens = self.backbone.tokens(scene[None])
        chances = scipy.special.softmax(self.network("logits", tokens)[0], axis=-1)
        if self.spec.close_up_width:
            chances = agreed(chances, tokens[0])
        return tidied(likeliest(sharpened(chances, scene), frame, photo))


def has_body(labels: Labels, scheme: Scheme, frame: Frame) -> bool:
    """Whether enough hair and skin show for it to be a person."""
    body = np.isin(labels, scheme.numbers("hair", "face", "skin", "leg", "arm"))
    return bool(body.sum() >= LEAST_BODY * frame.width * frame.height)


def likeliest(chances: Probabilities, frame: Frame, photo: Pixels) -> Labels:
    """Each pixel's label, from the chances in a window."""
    seen = np.union1d([BACKGROUND], np.flatnonzero(chances.any(axis=(0, 1)))).astype(np.uint8)
    return seen[frame.restore(chances[..., seen], photo.shape).argmax(axis=-1)]


def sharpened(chances: Probabilities, scene: Pixels) -> Probabilities:
    """Each label's chances at a picture's size, drawn to its edges by He et al.'s guided filter.

    They are then weighed by colour, and no longer sum to one.
    """
    size = min(scene.shape[:2])
    chances = Frame(0, 0, *scene.shape[1::-1]).restore(chances, scene.shape)
    seen = chances.max(axis=(0, 1)) > 0.2
    rough = chances[..., None, seen]
    guide = (scene / np.float32(255))[..., None]

    def mean(x: np.ndarray) -> np.ndarray:
        return scipy.ndimage.uniform_filter(x, 2 * max(1, size // 80) + 1, axes=(0, 1))

    colour = mean(guide)
    chance = mean(rough)
    spread = mean(guide * guide.mT) - colour * colour.mT + np.eye(3, dtype=np.float32) / 2000
    slope = np.linalg.solve(spread, mean(guide * rough) - colour * chance)
    guided = (guide.mT @ mean(slope) + mean(chance - colour.mT @ slope))[..., 0, :].clip(1e-4)
    chances[..., ~seen] = 0
    chances[..., seen] = guided * _colour_fit(guided, scene)
    return chances


def _colour_fit(chances: Probabilities, scene: Pixels) -> Probabilities:
    """How common each pixel's colour is within each label, in this picture.

    A patch is wider than a sleeve. This gives the street that it takes in back to the street.
    """
    shades = tuple(np.moveaxis(scene.astype(int) * SHADES // 256, -1, 0))
    counts = np.zeros((SHADES, SHADES, SHADES, chances.shape[-1]))
    np.add.at(counts, shades, chances / chances.sum(axis=-1, keepdims=True))
    shares = scipy.ndimage.gaussian_filter(counts / counts.sum(axis=(0, 1, 2)), 0.7, axes=(0, 1, 2))
    return scipy.ndimage.gaussian_filter(shares[shades] + 1e-5, 0.8, axes=(0, 1))


def agreed(
    chances: Probabilities,
    tokens: Float[np.ndarray, "row column feature"],
    garments: Sequence[int] = EDITED,
    alike: float = ALIKE,
) -> Probabilities:
    """Keeps one garment from being split among labels.

    Patches that look alike vote on which garment they are. A vote falls by a factor of e as their
    cosine falls by `alike`. Then the photo has a skirt or a dress, whichever is likelier.
    """
    rows, columns, _ = tokens.shape
    garments = list(garments)
    own = chances[..., garments]
    votes = own.reshape(rows, CELLS, columns, CELLS, -1).mean(axis=(1, 3))
    votes = votes.reshape(rows * columns, -1)
    worn = votes.sum(axis=1, keepdims=True)
    looks = tokens.reshape(len(votes), -1).astype(np.float32)
    looks = unit(looks - (worn * looks).sum(axis=0) / (2 * worn.sum() + 1e-6))
    weights = np.exp((looks @ looks.T - 1) / alike)
    np.fill_diagonal(weights, 0)
    for _ in range(VOTES):
        votes = worn * _shares(weights @ votes)
    grid = votes.reshape(rows, columns, -1)
    spread = scipy.ndimage.zoom(grid, (CELLS, CELLS, 1), order=1, mode="nearest", grid_mode=True)
    chances = chances.copy()
    chances[..., garments] = own.sum(axis=-1, keepdims=True) * _shares(spread * own**OWN_POWER)
    less, more = sorted((SKIRT, DRESS), key=lambda label: chances[..., label].sum())
    chances[..., more] += chances[..., less]
    chances[..., less] = 0
    return chances


def _shares(votes: np.ndarray) -> np.ndarray:
    return votes / (votes.sum(axis=-1, keepdims=True) + 1e-30)


def largest_figure(person: Mask) -> Mask:
    """The largest region, with the pieces that nearly touch it."""
    figures, _ = scipy.ndimage.label(scipy.ndimage.maximum_filter(person, len(person) // 50 + 1))
    return person & (figures == np.bincount(figures[person], minlength=1).argmax())


def tidied(labels: Labels) -> Labels:
    """Keeps the largest figure. A scrap of skirt, pants or dress joins the largest of the three."""
    labels = labels * largest_figure(labels != BACKGROUND)
    areas = np.bincount(labels.ravel(), minlength=DRESS + 1)
    main = max((SKIRT, PANTS, DRESS), key=lambda label: areas[label])
    for label in (SKIRT, PANTS, DRESS):
        if areas[label] < areas[main] / 3:
            labels[labels == label] = main
    return labels


def without_specks(labels: Labels, garments: Sequence[int] = EDITED) -> Labels:
    """Straightens the outlines between garments, and gives stray pieces to their neighbours."""
    if not labels.any():
        return labels
    least = SPECK * np.count_nonzero(labels)
    shares = maps.blurred(labels[..., None] == garments, 5 * maps.scale_of(labels))
    labels = np.where(np.isin(labels, garments), np.take(garments, shares.argmax(axis=-1)), labels)
    stray = np.zeros(labels.shape, bool)
    for label in garments:
        pieces, _ = scipy.ndimage.label(labels == label)
        stray |= (pieces > 0) & (np.bincount(pieces.ravel()) < least)[pieces]
    return labels[maps.nearest(~stray)].astype(np.uint8)
