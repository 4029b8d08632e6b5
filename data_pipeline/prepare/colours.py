"""Colour statistics of a garment photographed on a plain backdrop."""

import numpy as np
from jaxtyping import Bool, Float, UInt8

LEVELS = 6  # For each of red, green and blue.
SIDE = 56  # Pictures are sampled down to about this many pixels a side.
BACKDROP_DISTANCE = 14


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


def histogram(pixels: UInt8[np.ndarray, "size size 3"]) -> Float[np.ndarray, " bin"]:
    """Square roots of the garment's share in each RGB cell: a unit vector.

    A pixel is split between its eight nearest cells, so close shades get close vectors.
    """
    stride = max(1, len(pixels) // SIDE)
    pixels = pixels[::stride, ::stride]
    levels = pixels[garment_mask(pixels)].T.astype(np.float32) * (LEVELS - 1) / 255
    red, green, blue = np.maximum(0, 1 - np.abs(levels[..., None] - np.arange(LEVELS)))
    counts = (red[:, :, None] * green[:, None, :]).reshape(len(red), -1).T @ blue
    return np.sqrt(counts.ravel() / len(red)).astype(np.float32)
