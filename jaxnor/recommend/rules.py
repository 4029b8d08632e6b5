"""A shop's rules: nothing out of stock, the query's own gender, and one result a product."""

import contextlib
import dataclasses
import functools
import re
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxnor.data_pipeline.files.spelling import folded
from jaxnor.runtime.products import ANY, NONE
from jaxnor.storage.index import Index

Attributes = Mapping[str, str]

_GENDERS = {
    "women": "women womens woman female ladies f w",
    "men": "men mens man male m",
    "girls": "girls girl",
    "boys": "boys boy",
}
_SPELLINGS = {word: gender for gender, words in _GENDERS.items() for word in words.split()}
_SOLD_OUT = frozenset({"out", "outofstock", "soldout", "no", "false", "unavailable"})


@dataclasses.dataclass(frozen=True)
class RuleSpec:
    """The config's `rules` section, which documents these."""

    in_stock: bool = False
    same_gender: bool = False
    one_per_product: bool = False


def gender_in(cell: str) -> str:
    """Whom an item is for. "" is anyone: a blank cell, "unisex", or several genders."""
    named = {_SPELLINGS.get(word) for word in re.findall(r"\w\w+|^\w$", folded(cell))} - {None}
    return str(named.pop()) if len(named) == 1 else ""


def is_sold_out(cell: str) -> bool:
    """A quantity of zero or less, or words that say so. A blank cell does not."""
    with contextlib.suppress(ValueError):
        return float(cell) <= 0
    return re.sub(r"[\W_]", "", folded(cell)) in _SOLD_OUT


class Rules:
    """The rules over one index. A rule whose attribute the items lack has no effect."""

    def __init__(self, spec: RuleSpec, index: Index) -> None:
        self._index, has = index, index.attribute_names
        self._stock = spec.in_stock and "stock" in has
        self._gender = spec.same_gender and "gender" in has
        self._product = spec.one_per_product and "product" in has
        self.may_drop = self._gender or self._product  # For what else a list holds.
        self._allowed = functools.cache(self._for_gender)

    def allowed(self, given: Iterable[Attributes], mask: np.ndarray | None) -> np.ndarray | None:
        """Of the items in `mask`, those that may join the given ones. None is all."""
        own = self._allowed(self._gender_of(given))
        return mask if own is None else own if mask is None else own & mask

    def _gender_of(self, items: Iterable[Attributes]) -> str:
        genders = (gender_in(each.get("gender", "")) for each in items if self._gender)
        return next(filter(None, genders), "")

    def _for_gender(self, gender: str) -> np.ndarray | None:
        masks = []
        if self._stock:
            cells, places = self._index.coded("stock")
            masks.append(np.array([not is_sold_out(x) for x in cells.to_pylist()], bool)[places])
        if gender:
            cells, places = self._index.coded("gender")
            suits = [gender_in(cell) in ("", gender) for cell in cells.to_pylist()]
            masks.append(np.array(suits, bool)[places])
        return np.all(masks, axis=0) if masks else None

    def marks(self, numbers: np.ndarray) -> list[tuple[str, str]]:
        """Each item's product and gender, as far as the rules heed them."""
        columns = []
        for name, applies in (("product", self._product), ("gender", self._gender)):
            cells, places = self._index.coded(name) if applies else (pa.nulls(0), numbers)
            columns.append(
                cells.take(places[numbers]).to_pylist() if applies else [""] * len(numbers)
            )
        return [
            (product, gender and gender_in(gender))
            for product, gender in zip(*columns, strict=True)
        ]

    def admitted(self, given: Sequence[Attributes], numbers: np.ndarray, most: int) -> list[int]:
        """The places of the first items that may stand in one list for the given ones."""
        company, kept = self.company(given), list[int]()
        for at, mark in enumerate(self.marks(numbers)):
            if len(kept) < most and company.admits(*mark):
                company = company.joined(*mark)
                kept.append(at)
        return kept

    @functools.cached_property
    def genders(self) -> np.ndarray:
        """Each item's gender as a number, as far as the rules heed it. `ANY` is for anyone."""
        if not self._gender:
            return np.full(len(self._index), ANY)
        cells, places = self._index.coded("gender")
        numbers = {gender: ANY + at for at, gender in enumerate(["", *_GENDERS])}
        return np.array([numbers[gender_in(cell)] for cell in cells.to_pylist()], int)[places]

    @functools.cached_property
    def _products(self) -> np.ndarray:
        """The same for products. An item without one has a number of its own."""
        alone = np.arange(len(self._index))
        if not self._product:
            return alone
        cells, places = self._index.coded("product")
        coded = len(alone) + cells.dictionary_encode().indices.to_numpy()
        return np.where(np.asarray(pc.equal(cells, ""))[places], alone, coded[places])

    def admitted_in_rows(self, given: np.ndarray, numbers: np.ndarray, most: int) -> np.ndarray:
        """`admitted`, with one given item for each row. `NONE` marks an empty place in both."""
        products, genders = self._products[numbers], self.genders[numbers]
        eligible = (numbers != NONE) & (products != self._products[given, None])
        first = (_firsts(products, eligible) & (genders != ANY)).argmax(axis=1)[:, None]
        own = self.genders[given, None]
        gender = np.where(own == ANY, np.take_along_axis(genders, first, axis=1), own)
        kept = _firsts(products, eligible & ((genders == ANY) | (genders == gender)))
        places = np.argsort(~kept, axis=1, stable=True)[:, :most]
        return np.where(np.take_along_axis(kept, places, axis=1), places, NONE)

    def company(self, given: Sequence[Attributes]) -> "Company":
        """Where a list or a look starts."""
        products = frozenset(folded(each.get("product", "")) for each in given if self._product)
        return Company(products - {""}, self._gender_of(given))


def _firsts(values: np.ndarray, among: np.ndarray) -> np.ndarray:
    """In each row, those of `among` that are the first with their value."""
    values = np.where(among, values, NONE)
    order = np.argsort(values, axis=1, stable=True)
    is_new = np.diff(np.take_along_axis(values, order, axis=1), axis=1, prepend=NONE) != 0
    firsts = np.empty_like(among)
    np.put_along_axis(firsts, order, is_new, axis=1)
    return firsts


@dataclasses.dataclass(frozen=True)
class Company:
    """What a list or a look holds so far. One that starts for anyone takes its first gender."""

    products: frozenset[str]
    gender: str

    def admits(self, product: str, gender: str) -> bool:
        """Whether an item may join."""
        return product not in self.products and (not gender or self.gender in ("", gender))

    def joined(self, product: str, gender: str) -> "Company":
        """With that item."""
        return Company((self.products | {product}) - {""}, self.gender or gender)
