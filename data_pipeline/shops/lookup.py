"""The colourways that an order or a link means by a SKU, a handle, an id or a line's name."""

import functools
import itertools
import unicodedata
from collections.abc import Mapping, Sequence

from ..files.spelling import bare, folded
from .colourways import Colourway


def loosely(name: str) -> str:
    """In any letter case, and without the zeros that a spreadsheet takes off "007"."""
    plain = folded(unicodedata.normalize("NFKC", name))
    return plain.lstrip("0") if plain.isdigit() else plain


class ColourwayIndex:
    """`former` has, by SKU, the ids of items that earlier exports had."""

    def __init__(self, colourways: Sequence[Colourway], former: Mapping[str, str]) -> None:
        self._colourways = colourways
        self._former = {loosely(name): item for name, item in former.items()}
        self._products = {item.id: item.product.name for item in colourways}
        self._exact: dict[str, list[str]] = {}
        self._loose: dict[str, list[str]] = {}
        for item in colourways:
            names = {item.id, item.product.name, *(offer.sku for offer in item.offers)}
            aliases = {*item.product.aliases, *(name for x in item.offers for name in x.aliases)}
            for name in names - {""}:
                self._exact.setdefault(name, []).append(item.id)
            for name in {loosely(name) for name in names | aliases if name}:
                self._loose.setdefault(name, []).append(item.id)

    def every(self, name: str) -> list[str]:
        """A product's name means all its colourways."""
        return self._exact.get(name) or self._loose.get(loosely(name), [])

    def product(self, name: str) -> str:
        """The product that a name is of. One that is not known stands for itself."""
        return self._products[found[0]] if (found := self.every(name)) else name

    def ordered(self, codes: Sequence[str], title: str) -> list[str]:
        """What an order's line may be, by the first of its names that means only one colourway."""
        found = [self.every(code) or self._was(code) for code in codes]
        if not any(len(its) == 1 for its in found) and title:
            found.append(self._by_title.get(bare(title)) or self.every(title))
        return min(filter(None, found), key=len, default=[])

    def _was(self, code: str) -> list[str]:
        return [name] if (name := self._former.get(loosely(code))) else []

    @functools.cached_property
    def _by_title(self) -> dict[str, list[str]]:
        """An order follows a title with any of its options, as in "Tee - S / Red"."""
        found: dict[str, list[str]] = {}
        for item in self._colourways:
            options = {tuple(filter(None, offer.options.values()))[:3] for offer in item.offers}
            endings = {
                " ".join(some)
                for its in options
                for count in range(len(its) + 1)
                for some in itertools.permutations(its, count)
            }
            titles = {item.cells["title"], item.product.attributes["title"]}
            for name in {bare(f"{title} {ending}") for title in titles for ending in endings}:
                found.setdefault(name, []).append(item.id)
        return found
