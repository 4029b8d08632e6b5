"""Finding the garment in a photo: on a bed, on a floor or on a person. It needs no network.

Stored runs depend on these masks. As in `colours.py`, a function takes one picture and never
branches.
"""

import jax
import jax.numpy as jnp
import numpy as np

from jaxnor.model import colours
from jaxnor.model.arrays import Array, Float, Shaped
from jaxnor.model.colours import Mask, Picture
from jaxnor.model.lab import from_rgb

ROUNDS = 4
CELL = np.array([[[9, 5, 5]]], np.float32)  # Of the colour models. Shading moves lightness most.
CELLS = (12, 38, 41)  # So many span all of sRGB in CIELAB.

Lab = Float[Array, "side side 3"]
Map = Float[Array, "side side"]


def histogram(pixels: Shaped[Array, "size size 3"]) -> Float[Array, " bin"]:
    """The garment's colours. For one alone on a plain backdrop, this is `colours.histogram`."""
    small = colours.sampled(pixels)
    return colours.tally(small.reshape(-1, 3), mask(small).ravel())


def mask(pixels: Picture) -> Mask:
    """The pixels of the garment in the middle of a small picture. There is at least one."""
    lab = from_rgb(pixels)
    side = len(pixels)
    skin = _skin_coloured(lab)
    contrast = _contrast(pixels)
    rows, columns = np.abs(np.indices((side, side)) / max(1, side - 1) * 2 - 1)

    # White clothes differ little from the backdrop, and so do the blurred edges of limbs.
    in_studio = jnp.where(_eroded(contrast > 3), 1.5 - 4 * rows**2 - 4.0 * skin, -jnp.inf)
    middle = jnp.asarray(np.maximum(rows, columns) <= max(0.4, rows.min()))
    is_tan = skin.mean(where=middle) >= 0.4  # The garment itself, then.
    elsewhere = 1.5 - 5 * (rows**3 + columns**3) - 3.0 * _like_border(lab) - 2.0 * (skin & ~is_tan)

    is_studio = _is_studio(lab)
    found = _segment(lab, jnp.where(is_studio, in_studio, elsewhere))
    is_alone = is_studio & ~_is_person(contrast > 2 * colours.BACKDROP_DISTANCE, skin)
    otherwise = jnp.where(is_studio, colours.off_backdrop(pixels), middle)
    return jnp.where(is_alone | (found.mean() <= 0.02), otherwise, found)


def _skin_coloured(lab: Lab) -> Mask:
    """Skin of any tone has much the same hue, and a moderate chroma."""
    lightness, a, b = jnp.moveaxis(lab, -1, 0)
    hue = jnp.degrees(jnp.arctan2(b, a))
    chroma = jnp.hypot(a, b)
    return (hue > 28) & (hue < 68) & (chroma > 11) & (chroma < 42) & (lightness > 15)


def _edges(lab: Lab) -> Float[Array, "4 side 3"]:
    return jnp.stack([lab[0], lab[-1], lab[:, 0], lab[:, -1]])


def _within(apart: Float[Array, "*pair 3"], distance: float) -> Shaped[Array, "*pair"]:
    return apart[..., 0] ** 2 + apart[..., 1] ** 2 + apart[..., 2] ** 2 < distance**2


def _is_studio(lab: Lab) -> Array:
    """Whether most of the border is smooth, light and neutral, or else of exactly one colour."""
    edges = _edges(lab)
    usual = jnp.median(edges.reshape(-1, 3), axis=0)
    is_light = (usual[0] > 80) & (jnp.hypot(usual[1], usual[2]) < 10)
    smooth = _within(jnp.diff(edges, axis=1), 1.0).mean()
    even = _within(edges - usual[None, None], 1.0).mean()
    return jnp.where(is_light, smooth, even) > 0.75


def _contrast(pixels: Picture) -> Map:
    """How far each pixel is from the backdrop, which may darken from one row to the next."""
    backdrops = colours.backdrop(pixels)[None, None], pixels[:, :1], pixels[:, -1:]
    return jnp.stack([jnp.abs(pixels - x).max(axis=-1) for x in backdrops]).min(axis=0)


def _eroded(inside: Mask) -> Mask:
    around = jnp.pad(inside, 1)
    return inside & around[:-2, 1:-1] & around[2:, 1:-1] & around[1:-1, :-2] & around[1:-1, 2:]


def _like_border(lab: Lab) -> Mask:
    """The pixels of a colour that fills much of the border, or crosses the picture like a plank."""
    x = lab / (CELL * np.array([2, 1, 1], np.float32))
    border = _edges(x).reshape(-1, 3)[::4]
    common = _within(x[:, :, None] - border[None, None], 1.0).mean(axis=-1) > 0.3
    ends = x[:1], x[-1:], x[:, :1], x[:, -1:]
    top, bottom, left, right = (_within(x - end, 0.5) for end in ends)
    return common | top & bottom | left & right


def _is_person(figure: Mask, skin: Mask) -> Array:
    """Whether a figure is partly skin, and is cut by the frame or has a head."""
    bare = skin.mean(where=figure)
    is_cut = jnp.maximum(figure[0].mean(), figure[-1].mean()) > 0.1
    filled = figure.any(axis=1)
    widths = figure.sum(axis=1)
    head = filled & (jnp.cumsum(filled) <= filled.sum() // 8 + 1)
    spans = len(figure) - figure.argmax(axis=1) - figure[:, ::-1].argmax(axis=1)
    has_head = (
        (filled.sum() > 0.8 * len(figure))
        & (spans.max(where=head, initial=0) < 0.6 * widths.max())
        & (widths.sum(where=head) > 0.9 * spans.sum(where=head))
        & (skin.mean(where=figure & head[:, None]) > 0.25 + bare / 2)
    )
    return (figure.mean() >= 0.1) & (bare > 0.03) & (bare < 0.85) & (is_cut | has_head)


def _segment(lab: Lab, prior: Map) -> Mask:
    """Alternates between the colours of the garment and of the rest, and the pixels of each.

    `prior` has the log odds that a pixel is the garment's; minus infinity keeps it out of both.
    """
    cells = ((lab - lab.min(axis=(0, 1), keepdims=True)) / CELL).astype(int)
    cell = jnp.ravel_multi_index(tuple(jnp.moveaxis(cells, -1, 0)), CELLS, mode="clip")
    known = jnp.isfinite(prior)

    def log_density(weights: Map) -> Map:
        weights = jnp.where(known, weights, 0)
        counts = jnp.zeros(np.prod(CELLS)).at[cell].add(weights / (weights.sum() + 1e-6))
        smooth = _blurred(counts.reshape(CELLS), 0.6, "constant")
        return jnp.log(smooth.ravel()[cell] + 1e-4)

    def improved(_: Array, chance: Map) -> Map:
        garment, rest = jax.vmap(log_density)(jnp.stack([chance, 1 - chance]))
        neighbours = _blurred(2 * chance - 1, 1.5, "symmetric")
        return jax.nn.sigmoid(prior + 1.5 * jnp.clip(garment - rest, -3, 3) + neighbours)

    return jax.lax.fori_loop(0, ROUNDS, improved, jax.nn.sigmoid(2 * prior)) > 0.5


def _blurred(x: Array, sigma: float, beyond: str) -> Array:
    """A Gaussian filter along each axis, as a product. `beyond` is a mode of `np.pad`."""
    reach = int(4 * sigma + 0.5)
    taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    for length in x.shape:  # Each product moves its axis to the end.
        rows = np.pad(np.eye(length), ((reach, reach), (0, 0)), beyond)  # type: ignore[call-overload]
        matrix = sum(tap * rows[at : at + length] for at, tap in enumerate(taps / taps.sum()))
        x = jnp.tensordot(x, np.float32(matrix), (0, 1), precision="highest")
    return x
