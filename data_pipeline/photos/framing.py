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
    def scene(self) -> tuple[int, int]:
        """The height and width of the parser's pictures."""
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
    right: int
    bottom: int

    @classmethod
    def around(cls, inside: Bool[np.ndarray, "y x"], aspect: float, margin: float = 1) -> "Frame":
        """The box of this width over height that is centred on a region and holds it."""
        rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
        tall, wide = np.ptp(rows) + 1, np.ptp(columns) + 1
        height = round(margin * max(tall, wide / aspect))
        width = max(1, round(height * aspect))
        left, top = int(columns[0] + (wide - width) // 2), int(rows[0] + (tall - height) // 2)
        return cls(left, top, left + width, top + height)

    @classmethod
    def of_person(
        cls, labels: Labels, shape: tuple[int, int], margin: float = PERSON_MARGIN
    ) -> "Frame":
        """The window on a person, for pictures of this height and width."""
        return cls.around(labels != BACKGROUND, shape[1] / shape[0], margin)

    @classmethod
    def of_photo(cls, pixels: np.ndarray) -> "Frame":
        """The parser's window on a whole photo."""
        return cls.around(np.ones(pixels.shape[:2], bool), PARSED_ASPECT)

    def pixels(self, photo: UInt8[np.ndarray, "y x 3"], shape: tuple[int, int]) -> np.ndarray:
        """The window's content at this height and width."""
        window = Image.fromarray(photo).crop(self)
        return np.asarray(window.resize(shape[::-1], Image.Resampling.BICUBIC))

    def labels(self, labels: Labels, shape: tuple[int, int]) -> Labels:
        """The same for a label map."""
        window = Image.fromarray(labels).crop(self)
        return np.asarray(window.resize(shape[::-1], Image.Resampling.NEAREST))

    def restore(self, maps: Float[np.ndarray, "y x map"], shape: tuple[int, ...]) -> np.ndarray:
        """Maps over the window, laid back on a photo of this height and width; zero outside."""
        size, laid = (self.right - self.left, self.bottom - self.top), []
        for plane in np.moveaxis(maps.astype(np.float32), -1, 0):
            whole = Image.new("F", (shape[1], shape[0]))
            whole.paste(Image.fromarray(plane).resize(size, Image.Resampling.BICUBIC), self[:2])
            laid.append(np.asarray(whole))
        return np.stack(laid, axis=-1)


def person(
    photo: UInt8[np.ndarray, "y x 3"], labels: Labels, shape: tuple[int, int]
) -> tuple[Frame, dict[str, np.ndarray]]:
    """The generators' view: the person alone on black, as "pixels" and "labels"."""
    frame, alone = Frame.of_person(labels, shape), photo * (labels != BACKGROUND)[..., None]
    return frame, {"pixels": frame.pixels(alone, shape), "labels": frame.labels(labels, shape)}


def close_ups(
    photo: UInt8[np.ndarray, "y x 3"], labels: Labels, shape: tuple[int, int]
) -> list[tuple[np.ndarray, Labels]]:
    """Two views to train the parser on: the person, and the mirror image from further off."""
    rng, close = np.random.default_rng(int(labels.sum())), Frame.of_person(labels, shape)
    wider = Frame.of_person(labels, shape, rng.uniform(1.0, 1.2))
    second = Frame.of_photo(photo) if rng.random() < WHOLE_SHARE else wider
    return [
        (close.pixels(photo, shape), close.labels(labels, shape)),
        (second.pixels(photo, shape)[:, ::-1], second.labels(labels, shape)[:, ::-1]),
    ]


def cut_out(photo: UInt8[np.ndarray, "y x 3"], inside: Bool[np.ndarray, "y x"]) -> Image.Image:
    """A region alone on white."""
    on_white = Image.fromarray(np.where(inside[..., None], photo, np.uint8(255)))
    return on_white.crop(Image.fromarray(inside).getbbox())
