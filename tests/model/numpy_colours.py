"""Colour statistics in NumPy, as an independent implementation of `jaxnor.model.colours`."""

import numpy as np
from jaxtyping import Bool, Float, Shaped, UInt8

LEVELS = 6  # For each of red, green and blue.
SIDE = 56  # Pictures are sampled down to about this many pixels a side.
BACKDROP_DISTANCE = 14
_TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


def backdrop(pixels: UInt8[np.ndarray, "size size 3"]) -> Float[np.ndarray, "3"]:
    """The median colour of the four corners."""
    reach = max(1, len(pixels) // 28)
    edges = np.r_[:reach, -reach:0]
    return np.median(pixels[np.ix_(edges, edges)].reshape(-1, 3), axis=0).astype(np.float32)


def garment_mask(pixels: UInt8[np.ndarray, "size size 3"]) -> Bool[np.ndarray, "size size"]:
    """What differs from the backdrop, and the centre, which finds a white shirt on white."""
    mask = np.abs(pixels - backdrop(pixels)).max(axis=-1) > BACKDROP_DISTANCE
    centre = slice(len(pixels) * 7 // 16, len(pixels) * 9 // 16 + 1)
    mask[centre, centre] |= mask.mean() < 0.1
    return mask


def sampled(pixels: UInt8[np.ndarray, "size size 3"]) -> UInt8[np.ndarray, "side side 3"]:
    """The picture at about `SIDE` pixels a side."""
    stride = max(1, len(pixels) // SIDE)
    return pixels[::stride, ::stride]


def histogram(pixels: UInt8[np.ndarray, "size size 3"]) -> Float[np.ndarray, " bin"]:
    """The `tally` of a garment on a plain backdrop."""
    pixels = sampled(pixels)
    return tally(pixels[garment_mask(pixels)])


def tally(pixels: UInt8[np.ndarray, "pixel 3"]) -> Float[np.ndarray, " bin"]:
    """Square roots of the pixels' share in each RGB cell: a unit vector.

    A pixel is split between its eight nearest cells, so close shades get close vectors.
    """
    levels = pixels.T.astype(np.float32) * (LEVELS - 1) / 255
    red, green, blue = np.maximum(0, 1 - np.abs(levels[..., None] - np.arange(LEVELS)))
    counts = (red[:, :, None] * green[:, None, :]).reshape(len(red), -1).T @ blue
    return np.sqrt(counts.ravel() / len(red)).astype(np.float32)


def lab(rgb: Shaped[np.ndarray, "*pixel 3"]) -> Float[np.ndarray, "*pixel 3"]:
    """CIELAB, in which distances are roughly as they are seen, from sRGB of 0 to 255."""
    x = rgb / 255
    linear = np.where(x > 0.04045, ((x + 0.055) / 1.055) ** 2.4, x / 12.92)
    xyz = linear @ (_TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)).T
    f = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz / (3 * (6 / 29) ** 2) + 4 / 29)
    return f @ np.array([[0, 500, 0], [116, -500, 200], [0, 0, -200]]) - [16, 0, 0]
