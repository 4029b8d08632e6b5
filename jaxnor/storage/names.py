"""What an index's items are called: by id, SKU or product, and as people type those."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jaxnor.data_pipeline.files.spelling import folded


class Names(Mapping[str, int]):
    """Each item's number by its `exact` names, or by one in another letter case or among spaces.

    A product stands for one colourway. `products` has each item's.
    """

    def __init__(self, exact: Mapping[str, int], products: Sequence[str]) -> None:
        self._exact = exact
        self._products = products

    def __getitem__(self, name: Any) -> int:
        if name in self._exact or not isinstance(name, str):
            return self._exact[name]
        if (number := self.loose.get(folded(name.strip()))) is None:
            raise KeyError(name)
        return number

    def __iter__(self) -> Iterator[str]:
        return iter(self._exact)

    def __len__(self) -> int:
        return len(self._exact)

    @functools.cached_property
    def loose(self) -> dict[str, int | None]:
        """By folded name. None where that could mean two items."""
        found: dict[str, int | None] = {}
        for name, number in self._exact.items():
            key = folded(name.strip())
            found[key] = number if found.get(key, number) == number else None
        return found

    @functools.cached_property
    def _colourways(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for number, product in enumerate(self._products):
            found.setdefault(folded(product), []).append(number)
        found.pop("", None)
        return found

    def every(self, name: str) -> list[int]:
        """All the items that a name means: a product's colourways, one item, or none."""
        if colourways := self._colourways.get(folded(name.strip())):
            return colourways
        return [self[name]] if name in self else []
