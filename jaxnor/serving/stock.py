"""One index as the server offers it: warmed, browsable, and with the filters that suit it."""

import collections
from typing import Any

import numpy as np

from jaxnor.data_pipeline.catalogue.items import number_of, values_in
from jaxnor.data_pipeline.catalogue.kinds import known_kind, shown_order
from jaxnor.data_pipeline.files import pictures
from jaxnor.recommend.engine import Engine
from jaxnor.recommend.rules import is_sold_out
from jaxnor.recommend.wording import Wish
from jaxnor.serving import replies, warming
from jaxnor.storage.index import Index

MOST_DESCRIBED = 10_000  # The most items whose pictures are compared with a description.
MOST_WORDS = 8  # A longer description is not sought in the attributes.
MOST_CELLS = 2000  # An attribute with more different cells is free text,
MOST_CHOICES = 60  # and one with more values is too long a menu.
MOST_FILTERS = 6
MEASURED = 15  # Pictures, for their usual shape.
_OFFERED_FIRST = ("colour", "color", "pattern", "type", "gender", "material", "brand")
_NOT_OFFERED = ("title", "description", "link", "price", "stock", "product", "skus", "group")


class Stock:
    """A request takes one of these at its start, and so sees one index."""

    def __init__(self, engine: Engine) -> None:
        warming.warm_index(engine)
        self.engine, index = engine, engine.index
        self.kinds = sorted(index.kinds.names, key=shown_order)
        self.filters, self.prices = _filters(index, engine.whole_outfits), _prices(index)
        self.picture_shape = _picture_shape(index)
        turns = np.zeros(len(index), np.int64)
        for place, kind in enumerate(self.kinds):
            own = index.kinds.are(kind)
            turns[own] = np.arange(own.sum()) * len(self.kinds) + place
        self._order = np.argsort(turns)  # The kinds take turns, so a first page shows them all.

    def located(self, name: str, *, trained: bool) -> tuple[Index, int]:
        """An item by its id or SKU. With `trained`, one of the run's own will do."""
        index = self.engine.index
        index = self.engine.own if trained and name not in index.named else index
        return index, number_of(index.named, index.kinds, name)

    def listed(self, index: Index, number: int) -> replies.Listed:
        """An item with its attributes."""
        attributes = index.attributes_of(number)
        return replies.Listed(
            id=index.ids[number],
            kind=index.kinds[number],
            attributes=attributes,
            available=index is self.engine.index and not is_sold_out(attributes.get("stock", "")),
        )

    def matching(self, kind: str | None, contains: str, where: Any) -> np.ndarray:
        """The items of a kind, or of any, that have every word and pass the filters."""
        engine = self.engine
        mask = engine.index.containing(contains.split())
        if kind is not None:
            mask &= engine.index.kinds.are(known_kind(kind, engine.kinds))
        if (passing := engine.mask(where)) is not None:
            mask &= passing
        return self._order[mask[self._order]]

    def described(self, numbers: np.ndarray, text: str, wish: Wish) -> np.ndarray:
        """Those with the words in their attributes, then the others; each the best fit first.

        Of too many others, an evenly spread sample is taken.
        """
        index, words = self.engine.index, text.split()
        named = index.containing(words) if len(words) <= MOST_WORDS else np.zeros(len(index), bool)
        first = _spread(numbers[named[numbers]], MOST_DESCRIBED)
        rest = _spread(numbers[~named[numbers]], MOST_DESCRIBED - len(first))
        if not len(chosen := np.concatenate([first, rest])):
            return chosen
        return chosen[np.lexsort((-wish.closeness(index, chosen), ~named[chosen]))]


def _spread(numbers: np.ndarray, most: int) -> np.ndarray:
    count = min(len(numbers), most)
    return np.sort(numbers)[np.linspace(0, len(numbers), count, endpoint=False, dtype=int)]


def _picture_shape(index: Index) -> float:
    """The usual width of a picture over its height, within what a page can lay out."""
    found = filter(None, map(index.thumbnail, _spread(np.arange(len(index)), MEASURED)))
    shapes = [np.divide(*pictures.upright(content).size) for content in found]
    return float(np.clip(np.median(shapes or [1]), 0.6, 1.4))


def _filters(index: Index, whole_outfits: bool) -> list[replies.Choice]:
    """A filter holds for all that a look adds, so one for whole outfits must cut across kinds."""
    names = [name for name in _OFFERED_FIRST if name in index.attribute_names]
    names += [x for x in index.attribute_names if x not in (*names, *_NOT_OFFERED)]
    found = []
    for name in names:
        values = _values_by_kind(index, name)
        kinds_with = collections.Counter(value for its in values.values() for value in its)
        shared = sum(count > 1 for count in kinds_with.values())
        cuts_across = not whole_outfits or 2 * shared >= len(kinds_with)
        if 1 < len(kinds_with) <= MOST_CHOICES and cuts_across and not _are_numbers(kinds_with):
            found.append(replies.Choice(name=name, values=values))
    return found[:MOST_FILTERS]


def _values_by_kind(index: Index, name: str) -> dict[str, list[str]]:
    coded, places = index.coded(name)
    if len(coded) > MOST_CELLS:
        return {}
    cells = coded.to_pylist()
    return {
        kind: sorted(
            {x for at in np.unique(places[index.kinds.are(kind)]) for x in values_in(cells[at])}
        )
        for kind in index.kinds.names
    }


def _are_numbers(values: Any) -> bool:
    return all(value.replace(".", "", 1).isdecimal() for value in values)


def _prices(index: Index) -> tuple[float, float] | None:
    """None unless every price can be compared."""
    if "price" not in index.attribute_names:
        return None
    cells = [cell for cell in index.coded("price")[0].to_pylist() if cell]
    if not (cells and _are_numbers(cells)):
        return None
    return min(map(float, cells)), max(map(float, cells))
