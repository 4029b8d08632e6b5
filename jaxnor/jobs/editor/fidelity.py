"""How closely the parser and the two generators reproduce held-out photos."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from tqdm import tqdm

from jaxnor.data_pipeline.photos.labels import BACKGROUND, GARMENTS, TOP, with_true_skirts
from jaxnor.data_pipeline.photos.photo_set import Photos
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.editing import rendering
from jaxnor.editing.networks import Network
from jaxnor.editing.parsing import PhotoParser
from jaxnor.model import lab
from jaxnor.model.editor.parser import sampled


def overlap(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    """Each garment's IoU over all pixels of found and true label maps, and their mean, "iou".

    A garment that is in neither is left out.
    """
    return _ious(np.sum([_areas(*pair) for pair in pairs], axis=0))


def _areas(found: np.ndarray, true: np.ndarray) -> np.ndarray:
    """For each garment, the pixels in both maps and those in either."""
    masks = ((found == label, true == label) for label in range(TOP, TOP + len(GARMENTS)))
    return np.array([((one & other).sum(), (one | other).sum()) for one, other in masks])


def _ious(counts: np.ndarray) -> dict[str, Any]:
    each = {
        name: float(both / either)
        for name, (both, either) in zip(GARMENTS, counts, strict=True)
        if either
    }
    return {"iou": sum(each.values()) / max(len(each), 1)} | each


def of_shapes(vae: Network, parts: Iterable[Arrays]) -> dict[str, float]:
    """Label maps after encoding and decoding."""
    return overlap(
        (vae("decode", vae("encode", part["labels"])).argmax(axis=-1), part["labels"])
        for part in parts
    )


def of_points(parser: Network, parts: Iterable[Arrays]) -> dict[str, float]:
    """The parser's own points, before they are made a mask."""
    pairs = ((parser("logits", part["tokens"]), part["scene_labels"]) for part in parts)
    return overlap((x.argmax(axis=-1), sampled(true, *x.shape[1:3])) for x, true in pairs)


def of_masks(parse: PhotoParser, photos: Photos, split: str) -> dict[str, Any]:
    """Whole photos, parsed as `jaxnor edit` parses them, against the data set's masks.

    "true_skirts" is the same once `with_true_skirts` has been applied to both.
    """
    counts = np.zeros((2, len(GARMENTS), 2))
    for number in tqdm(photos.splits[split], f"parsing {split}", unit=" photos", delay=3):
        photo, true = photos.whole(number)
        found = parse(rendering.reduced(photo))
        masks = found, rendering.resized(true, found)
        counts += _areas(*masks), _areas(*map(with_true_skirts, masks))
    return _ious(counts[0]) | {"true_skirts": _ious(counts[1])}


def of_textures(gan: Network, parts: Iterable[Arrays]) -> dict[str, float]:
    """The mean CIE76 distance between a person's pixels and those generated from their codes."""
    errors = []
    for part in parts:
        made = gan("generate", gan("encode", part["pixels"], part["labels"]), part["labels"])
        gaps = made * lab.SCALE + lab.CENTRE - lab.from_rgb(part["pixels"])
        errors.append(np.linalg.norm(gaps[part["labels"] != BACKGROUND], axis=-1))
    return {"colour_error": float(np.concatenate(errors).mean())}
