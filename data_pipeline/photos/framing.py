"""The window on a photo that a network sees."""

import dataclasses
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, UInt8
from PIL import Image

from .labels import BACKGROUND, Labels, with_true_skirts

PARSED_ASPECT = 2 / 3  # The parser's window, which is then stretched to its pictures.
PERSON_MARGIN = 1.06  # Leaves a garment room to grow.
WHOLE_SHARE = 0.3  # Of the parser's second views, which teach it to find the person.

Pixels = UInt8[np.ndarray, "height width 3"]
Size = tuple[int, int]  # A height and a width.


@dataclasses.dataclass(frozen=True)
class PhotoSpec:
    """From the editor's `data` settings."""

    height: int
    width: int
    parsed_size: int
    skip_bad_pictures: bool = False
    close_up_width: int = 0
    true_skirts: bool = False

    @property
    def size(self) -> Size:
        """Of the generators' pictures."""
        return self.height, self.width

    @property
    def scene(self) -> Size:
        """Of the parser's pictures."""
        return self.parsed_size, self.close_up_width or self.parsed_size

    @property
    def views(self) -> int:
        """How many of them each photo gives."""
        return 2 if self.close_up_width else 1

    def as_edited(self, labels: Labels) -> Labels:
        """A data set's labels, or the parser's, as the editor takes them."""
        return with_true_skirts(labels) if self.true_skirts else labels


class Frame(NamedTuple):
    """A box in a photo's pixels. It may reach past the photo, where it is black."""

    left: int
    top: int
    width: int
    height: int

    @classmethod
    def around(cls, inside: Bool[np.ndarray, "y x"], aspect: float, margin: float = 1) -> "Frame":
        """The box of this width over height that is centred on a region and holds it."""
        rows, columns = (np.flatnonzero(inside.any(axis=axis)) for axis in (1, 0))
        tall, wide = (int(np.ptp(x)) + 1 for x in (rows, columns))
        height = round(margin * max(tall, wide / aspect))
        width = max(1, round(height * aspect))
        left = int(columns[0]) + (wide - width) // 2
        return cls(left, int(rows[0]) + (tall - height) // 2, width, height)

    @classmethod
    def of_person(cls, labels: Labels, size: Size, margin: float = PERSON_MARGIN) -> "Frame":
        """The window on a person, for pictures of this size."""
        return cls.around(labels != BACKGROUND, size[1] / size[0], margin)

    @classmethod
    def of_photo(cls, pixels: np.ndarray) -> "Frame":
        """The parser's window on a whole photo."""
        return cls.around(np.ones(pixels.shape[:2], bool), PARSED_ASPECT)

    def crop(self, picture: np.ndarray, size: Size) -> np.ndarray:
        """The window's part of a photo or of a label map, at this size."""
        box = self.left, self.top, self.left + self.width, self.top + self.height
        method = Image.Resampling.BICUBIC if picture.ndim == 3 else Image.Resampling.NEAREST
        return np.asarray(Image.fromarray(picture).crop(box).resize(size[::-1], method))

    def restore(self, maps: Float[np.ndarray, "y x map"], shape: tuple[int, ...]) -> np.ndarray:
        """Maps over the window, laid back on a photo of this shape; zero outside."""
        planes = []
        for plane in np.moveaxis(maps.astype(np.float32), -1, 0):
            whole = Image.new("F", (shape[1], shape[0]))
            whole.paste(Image.fromarray(plane).resize(self[2:], Image.Resampling.BICUBIC), self[:2])
            planes.append(np.asarray(whole))
        return np.stack(planes, axis=-1)


def person(photo: Pixels, labels: Labels, size: Size) -> dict[str, np.ndarray]:
    """The generators' view: the person alone on black."""
    frame = Frame.of_person(labels, size)
    alone = photo * (labels != BACKGROUND)[..., None]
    return {"pixels": frame.crop(alone, size), "labels": frame.crop(labels, size)}


def parser_views(photo: Pixels, labels: Labels, spec: PhotoSpec) -> dict[str, np.ndarray]:
    """The whole photo or, for close-ups, the person and then the mirror image from further off."""
    frames = [Frame.of_photo(photo)]
    if spec.close_up_width:
        rng = np.random.default_rng(int(labels.sum()))
        wider = Frame.of_person(labels, spec.scene, rng.uniform(1.0, 1.2))
        second = frames[0] if rng.random() < WHOLE_SHARE else wider
        frames = [Frame.of_person(labels, spec.scene), second]
    views = {}
    for name, picture in (("scene", photo), ("scene_labels", labels)):
        first, *others = (frame.crop(picture, spec.scene) for frame in frames)
        views[name] = np.stack([first, *map(np.fliplr, others)])
    return views


def cut_out(photo: Pixels, inside: Bool[np.ndarray, "y x"]) -> Image.Image:
    """A region alone on white."""
    on_white = Image.fromarray(np.where(inside[..., None], photo, np.uint8(255)))
    return on_white.crop(Image.fromarray(inside).getbbox())
