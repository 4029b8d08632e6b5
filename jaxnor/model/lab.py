"""sRGB to and from CIE Lab under D65, for NumPy and JAX arrays alike."""

from typing import Any

import jax.numpy as jnp
import numpy as np

_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
_TO_XYZ = (_XYZ / _XYZ.sum(axis=1, keepdims=True)).T.astype(np.float32)  # White becomes (1, 1, 1).
_TO_LAB = np.array([[0, 500, 0], [116, -500, 200], [0, 0, -200]], np.float32)
_OFFSET = np.array([16, 0, 0], np.float32)
_KNEE = 6 / 29
# The networks see (lab - CENTRE) / SCALE, which is 8-bit Lab scaled to [-1, 1].
CENTRE = np.array([50, 0, 0], np.float32)
SCALE = np.array([50, 128, 128], np.float32)


def from_rgb(rgb: Any) -> Any:
    """From [..., 3] in 0 to 255."""
    xp = rgb.__array_namespace__()
    x = rgb.astype("float32") / 255
    xyz = _times(xp.where(x > 0.04045, ((x + 0.055) / 1.055) ** 2.4, x / 12.92), _TO_XYZ)
    bent = xp.where(xyz > _KNEE**3, xp.cbrt(xyz), xyz / (3 * _KNEE**2) + 4 / 29)
    return _times(bent, _TO_LAB) - _OFFSET


def to_rgb(lab: Any) -> Any:
    """Back to floats in 0 to 255. Colours that sRGB lacks are clipped."""
    xp = lab.__array_namespace__()
    bent = _times(lab + _OFFSET, np.linalg.inv(_TO_LAB))
    xyz = xp.where(bent > _KNEE, bent**3, 3 * _KNEE**2 * (bent - 4 / 29))
    x = xp.clip(_times(xyz, np.linalg.inv(_TO_XYZ)), 0, 1)
    curved = 1.055 * xp.maximum(x, 0.003) ** (1 / 2.4) - 0.055  # The root's slope is infinite at 0.
    return 255 * xp.where(x > 0.0031308, curved, 12.92 * x)


def _times(x: Any, matrix: np.ndarray) -> Any:
    """In full float32. An accelerator's default is coarser, and Lab magnifies its errors."""
    return x @ matrix if isinstance(x, np.ndarray) else jnp.matmul(x, matrix, precision="highest")
