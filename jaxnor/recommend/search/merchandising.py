"""A merchandiser's rules, as arrays over one index's items."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Int, UInt8

from jaxnor.data_pipeline.catalogue.items import ItemTable
from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.model.interface import Items
from jaxnor.recommend.items.pieces import Piece
from jaxnor.recommend.search import filters
from jaxnor.storage import rulebook, segments
from jaxnor.storage.index import Index
from jaxnor.storage.rulebook import APPROVED, REJECTED, Rule, Rulebook

BURIED = -100.0  # As a weight. No fit makes up for it.

Places = list[
    frozenset[int]
]  # A look of the rules: for each of its names, the items that it means.


class Merchandising:
    """`blocked` and `weights` are None where no rule sets them.

    Each side of a `never_together` is a bit. An item `marks` the sides that it is on, and `bans`
    the opposite ones.
    """

    def __init__(self, book: Rulebook, index: Index) -> None:
        self.book = book
        self._index = index
        self.blocked = self._any(book.of("block"))
        self.weights = self._weights()
        self.marks, self.bans = self._sides(index)
        self._bans_of_stranger = functools.lru_cache(256)(self._bans_of)
        self._pins: dict[int, list[list[int]]] = {}
        for anchor, piece in (rule.names for rule in book.of("pin")):
            for number in index.named.every(anchor):
                self._pins.setdefault(number, []).append(index.named.every(piece))
        self._looks = self._judged()

    def _chosen(self, rule: Rule) -> np.ndarray:
        return filters.matching(self._index, rule.filters[0], lenient=True)

    def _any(self, rules: Sequence[Rule]) -> np.ndarray | None:
        return functools.reduce(np.logical_or, map(self._chosen, rules)) if rules else None

    def _weights(self) -> np.ndarray | None:
        """Boosts add up, and to bury outweighs them."""
        buried = self._any(self.book.of("bury"))
        if buried is None and not self.book.of("boost"):
            return None
        weights = np.zeros(len(self._index), np.float32)
        for rule in self.book.of("boost"):
            weights[self._chosen(rule)] += rule.by
        return weights if buried is None else np.where(buried, np.float32(BURIED), weights)

    def _sides(self, index: Index) -> tuple[np.ndarray, np.ndarray]:
        rules = self.book.of("never_together")
        sides = np.zeros((len(index), 2, len(rules)), bool)
        for at, rule in enumerate(rules):
            for side, where in enumerate(rule.filters):
                sides[:, side, at] = filters.matching(index, where, lenient=True)
        marks = sides.reshape(len(index), 2 * len(rules))
        bans = sides[:, ::-1].reshape(marks.shape)
        return np.packbits(marks, axis=1), np.packbits(bans, axis=1)

    def bans_of(self, pieces: Sequence[Piece]) -> UInt8[np.ndarray, " byte"]:
        """Those of some given pieces together. They need not be in the index."""
        bans = np.zeros(self.bans.shape[1], np.uint8)
        for piece in pieces if len(bans) else ():
            number = None if piece.is_photo else self._index.numbers.get(piece.id)
            if number is None:
                bans |= self._bans_of_stranger(piece.id, piece.kind, *piece.attributes.items())
            else:
                bans |= self.bans[number]
        return bans

    def _bans_of(self, name: str, kind: str, *cells: tuple[str, str]) -> np.ndarray:
        table = ItemTable([name], Kinds.of([kind]), [Path()], {x: [cell] for x, cell in cells})
        features = Items.of(np.zeros((1, 1), np.float32))
        return self._sides(Index([segments.build(table, [""], [b""], features)]))[1][0]

    def _judged(self) -> dict[str, dict[int, list[Places]]]:
        """By verdict, the looks that each item is in. One with an item that has left is in none."""
        latest = {}
        for rule in self.book.of("look"):
            places = list(dict.fromkeys(frozenset(self._index.named.every(x)) for x in rule.names))
            if all(places) and len(places) > 1:
                latest[frozenset(places)] = places, rule.verdict
        found: dict[str, dict[int, list[Places]]] = {APPROVED: {}, REJECTED: {}}
        for places, verdict in latest.values():
            for number in frozenset.union(*places):
                found[verdict].setdefault(number, []).append(places)
        return found

    def _open_places(self, verdict: str, held: Sequence[int]) -> Iterator[tuple[Places, Places]]:
        """Each such look that has one of the items, with its places that none of them fills."""
        looks = {id(x): x for number in held for x in self._looks[verdict].get(number, ())}
        for places in looks.values():
            yield places, [place for place in places if place.isdisjoint(held)]

    def approved_around(self, held: Sequence[int]) -> Iterator[Places]:
        """The open places of each approved look that has all of these items."""
        for places, unfilled in self._open_places(APPROVED, held):
            if len(places) - len(unfilled) == len(held):
                yield unfilled

    def is_rejected(self, look: Sequence[int]) -> bool:
        """Whether these items hold a whole look that was rejected."""
        return any(not unfilled for _, unfilled in self._open_places(REJECTED, look))

    def objects_to(self, look: list[int]) -> bool:
        """Whether it has a blocked item, or two that are never together, or was rejected."""
        clashes = (self.marks[look][:, None] & self.bans[look]).any(axis=-1)
        is_blocked = self.blocked is not None and self.blocked[look].any()
        return bool(is_blocked or np.triu(clashes, 1).any() or self.is_rejected(look))

    def pinned_to(self, held: Iterable[int]) -> list[list[int]]:
        """For each pin on one of these items, the colourways of its piece."""
        return [piece for number in held for piece in self._pins.get(number, ())]

    def forbidden(
        self,
        held: Int[np.ndarray, "*row held"],
        bans: UInt8[np.ndarray, "*row byte"],
        items: Int[np.ndarray, "*row item"],
    ) -> Bool[np.ndarray, "*row item"]:
        """Which items may never be with the held ones, or would make a rejected look whole."""
        found = (self.marks[items] & bans[..., None, :]).any(axis=-1)
        for row in np.ndindex(held.shape[:-1]) if self._looks[REJECTED] else ():
            looks = self._open_places(REJECTED, held[row].tolist())
            if last := [x for _, unfilled in looks if len(unfilled) == 1 for x in unfilled[0]]:
                found[row] |= np.isin(items[row], last)
        return found

    @property
    def may_forbid(self) -> bool:
        """Whether any rule is about what goes with what."""
        return bool(self.marks.shape[1] or self._looks[REJECTED])


def reach(book: Rulebook, index: Index) -> dict[Rule, list[int]]:
    """How many items each filter or name of each rule means. Refuses a filter that is faulty."""
    found = {}
    for rule in book.rules:
        with rulebook.located(f"{book.path}: {rule.place}"):
            counts = [int(filters.matching(index, where).sum()) for where in rule.filters]
        found[rule] = counts + [len(index.named.every(name)) for name in rule.names]
    return found
