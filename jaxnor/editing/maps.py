"""Resizing, measuring, averaging and warping the maps of a picture."""

import numpy as np
from jaxtyping import Bool, Float
from PIL import Image
from scipy.ndimage import distance_transform_edt, gaussian_filter, map_coordinates

from jaxnor.data_pipeline.photos.framing import Pixels
from jaxnor.data_pipeline.photos.labels import Labels

WORKING_SIDE = 900  # Larger photos are edited at this size, and the difference is enlarged.
USUAL_HEIGHT = 760  # Lengths in pixels are stated for a person this tall.

Mask = Bool[np.ndarray, "height width"]
Map = Float[np.ndarray, "height width"]
Colours = Float[np.ndarray, "height width 3"]  # In Lab.
Offsets = Float[np.ndarray, "height width 2"]  # In rows and columns, to where a pixel comes from.


def reduced(photo: Pixels) -> Pixels:
    """The photo at its working size."""
    picture = Image.fromarray(photo)
    picture.thumbnail((WORKING_SIDE, WORKING_SIDE))
    return np.asarray(picture)


def resized(values: np.ndarray, like: np.ndarray, smooth: bool = False) -> np.ndarray:
    """A map or a picture at another's height and width."""
    method = Image.Resampling.BILINEAR if smooth else Image.Resampling.NEAREST
    return np.asarray(Image.fromarray(values).resize(like.shape[1::-1], method))


def scale_of(labels: Labels) -> float:
    """The person's height over the usual one."""
    return float(np.ptp(np.flatnonzero(labels.any(axis=1))) + 1) / USUAL_HEIGHT


def depth(inside: Mask) -> Map:
    """The distance to a region's outline: positive inside it, and negative outside."""
    inwards = distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]
    return np.where(inside, inwards - 0.5, 0.5 - distance_transform_edt(~inside))


def nearest(inside: Mask) -> tuple[np.ndarray, ...]:
    """An index that gives each pixel the value of the nearest one in a region."""
    return tuple(distance_transform_edt(~inside, return_distances=False, return_indices=True))


def blurred(values: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian average over a map's rows and columns."""
    return gaussian_filter(values.astype(np.float32), sigma, truncate=3, axes=(0, 1))


def averaged(values: np.ndarray, weight: np.ndarray, sigma: float) -> np.ndarray:
    """The same, counting each pixel by its weight. Zero where none is near."""
    weight = weight.reshape(weight.shape + (1,) * (values.ndim - 2))
    return blurred(values * weight, sigma) / (blurred(weight, sigma) + 1e-6)


def ramp(x: np.ndarray, start: float, end: float) -> np.ndarray:
    """Goes smoothly from 0 at `start` to 1 at `end`."""
    share = np.clip((x - start) / (end - start), 0, 1)
    return (share * share * (3 - 2 * share)).astype(np.float32)


def sampled(values: np.ndarray, offsets: Offsets) -> np.ndarray:
    """Each pixel takes the value that lies some rows and columns away from it."""
    places = np.indices(offsets.shape[:2]) + np.moveaxis(offsets, -1, 0)
    planes = np.moveaxis(np.atleast_3d(values).astype(np.float32), -1, 0)
    found = [map_coordinates(x, places, order=1, mode="nearest") for x in planes]
    return np.stack(found, axis=-1).reshape(values.shape)
