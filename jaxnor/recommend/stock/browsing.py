"""An index as a page shows it: its items by page, and the filters that suit them."""

import collections
import dataclasses
import functools
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from jaxnor.data_pipeline.catalogue.items import number_of, values_in
from jaxnor.data_pipeline.catalogue.kinds import known_kind, shown_order
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files import pictures
from jaxnor.data_pipeline.files.spelling import folded
from jaxnor.recommend.search import filters
from jaxnor.recommend.search.filters import Where
from jaxnor.recommend.search.search import Search
from jaxnor.recommend.search.words import TextQuery
from jaxnor.recommend.storefront import cards
from jaxnor.runtime.products import ANY
from jaxnor.storage.index import Index

MOST_DESCRIBED = 10_000  # The most items whose pictures are compared with a description.
MOST_WORDS = 8  # A longer description is not sought in the attributes.
MOST_CELLS = 2000  # An attribute with more different cells is free text,
MOST_CHOICES = 60  # and one with more values is too long a menu.
MOST_FILTERS = 6
MEASURED = 15  # Pictures, for their usual shape.
_OFFERED_FIRST = ("colour", "color", "pattern", "type", "gender", "material", "brand")
_NOT_NAMES = "description link image_link kind_from kind_confidence".split()
_NOT_OFFERED = [*_NOT_NAMES, *"title price currency stock product skus group".split()]
PUBLIC = """age brand category color colour currency cut description fit gender image_link link
    material occasion pattern price product season size skus style title type""".split()


@dataclasses.dataclass(frozen=True)
class Listed(cards.Card):
    """An item's card, and its attributes."""

    attributes: dict[str, str]


@dataclasses.dataclass(frozen=True)
class Choice:
    """An attribute that is worth filtering on, with the values that each kind's items have."""

    name: str
    values: dict[str, list[str]]


class Browser:
    """It uses no device, so any thread may call it. It shows the `disclosed` attributes, or all."""

    def __init__(self, search: Search, disclosed: Collection[str] | None = None) -> None:
        self._search = search
        self._index = search.index
        self._disclosed = disclosed
        self._names = list(filter(self._discloses, self._index.attribute_names))
        self.kinds = sorted(self._index.kinds.names, key=shown_order)

    def locate(self, name: str, *, trained: bool = False) -> tuple[Index, int]:
        """An item by its id or SKU. With `trained`, one of the run's own will do."""
        index = self._search.run.items if trained and name not in self._index.named else self._index
        return index, number_of(index.named, index.kinds, name)

    def listed(self, index: Index, number: int) -> Listed:
        """An item's card, with its attributes."""
        owners = self._search.rules.owners
        shown = cards.card(index, number, owners.book, is_listed=index is self._index)
        return Listed(**vars(shown), attributes=self.disclosed(index.attributes_of(number)))

    @functools.cached_property
    def public(self) -> "Browser":
        """One for strangers, who see only the attributes that a product page would show."""
        return Browser(self._search, {*PUBLIC, *self._search.rules.owners.book.public})

    def disclosed(self, attributes: Mapping[str, str]) -> dict[str, str]:
        """Those that may be seen."""
        return {name: cell for name, cell in attributes.items() if self._discloses(name)}

    def _discloses(self, name: str) -> bool:
        return self._disclosed is None or folded(name.strip()) in self._disclosed

    def check(self, where: Where | None) -> None:
        """Refuses a filter that would reveal an attribute, or which attributes there are."""
        known = {"id", "kind", *map(folded, self._names)}
        for name in filters.by_attribute(where or ()) if self._disclosed is not None else ():
            if folded(name.strip()) not in known:
                names = ", ".join(self._names)
                raise InputError(f"the items have no public attribute {name!r}; they have {names}")

    def matching(
        self, kind: str | None, contains: str, where: Where | None, words: TextQuery | None
    ) -> np.ndarray:
        """The items of a kind, or of any, that have every word of `contains` and pass the filters.

        Those with the `words` in their attributes come first, then those whose picture the words
        describe; each the best fit first. Of too many pictures, an evenly spread sample is taken.
        """
        index = self._index
        mask = index.containing(contains.split(), self._names)
        if kind is not None:
            mask &= index.kinds.are(known_kind(kind, self._search.run.kinds))
        if (passing := self._search.mask(where)) is not None:
            mask &= passing
        if (blocked := self._search.rules.owners.blocked) is not None:
            mask &= ~blocked
        if not (words and mask.any()):
            return self.order[mask[self.order]]
        named = np.zeros(len(index), bool)
        if len(words.text.split()) <= MOST_WORDS:
            names = [name for name in self._names if name not in _NOT_NAMES]
            named = index.containing(words.text.split(), names)
        first = _spread(np.flatnonzero(mask & named), MOST_DESCRIBED)
        rest = _spread(np.flatnonzero(mask & ~named), MOST_DESCRIBED - len(first))
        chosen = np.concatenate([first, rest[words.describes(index, rest)]])
        return chosen[np.lexsort((-words.cosines(index, chosen), ~named[chosen]))]

    @functools.cached_property
    def order(self) -> np.ndarray:
        """All items, so that a first page is varied: the kinds and the genders take turns.

        A product's other colourways come after every product's first, and what is sold out last.
        """
        index = self._index
        rules = self._search.rules
        shuffled = np.random.default_rng(0).permutation(len(index))
        on_sale = rules.allowed(ANY, np.ones(len(index), bool))
        assert on_sale is not None
        shuffled = shuffled[np.argsort(~on_sale[shuffled], stable=True)]
        repeat = _turns(rules.products[shuffled])
        kinds = index.kinds.among(self.kinds)[shuffled]
        genders = rules.genders[shuffled]
        order = np.lexsort((_turns(repeat, kinds, genders), repeat))
        items = shuffled[order]
        kinds = kinds[order]
        repeat = repeat[order]
        is_out = ~on_sale[items]
        places = np.lexsort((kinds, _turns(kinds, repeat), repeat, is_out))
        return items[places]

    @functools.cached_property
    def picture_shape(self) -> float:
        """The usual width of a picture over its height, within what a page can lay out."""
        thumbnails = map(self._index.thumbnail, _spread(np.arange(len(self._index)), MEASURED))
        shapes = [np.divide(*pictures.upright(content).size) for content in thumbnails if content]
        return float(np.clip(np.median(shapes) if shapes else 1, 0.6, 1.4))

    @functools.cached_property
    def filters(self) -> list[Choice]:
        """A filter holds for all that a look adds, so among several kinds it must cut across."""
        names = [name for name in _OFFERED_FIRST if name in self._names]
        names += [x for x in self._names if x not in (*names, *_NOT_OFFERED)]
        found = []
        for name in names:
            values = _values_by_kind(self._index, name)
            kinds_with = collections.Counter(value for its in values.values() for value in its)
            shared = sum(count > 1 for count in kinds_with.values())
            cuts_across = len(self.kinds) <= 2 or 2 * shared >= len(kinds_with)
            if 1 < len(kinds_with) <= MOST_CHOICES and cuts_across and not _are_numbers(kinds_with):
                found.append(Choice(name, values))
        return found[:MOST_FILTERS]

    @functools.cached_property
    def prices(self) -> tuple[float, float] | None:
        """The lowest and the highest; None unless every price can be compared."""
        cells = [cell for cell in self._index.coded("price")[0].to_pylist() if cell]
        if not (cells and _are_numbers(cells)):
            return None
        return min(map(float, cells)), max(map(float, cells))


def _spread(numbers: np.ndarray, most: int) -> np.ndarray:
    count = min(len(numbers), most)
    return numbers[np.linspace(0, len(numbers), count, endpoint=False, dtype=int)]


def _turns(*keys: np.ndarray) -> np.ndarray:
    """For each row, how many before it have the same keys."""
    order = np.lexsort(keys)
    is_first = np.any([np.diff(key[order], prepend=np.nan) != 0 for key in keys], axis=0)
    places = np.arange(len(order))
    turns = np.empty_like(places)
    turns[order] = places - np.maximum.accumulate(places * is_first)
    return turns


def _values_by_kind(index: Index, name: str) -> dict[str, list[str]]:
    coded, places = index.coded(name)
    if len(coded) > MOST_CELLS:
        return {}
    cells = coded.to_pylist()
    used = {kind: np.unique(places[index.kinds.are(kind)]) for kind in index.kinds.names}
    return {kind: sorted({x for at in used[kind] for x in values_in(cells[at])}) for kind in used}


def _are_numbers(values: Iterable[str]) -> bool:
    return all(value.replace(".", "", 1).isdecimal() for value in values)
