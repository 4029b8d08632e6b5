"""What kind of thing each item is. A kind is any word; tops and bottoms are the two-kind case."""

import dataclasses
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Bool, Int

from ..errors import InputError
from ..files.spelling import folded

TOP = "top"
BOTTOM = "bottom"
PAIR = (BOTTOM, TOP)  # A pair model's kinds, in the order that numbers them.
# From the shoulders down, then the extras: the order in which a look is shown.
USUAL = ("outerwear", TOP, "dress", BOTTOM, "shoes", "bag", "jewellery", "accessory")
_OTHER_SPELLINGS = {
    "tops": TOP,
    "bottoms": BOTTOM,
    "dresses": "dress",
    "shoe": "shoes",
    "bags": "bag",
    "jewelry": "jewellery",
    "accessories": "accessory",
}


def kind_named(word: str) -> str:
    """The one spelling of a kind: "Tops" is "top"."""
    word = folded(" ".join(word.split()))
    return _OTHER_SPELLINGS.get(word, word)


def known_kind(word: str, known: Sequence[str]) -> str:
    """The same, for a kind that must be one of a run's."""
    if (kind := kind_named(word)) not in known:
        raise InputError(f"the run knows no kind {word!r}; its kinds are {', '.join(known)}")
    return kind


def other_side(kind: str) -> str:
    """A top's partner in a pair, or a bottom's."""
    return BOTTOM if kind == TOP else TOP


def shown_order(kind: str) -> tuple[int, str]:
    """A key for sorting the items of a look."""
    return USUAL.index(kind) if kind in USUAL else len(USUAL), kind


def with_article(kind: str) -> str:
    """Such as "a top", "an accessory" or "shoes"."""
    if kind in ("shoes", "outerwear", "jewellery"):
        return kind
    return f"{'an' if kind[0] in 'aeiou' else 'a'} {kind}"


@dataclasses.dataclass(frozen=True, eq=False)
class Kinds:
    """Each item's kind, as its place among the sorted `names`. Indexing gives an item's word."""

    names: tuple[str, ...]
    numbers: Int[np.ndarray, " item"]

    @classmethod
    def of(cls, words: Iterable[str]) -> "Kinds":
        """From a word for each item."""
        each = list(words)
        places = {name: number for number, name in enumerate(sorted(set(each)))}
        return cls(tuple(places), np.array([places[word] for word in each], np.int32))

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, item: int | np.integer) -> str:
        return self.names[self.numbers[item]]

    def are(self, *names: str) -> Bool[np.ndarray, " item"]:
        """Which items are of one of these kinds."""
        return np.array([name in names for name in self.names], bool)[self.numbers]

    def among(self, names: Sequence[str]) -> Int[np.ndarray, " item"]:
        """Each item's kind as its place in another list, such as a run's; -1 if it is not there."""
        places = [names.index(name) if name in names else -1 for name in self.names]
        return np.array(places, np.int32)[self.numbers]

    def select(self, items: Sequence[int] | np.ndarray) -> "Kinds":
        """Those of some items."""
        used, numbers = np.unique(self.numbers[np.asarray(items, int)], return_inverse=True)
        return Kinds(tuple(self.names[n] for n in used), numbers.astype(np.int32))

    def words(self) -> list[str]:
        """Each item's kind."""
        return [self.names[number] for number in self.numbers.tolist()]
