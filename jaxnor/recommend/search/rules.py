"""A shop's rules: nothing out of stock, the query's own gender, and one result a product.

The merchandiser's own are applied here too, so whatever heeds these heeds those.
"""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Int, UInt8
from ml_collections import ConfigDict

from jaxnor.data_pipeline.files.spelling import folded
from jaxnor.data_pipeline.shops.availability import is_sold_out
from jaxnor.recommend.items.pieces import Piece
from jaxnor.recommend.search.merchandising import Merchandising
from jaxnor.runtime.products import ANY, NONE
from jaxnor.storage.index import Index
from jaxnor.storage.rulebook import Rulebook

_GENDERS = ("women womens woman female ladies f w", "men mens man male m", "girls girl", "boys boy")
_SPELLINGS = {x: n for n, words in enumerate(_GENDERS, ANY + 1) for x in words.split()}


def gender_in(cell: str) -> int:
    """Whom an item is for, as a number. `ANY` is a blank cell, "unisex", or several genders."""
    words = re.findall(r"\w\w+|^\w$", folded(cell))
    named = {_SPELLINGS[word] for word in words if word in _SPELLINGS}
    return named.pop() if len(named) == 1 else ANY


class Held(NamedTuple):
    """What lists or looks hold so far. One that starts for anyone takes its first gender."""

    products: Int[np.ndarray, "*row held"]
    gender: Int[np.ndarray, "*row"]
    items: Int[np.ndarray, "*row item"]  # Those of the index.
    bans: UInt8[np.ndarray, "*row byte"]  # See `Merchandising`.

    def apart(self) -> "Held":
        """For items that would take their place, and not be worn with them."""
        return self._replace(items=self.items[..., :0], bans=np.zeros_like(self.bans))


class Rules:
    """The config's `rules` over one index. A rule whose attribute the items lack has no effect."""

    def __init__(self, settings: ConfigDict, index: Index, book: Rulebook | None = None) -> None:
        self._index = index
        self.owners = Merchandising(book or Rulebook(), index)
        self._stock = settings.in_stock and "stock" in index.attribute_names
        self._gender = settings.same_gender and "gender" in index.attribute_names
        self._product = settings.one_per_product and "product" in index.attribute_names
        # Whether an item may be dropped for what else a list holds.
        self.may_drop = self._gender or self._product or self.owners.may_forbid
        self._for_gender = functools.cache(self._on_sale_for)

    def _each(self, attribute: str, meaning: Callable[[str], Any]) -> np.ndarray:
        cells, places = self._index.coded(attribute)
        return np.array([meaning(cell) for cell in cells.to_pylist()], int)[places]

    @functools.cached_property
    def genders(self) -> Int[np.ndarray, " item"]:
        """Each item's, as far as the rules heed it."""
        return self._each("gender", gender_in) if self._gender else np.full(len(self._index), ANY)

    @functools.cached_property
    def _product_numbers(self) -> dict[str, int]:
        names = self._index.coded("product")[0].to_pylist() if self._product else []
        return {name: number for number, name in enumerate(names, len(self._index)) if name}

    @functools.cached_property
    def products(self) -> Int[np.ndarray, " item"]:
        """What makes two items a repeat: a number for their product, or else each item's own."""
        alone = np.arange(len(self._index))
        if not self._product:
            return alone
        shared = self._each("product", lambda name: self._product_numbers.get(name, NONE))
        return np.where(shared == NONE, alone, shared)

    def held(self, pieces: Sequence[Piece]) -> Held:
        """Where a list or a look for these pieces starts."""
        ids = (piece.id for piece in pieces if not piece.is_photo)
        items = np.array([self._index.numbers[x] for x in ids if x in self._index.numbers], int)
        products = self.products[items].tolist()
        names = (folded(piece.attributes.get("product", "")) for piece in pieces)
        products += [self._product_numbers[x] for x in names if x in self._product_numbers]
        genders = (gender_in(x.attributes.get("gender", "")) for x in pieces if self._gender)
        gender = np.array(next((x for x in genders if x != ANY), ANY))
        return Held(np.array(products, int), gender, items, self.owners.bans_of(pieces))

    def held_by(self, items: Int[np.ndarray, " row"]) -> Held:
        """The same for each of some of the index's items."""
        alone = items[:, None]
        return Held(self.products[alone], self.genders[items], alone, self.owners.bans[items])

    def joined(self, held: Held, item: int) -> Held:
        """With one more item."""
        gender = np.where(held.gender == ANY, self.genders[item], held.gender)
        products = np.append(held.products, self.products[item])
        bans = held.bans | self.owners.bans[item]
        return Held(products, gender, np.append(held.items, item), bans)

    def allowed(self, gender: Any, mask: np.ndarray | None) -> np.ndarray | None:
        """Of the items in `mask`, those in stock, not blocked, and for a gender. None is all."""
        on_sale = self._for_gender(int(gender))
        return mask if on_sale is None else on_sale if mask is None else on_sale & mask

    def without(self, products: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
        """Of the items in `mask`, those of other `products`."""
        is_other = np.ones(len(self._index) + len(self._product_numbers) + 1, bool)
        is_other[products] = False
        others = is_other.take(self.products)
        return others if mask is None else others & mask

    def _on_sale_for(self, gender: int) -> np.ndarray | None:
        masks = [self._each("stock", is_sold_out) == 0] if self._stock else []
        masks += [] if self.owners.blocked is None else [~self.owners.blocked]
        masks += [] if gender == ANY else [np.isin(self.genders, (ANY, gender))]
        return np.all(masks, axis=0) if masks else None

    def may_join(self, held: Held, items: Int[np.ndarray, "*row item"]) -> Bool[np.ndarray, "..."]:
        """Which items may be the next. `NONE` is no item."""
        repeats = (self.products[items][..., None] == held.products[..., None, :]).any(axis=-1)
        gender = held.gender[..., None]
        suits = (gender == ANY) | (self.genders[items] == ANY) | (self.genders[items] == gender)
        if self.owners.may_forbid:
            suits &= ~self.owners.forbidden(held.items, held.bans, items)
        return (items != NONE) & suits & ~repeats

    def may_be_shown(self, look: Sequence[int], given: Sequence[Piece] = ()) -> bool:
        """Whether all of these items could be added to the given ones."""
        held = self.held(given)
        for number in look:
            allowed = self.allowed(held.gender, None)
            is_allowed = allowed is None or allowed[number]
            if not (is_allowed and self.may_join(held, np.array([number]))[0]):
                return False
            held = self.joined(held, number)
        return True

    def admitted(self, held: Held, items: Int[np.ndarray, "row item"], most: int) -> np.ndarray:
        """In each row, the places of the first items that may stand in one list, then `NONE`."""
        products = self.products[items]
        genders = self.genders[items]
        eligible = self.may_join(held, items)
        first = (_firsts(products, eligible) & (genders != ANY)).argmax(axis=1)[:, None]
        gender = held.gender[..., None]
        gender = np.where(gender == ANY, np.take_along_axis(genders, first, axis=1), gender)
        kept = _firsts(products, eligible & ((genders == ANY) | (genders == gender)))
        places = np.argsort(~kept, axis=1, stable=True)[:, :most]
        return np.where(np.take_along_axis(kept, places, axis=1), places, NONE)


def _firsts(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """In each row, those of `among` that are the first with their value."""
    values = np.where(among, values, NONE)
    order = np.argsort(values, axis=1, stable=True)
    is_new = np.diff(np.take_along_axis(values, order, axis=1), axis=1, prepend=NONE) != 0
    firsts = np.empty_like(among)
    np.put_along_axis(firsts, order, is_new, axis=1)
    return firsts
