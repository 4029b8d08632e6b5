"""Filters on attributes: `colour=red`, `colour!=red`, `price<50` and `price=20..50`.

An item's `id` and `kind` count as attributes.
"""

import itertools
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxnor.data_pipeline.catalogue.kinds import kind_named
from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.spelling import folded
from jaxnor.storage.index import Index

# Conditions as they are typed, or each attribute's values, which may start with a comparison.
Where = str | Sequence[str] | Mapping[str, Any]

NUMERIC = ("price",)  # Here `=40` finds "40.00", and a value that is no number is an error.
_COMPARISONS: dict[str, Callable[[Any, Any], Any]] = {
    "<=": operator.le,
    ">=": operator.ge,
    "<": operator.lt,
    ">": operator.gt,
}
_NUMBER = r"-?(?:\d+(?:\.\d+)?|\.\d+)"
_CONDITION = re.compile(r"([^<>=!]+)(?:==?|(?=[<>]|!=))(.*)", re.DOTALL)
_KINDS = re.compile(r"[^|!=]+")
_FORMS = "NAME=VALUE, NAME!=VALUE, NAME<NUMBER (or <=, >, >=) or NAME=LOW..HIGH"


def matching(index: Index, where: Where, *, lenient: bool = False) -> np.ndarray:
    """Which items pass. Of one attribute's plain values any will do; all else must hold.

    If `lenient`, an attribute that no item has is blank, as is a number that cannot be read.
    """
    mask = np.ones(len(index), bool)
    names = {folded(x): x for x in index.attribute_names}
    for name, values in by_attribute(where).items():
        key = folded(name.strip())
        wanted = [str(x).strip() for x in values]
        if key == "id":
            mask &= _named(index, wanted)
            continue
        if key == "kind":
            cells, places = pa.array(index.kinds.names, pa.string()), index.kinds.numbers
            wanted = [_KINDS.sub(lambda word: kind_named(word[0]), x) for x in wanted]
        elif key in names or lenient:
            cells, places = index.coded(names.get(key, key))
        else:
            known = ", ".join(index.attribute_names) or "none"
            raise InputError(f"the items have no attribute {name!r}; they have {known}")
        mask &= _Cells(key, cells, lenient).passing(list(map(folded, wanted)))[places]
    return mask


def _named(index: Index, wanted: Sequence[str]) -> np.ndarray:
    """For `id`, whose values may be ids, SKUs or products."""
    excluded = [text.removeprefix("!=") for text in wanted if text.startswith("!=")]
    plain = [text for text in wanted if not text.startswith("!=")]
    if any(text.startswith(tuple(_COMPARISONS)) and text not in index.named for text in plain):
        raise InputError("a filter on id needs id=NAME or id!=NAME")
    mask = np.full(len(index), bool(excluded) and not plain)
    for texts, passes in ((plain, True), (excluded, False)):
        for name in {x for text in texts for x in (text, *text.split("|"))}:
            mask[index.named.every(name)] = passes
    return mask


def prices(index: Index) -> np.ndarray:
    """Each item's, or NaN."""
    if "price" not in index.attribute_names:
        raise InputError("a budget needs the attribute price, which no item has")
    cells, places = index.coded("price")
    return _Cells("price", cells).numbers()[places]


def price_of(attributes: Mapping[str, str]) -> float:
    """A given item's. One without a price, such as a photo, costs nothing."""
    cells = pa.array([attributes.get("price", "")])
    return float(np.nan_to_num(_Cells("price", cells).numbers()[0]))


def by_attribute(where: Where) -> dict[str, Sequence[Any]]:
    """What is asked of each attribute."""
    if isinstance(where, Mapping):
        return {name: [x] if isinstance(x, str | int | float) else x for name, x in where.items()}
    found: dict[str, Any] = {}
    for condition in [where] if isinstance(where, str) else where:
        if not (parts := _CONDITION.fullmatch(condition)):
            raise InputError(f"a filter needs {_FORMS}, not {condition!r}")
        found.setdefault(folded(parts[1].strip()), []).append(parts[2])
    return found


class _Cells(NamedTuple):
    """The different cells of one attribute, and which of them pass."""

    name: str
    cells: pa.Array
    lenient: bool = False

    def passing(self, wanted: Sequence[str]) -> np.ndarray:
        literal = np.asarray(pc.is_in(pa.array(wanted, pa.string()), self.cells))
        passes = np.ones(len(self.cells), bool)
        plain = []
        excluded = []
        ranges = []
        for text, is_cell in zip(wanted, literal, strict=True):
            signs = () if is_cell else ("!=", *_COMPARISONS)
            sign = next(filter(text.startswith, signs), "")
            value = text.removeprefix(sign).strip()
            if sign in _COMPARISONS:
                passes &= _COMPARISONS[sign](self.numbers(), self._number(value))
            elif sign:
                excluded.append(value)
            elif ends := not is_cell and re.fullmatch(rf"({_NUMBER}) *\.\. *(.*)", text):
                ranges.append(self._between(*map(self._number, ends.groups())))
            else:
                plain.append(value)
        if plain or ranges or not wanted:
            passes &= np.any([self._having(plain), *ranges], axis=0)
        return passes & ~self._having(excluded)

    def _having(self, values: Sequence[str]) -> np.ndarray:
        """Cells that are one of the values, or list one. A value may list several too."""
        if not values:
            return np.zeros(len(self.cells), bool)
        values = [*values, *(part.strip() for value in values for part in value.split("|"))]
        found = np.array(pc.is_in(self.cells, pa.array(values, pa.string())))
        if self.name in NUMERIC:
            others = itertools.compress(values, ~np.asarray(pc.is_in(pa.array(values), self.cells)))
            numbers = [self._number(value) for value in others if value and "|" not in value]
            return found | np.isin(self.numbers(), numbers) if numbers else found
        lists = pc.split_pattern(self.cells, "|")
        listed = pc.is_in(pc.utf8_trim_whitespace(lists.flatten()), pa.array(values, pa.string()))
        found[np.asarray(pc.list_parent_indices(lists))[np.asarray(listed)]] = True
        return found

    def _between(self, low: float, high: float) -> np.ndarray:
        if low > high:
            raise InputError(f"the range of {self.name} goes from {low:g} down to {high:g}")
        numbers = self.numbers()
        return (low <= numbers) & (numbers <= high)

    def numbers(self) -> np.ndarray:
        """NaN for a blank cell, which so passes no comparison."""
        is_number = pc.match_substring_regex(self.cells, f"^{_NUMBER}$")
        other = self.cells.filter(pc.and_not(pc.not_equal(self.cells, ""), is_number))
        if len(other) and self.name != "stock" and not self.lenient:  # Stock may say "in".
            raise InputError(
                f"{self.name} cannot be compared: an item has {other[0].as_py()!r}, which is "
                "not a plain number such as 19.99"
            )
        return np.asarray(
            pc.if_else(is_number, self.cells, None).cast(pa.float64()).fill_null(math.nan)
        )

    def _number(self, text: str) -> float:
        if not re.fullmatch(_NUMBER, text):
            raise InputError(
                f"the filter on {self.name} needs a plain number such as 19.99, not {text!r}. "
                f"Write {_FORMS}"
            )
        return float(text)
