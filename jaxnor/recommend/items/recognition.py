"""Telling what a query's photo shows."""

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import with_article
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.stores.feature_cache import Arrays
from jaxnor.pretrained import tagging
from jaxnor.storage.index import Index
from jaxnor.storage.trained import Trained

CONTRADICTS_FROM = 0.95  # With this confidence in another kind, a stated kind is refused.
COMPARED = 4096  # The most of the run's items among which a photo's nearest is sought.
_GARMENTS = frozenset({"outerwear", "top", "dress", "bottom"})  # A model often wears several.


class UnsuitablePhotoError(InputError):
    """Its message follows the photo's name."""


def recognised(
    trained: Trained, items: Index, pixels: np.ndarray, seen: Arrays, stated: str | None
) -> tuple[str, dict[str, str]]:
    """A photo's kind, and those of its colour, type and pattern that are sure.

    The backbone's text tower tells the usual kinds. One that the run lacks stands if it is sure,
    and a dress always does. For kinds of the catalogue's own, or without a text tower, the kind is
    that of the run's most similar item.
    """
    tagger = trained.features.tagger_of([stated] if stated else trained.kinds)
    if tagger is None:
        return stated or _nearest_kind(items, seen), {}
    raw = trained.features.raw(seen)
    [tags] = tagger(raw)
    if tags.is_doubtful and trained.backbone and trained.backbone.recipe.kept:
        raw = trained.backbone.plain.of_pixels(pixels[None])
        [tags] = tagger(raw)
    if tags.kind is None:
        raise UnsuitablePhotoError("shows no garment or accessory")
    is_sure = tags.kind_confidence >= CONTRADICTS_FROM
    shows = f"shows {with_article(tags.kind)}"
    if stated and stated != tags.kind and is_sure and not {stated, tags.kind} <= _GARMENTS:
        raise UnsuitablePhotoError(f"{shows}, not {with_article(stated)}")
    if stated or not (tags.kind == "dress" or tags.kind_confidence >= tagging.SURE):
        [tags] = tagger(raw, [stated] if stated else trained.kinds)
    labels = sure_labels(tags)
    if tags.kind == "dress" or labels.get("type") == "skirt":
        labels["gender"] = "women"  # So that the rules offer no menswear with it.
    return str(tags.kind), labels


def sure_labels(tags: tagging.Tags) -> dict[str, str]:
    """Those that a sentence may state."""
    names = ("colour", "type", "pattern")
    return {x: getattr(tags, x) for x in names if getattr(tags, f"{x}_confidence") >= tagging.SURE}


def _nearest_kind(items: Index, seen: Arrays) -> str:
    numbers = np.arange(0, len(items), -(-len(items) // COMPARED))
    [summary] = seen["summary"].astype(np.float32)
    stored = np.asarray(items.items(numbers).regions)[:, 0, : len(summary)]
    return items.kinds[numbers[np.square(stored - summary).sum(axis=1).argmin()]]
