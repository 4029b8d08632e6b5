"""Looks from a wardrobe or a cart: some of its pieces at a time, filled from the shop."""

import collections
import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from jaxnor.recommend import answers
from jaxnor.recommend.items.pieces import Piece
from jaxnor.recommend.looks.completion import MOST_LOOKS, Brief, check, kinds_named, looks_for
from jaxnor.recommend.looks.pairing import BODY, REUSE, Core, Pairing, is_one_outfit, traits_of
from jaxnor.recommend.looks.templates import Templates
from jaxnor.recommend.search.ranker import Query
from jaxnor.recommend.search.search import Search
from jaxnor.recommend.stylist.garments import APART

MOST_PIECES = 100  # In a wardrobe.
AGAIN = 100.0  # Taken off a core for each turn that it has had. No merit makes up for it.


def wearable(search: Search, pieces: Sequence[Piece]) -> list[Piece]:
    """Without socks, underwear and the like."""
    if not pieces:
        return []
    uses = traits_of(search, pieces)["use"]
    return [piece for piece, use in zip(pieces, uses, strict=True) if use != APART]


def without_own(search: Search, asked: Query) -> Query:
    """The shop offers none of the given pieces' products, in a look that leaves one of them out."""
    products = search.rules.held(asked.given).products
    return asked._replace(mask=search.rules.without(products, asked.mask))


def looks_around(search: Search, templates: Templates, asked: Query, brief: Brief) -> answers.Looks:
    """Looks with all the given pieces or, if those cannot be one outfit, with some at a time."""
    given = collections.Counter(piece.kind for piece in asked.given)
    is_asked_for = given <= collections.Counter(kinds_named(search, asked, brief))
    if is_asked_for or is_one_outfit(search, asked.given):
        return looks_for(search, templates, asked, brief)
    asked = asked._replace(given=wearable(search, asked.given) or asked.given)
    return looks_from(search, templates, asked, brief)


def looks_from(search: Search, templates: Templates, asked: Query, brief: Brief) -> answers.Looks:
    """Up to `k` looks, each with some of the given pieces. Every piece gets its turn."""
    check(asked, brief)
    pairing = Pairing(search, asked.given)
    rotation = _Rotation(search, templates, without_own(search, asked), brief, pairing)
    start = brief.draw * asked.k
    found = list(itertools.islice(rotation, start + asked.k))
    looks = answers.Looks(found[start:])
    if not found and rotation.lacking:
        [(looks.lacking, _)] = rotation.lacking.most_common(1)
    return looks


class _Rotation:
    """Iterating gives different looks, each around the piece that has been in the fewest."""

    def __init__(
        self, search: Search, templates: Templates, asked: Query, brief: Brief, pairing: Pairing
    ) -> None:
        self._search = search
        self._templates = templates
        self._asked = asked
        self._brief = brief._replace(draw=0)
        self._pairing = pairing
        self._uses = np.zeros(len(pairing.pieces))
        self._turns = collections.Counter[Core]()
        self._spent: set[Core] = set()
        self._made: dict[Core, list[answers.Look]] = {}
        self._seen: set[str] = set()
        self.lacking = collections.Counter[str]()

    def __iter__(self) -> Iterator[answers.Look]:
        kinds = self._pairing.kinds
        waiting = sorted(range(len(kinds)), key=lambda at: kinds[at] not in BODY)
        options = {piece: self._pairing.cores_with(piece) for piece in waiting}
        while waiting:
            piece = min(waiting, key=self._uses.__getitem__)
            cores = {x: merit for x, merit in options[piece].items() if x not in self._spent}
            # The shop dresses a piece only if none of the others made a look with it.
            if not cores and (piece,) not in self._spent:
                is_needed = not (options[piece] and self._uses[piece]) or (piece,) in self._turns
                cores = {(piece,): 0.0} if is_needed else {}
            if not cores:
                waiting.remove(piece)
                continue
            core = max(cores, key=lambda x: cores[x] - self._wear(x))
            if look := self._look(core):
                yield look

    def _wear(self, core: Core) -> float:
        """So that a body comes again only after all the others."""
        return REUSE * self._uses[list(core)].mean() + AGAIN * self._turns[core]

    def _look(self, core: Core) -> answers.Look | None:
        """A new one with the core and what else goes, or failing that with the core alone."""
        self._turns[core] += 1
        for worn in dict.fromkeys([self._pairing.grown(core, self._uses), core]):
            if look := self._next(worn):
                self._seen.add(look.id)
                self._uses[list(worn)] += 1
                return look
            if any(look.id in self._seen for look in self._made[worn]):
                break  # It has had its looks, and needs none with the shop's pieces for its own.
        self._spent.add(core)
        return None

    def _next(self, worn: Core) -> answers.Look | None:
        """Twice as many looks are made each time that those so far have all been shown."""
        made = self._made.setdefault(worn, [])
        if all(look.id in self._seen for look in made):
            given = [self._pairing.pieces[at] for at in worn]
            asked = self._asked._replace(given=given, k=min(2 * len(made) or 1, MOST_LOOKS))
            found = looks_for(self._search, self._templates, asked, self._brief)
            self.lacking.update(filter(None, [found.lacking]))
            made[:] = [x for x in found if len(worn) == 1 or not self._search.run.is_poor(x.score)]
        return next((look for look in made if look.id not in self._seen), None)
