"""The items that a request gives, and those that an answer names."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import shown_order
from jaxnor.data_pipeline.catalogue.outfits import MOST_ITEMS
from jaxnor.data_pipeline.errors import InputError
from jaxnor.model.interface import Items
from jaxnor.recommend.answers import Worn
from jaxnor.storage.index import Index


class Piece(NamedTuple):
    """One given item. A photo has a name for an id, and such attributes as are plain to see."""

    id: str
    kind: str
    features: Items
    attributes: Mapping[str, str]
    is_photo: bool = False


def piece_of(index: Index, number: int) -> Piece:
    """An item of an index."""
    features = index.items(np.array([number]))
    return Piece(index.ids[number], index.kinds[number], features, index.attributes_of(number))


def check_count(count: int, most: int = MOST_ITEMS) -> None:
    """Refuses a request with no items, or too many."""
    if not count:
        raise InputError("give at least one item")
    if count > most:
        raise InputError(f"an outfit has at most {MOST_ITEMS} items")


def distinct(pieces: Sequence[Piece], most: int = MOST_ITEMS) -> list[Piece]:
    """An item that is given twice counts once."""
    once = {(piece.id, piece.kind, piece.is_photo): piece for piece in pieces}
    check_count(len(once), most)
    return list(once.values())


def stacked(items: Sequence[Items]) -> Items:
    """Several sets of rows as one."""
    return jax.tree.map(lambda *xs: np.concatenate(xs), *items)


def features_of(pieces: Sequence[Piece]) -> Items:
    """A row for each piece."""
    return stacked([piece.features for piece in pieces])


def worn(index: Index, numbers: Iterable[int]) -> list[Worn]:
    """Items of an index, as an answer names them."""
    return [Worn(index.ids[number], index.kinds[number]) for number in numbers]


def in_order(items: Iterable[Worn]) -> list[Worn]:
    """As a look is shown."""
    return sorted(items, key=lambda item: shown_order(item.kind))
