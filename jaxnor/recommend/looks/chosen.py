"""What the owner chose for some given items: approved looks, and pinned pieces.

These overrule the model and the stylist, but not the stock, the other rules or the request.
"""

import collections
from collections.abc import Iterable, Iterator, Sequence

from jaxnor.data_pipeline.catalogue.outfits import MOST_ITEMS
from jaxnor.recommend.items.pieces import Piece, piece_of
from jaxnor.recommend.looks.templates import Template
from jaxnor.recommend.search import filters
from jaxnor.recommend.search.ranker import Query
from jaxnor.recommend.search.search import Search


class Chosen:
    """`needed` are the kinds to add, if the request names them."""

    def __init__(
        self, search: Search, asked: Query, needed: Sequence[str] | None, budget: float | None
    ) -> None:
        self._search = search
        self._asked = asked
        self._needed = needed
        self._budget = budget
        self._held = search.rules.held(asked.given).items.tolist()

    def approved(self) -> Iterator[list[Piece]]:
        """What each approved look with all the given items adds to them."""
        owners = self._search.rules.owners
        if len(self._held) < len(self._asked.given) or owners.is_rejected(self._held):
            return
        for places in owners.approved_around(self._held):
            added: list[int] = []
            for place in places:
                added += self._first(sorted(place), added)
            kinds = sorted(self._search.index.kinds[number] for number in added)
            is_as_asked = self._needed is None or kinds == sorted(self._needed)
            if len(added) == len(places) and is_as_asked and self._can_score(kinds):
                yield self._pieces(added)

    def pinned(self, templates: Sequence[Template]) -> list[Piece]:
        """One of each kind at most. Beside several given items, a look must have room for it."""
        given = self._asked.given
        taken = {piece.kind for piece in given}
        room = {kind for template in templates for kind in template.needed + template.optional}
        is_free = len(given) == 1 and self._needed is None and not self._search.run.model.slots
        added: list[int] = []
        for colourways in self._search.rules.owners.pinned_to(self._held):
            for number in self._first(colourways, added):
                kind = self._search.index.kinds[number]
                if kind not in taken and (is_free or kind in room):
                    taken.add(kind)
                    added.append(number)
        return self._pieces(added[: MOST_ITEMS - len(given)])

    def _first(self, colourways: Iterable[int], added: list[int]) -> list[int]:
        """The first that may join the given and the added items, as a list of one or none."""
        return next(([x] for x in colourways if self._may_add([*added, x])), [])

    def _may_add(self, numbers: list[int]) -> bool:
        asked = self._asked
        if asked.mask is not None and not asked.mask[numbers].all():
            return False
        if self._budget is not None:
            spent = sum(filters.price_of(piece.attributes) for piece in asked.given)
            if not spent + filters.prices(self._search.index)[numbers].sum() <= self._budget:
                return False
        return self._search.rules.may_be_shown(numbers, asked.given)

    def _can_score(self, added: Sequence[str]) -> bool:
        slots = self._search.run.model.slots
        kinds = collections.Counter([*(piece.kind for piece in self._asked.given), *added])
        return not slots or kinds == collections.Counter(slots)

    def _pieces(self, numbers: Iterable[int]) -> list[Piece]:
        return [piece_of(self._search.index, number) for number in numbers]
