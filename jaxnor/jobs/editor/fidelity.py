"""How closely the parser and the two generators reproduce held-out photos."""

from collections.abc import Iterable

import numpy as np

from jaxnor.data_pipeline.photos.labels import BACKGROUND, GARMENTS, TOP
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.editing import parsing
from jaxnor.editing.networks import Network
from jaxnor.model.editor import lab
from jaxnor.model.editor.parser import sampled


def overlap(pairs: Iterable[tuple[np.ndarray, np.ndarray]]) -> dict[str, float]:
    """Each garment's IoU over all pixels of found and true label maps, and their mean, "iou".

    A garment that is in neither is left out.
    """
    counts = np.zeros((len(GARMENTS), 2))
    for found, true in pairs:
        for row, label in zip(counts, range(TOP, TOP + len(GARMENTS)), strict=True):
            one, other = found == label, true == label
            row += (one & other).sum(), (one | other).sum()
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


def of_parses(parser: Network, parts: Iterable[Arrays]) -> dict[str, float]:
    """With "scene", whole masks as `jaxnor edit` makes them; without, the parser's own points."""

    def compared(part: Arrays) -> Iterable[tuple[np.ndarray, np.ndarray]]:
        logits, true = parser("logits", part["tokens"]), part["scene_labels"]
        if "scene" in part:
            sharp = map(parsing.sharpened, logits, part["scene"])
            masks = (parsing.tidied(x.argmax(axis=-1).astype(np.uint8)) for x in sharp)
            return zip(masks, true, strict=True)
        return [(logits.argmax(axis=-1), sampled(true, logits.shape[1]))]

    return overlap(pair for part in parts for pair in compared(part))


def of_textures(gan: Network, parts: Iterable[Arrays]) -> dict[str, float]:
    """The mean CIE76 distance between a person's pixels and those generated from their codes."""
    errors = []
    for part in parts:
        made = gan("generate", gan("encode", part["pixels"], part["labels"]), part["labels"])
        gaps = made * lab.SCALE + lab.CENTRE - lab.from_rgb(part["pixels"])
        errors.append(np.linalg.norm(gaps[part["labels"] != BACKGROUND], axis=-1))
    return {"colour_error": float(np.concatenate(errors).mean())}
