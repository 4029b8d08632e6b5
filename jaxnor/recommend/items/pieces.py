"""The items that a request gives."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxnor.data_pipeline.catalogue.outfits import MOST_ITEMS
from jaxnor.data_pipeline.errors import InputError
from jaxnor.model.interface import Items, OutfitModel, stacked
from jaxnor.storage.index import Index


class Piece(NamedTuple):
    """One given item. A photo has a name for an id, and such attributes as are plain to see."""

    id: str
    kind: str
    features: Items
    attributes: Mapping[str, str]
    is_photo: bool = False
    pixels: Any = None  # A photo's.


def piece_of(index: Index, number: int) -> Piece:
    """An item of an index."""
    features = index.items(np.array([number]))
    return Piece(index.ids[number], index.kinds[number], features, index.attributes_of(number))


def features_of(pieces: Sequence[Piece]) -> Items:
    """A row for each piece."""
    return stacked([piece.features for piece in pieces])


def appearance(items: Items) -> np.ndarray:
    """Eq. 3's global features, or the vector of a model that has no regions."""
    regions = np.asarray(items.regions)
    return regions.mean(axis=1, dtype=np.float32) if regions.size else np.asarray(items.vector)


def check_count(count: int) -> None:
    """Refuses a request with no items, or too many."""
    if not count:
        raise InputError("give at least one item")
    if count > MOST_ITEMS:
        raise InputError(f"an outfit has at most {MOST_ITEMS} items")


def order_for(model: OutfitModel, kinds: Sequence[str]) -> list[int]:
    """The order in which the model takes an outfit of these kinds, if it can score one."""
    if len(kinds) < 2:
        raise InputError("an outfit needs at least two different items")
    check_count(len(kinds))
    return model.arranged(kinds)


def arranged(model: OutfitModel, pieces: Sequence[Piece]) -> list[Piece]:
    """Pieces in that order."""
    return [pieces[at] for at in order_for(model, [piece.kind for piece in pieces])]
