"""Which of someone's own pieces can be worn at once, and how well."""

from collections.abc import Collection, Sequence

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import BOTTOM, TOP, shown_order
from jaxnor.data_pipeline.catalogue.outfits import MOST_ITEMS
from jaxnor.recommend.items.pieces import Piece, features_of
from jaxnor.recommend.looks.templates import SHOES
from jaxnor.recommend.search.search import Search
from jaxnor.recommend.search.tilting import standard
from jaxnor.recommend.stylist import matching
from jaxnor.runtime.products import ANY

DRESS = "dress"
BODY = (TOP, BOTTOM, DRESS)
LAYERS = ("cardigan", "sweater", "sweatshirt", "hoodie", "fleece")  # Tops that go over another.
SEVERAL = ("jewellery", "accessory")  # A look may have more than one of these, of different types.
REUSE = 1.0  # Taken off a piece for each earlier look that has it, in standard deviations.

Core = tuple[int, ...]  # Some of the pieces, by their places in order.


def traits_of(search: Search, pieces: Sequence[Piece]) -> np.ndarray:
    """A row for each. Those of the index's items are read only once."""
    numbers = (None if x.is_photo else search.index.numbers.get(x.id) for x in pieces)
    rows = [
        search.run.traits.of_pieces([piece])
        if number is None
        else search.traits(np.array([number]))
        for piece, number in zip(pieces, numbers, strict=True)
    ]
    return np.concatenate(rows)


def rivals(search: Search, pieces: Sequence[Piece], traits: np.ndarray) -> np.ndarray:
    """Which two nobody could wear at once: they take one place, or are for different people."""
    kinds = np.array([piece.kind for piece in pieces])
    is_layer = (kinds == TOP) & np.isin(traits["noun"], LAYERS)
    is_other_type = (traits["type"][:, None] != traits["type"]) | (traits["type"] < 0)
    shares_a_place = (kinds[:, None] == kinds) & ~(np.isin(kinds, SEVERAL) & is_other_type)
    covered = (kinds[:, None] == DRESS) & np.isin(kinds, (TOP, BOTTOM))
    shares_a_place |= covered | covered.T
    over = is_layer[:, None] & np.isin(kinds, (TOP, DRESS)) & ~is_layer
    genders = np.array([search.rules.held([piece]).gender for piece in pieces])
    is_for_one = genders != ANY
    differ = (genders[:, None] != genders) & is_for_one[:, None] & is_for_one
    differ |= traits["age"][:, None] * traits["age"] < 0
    return ((shares_a_place & ~over & ~over.T) | differ) & ~np.eye(len(pieces), dtype=bool)


def is_one_outfit(search: Search, pieces: Sequence[Piece]) -> bool:
    """Whether one person could wear them all at once, whatever that would look like."""
    return len(pieces) < 2 or not rivals(search, pieces, traits_of(search, pieces)).any()


class Pairing:
    """`merits` has each two pieces' standing among all pairs, or -inf where they do not go."""

    def __init__(self, search: Search, pieces: Sequence[Piece]) -> None:
        self._search = search
        self.pieces = pieces
        self.traits = traits_of(search, pieces)
        self.kinds = np.array([piece.kind for piece in pieces])
        self._held = [search.rules.held([piece]) for piece in pieces]
        self.merits = self._merits()
        tops, bottoms, dresses = (self.of_kind(kind) for kind in BODY)
        pairs = [(x, y) for x in tops for y in bottoms if np.isfinite(self.merits[x, y])]
        # The ways to dress the body from these pieces alone.
        self.bodies: list[Core] = [*map(_core, pairs), *((x,) for x in dresses)]

    def of_kind(self, kind: str) -> list[int]:
        """The places of its pieces."""
        return np.flatnonzero(self.kinds == kind).tolist()

    def _merits(self) -> np.ndarray:
        run = self._search.run
        traits = self.traits
        goes = ~rivals(self._search, self.pieces, traits) & (self.kinds[:, None] != self.kinds)
        goes &= ~((self.kinds[:, None] == DRESS) & (self.kinds == TOP))
        goes &= matching.may_join(traits[:, None], traits) & ~self._forbidden()
        pairs = np.argwhere(np.triu(goes & goes.T))
        merits = np.full(goes.shape, -np.inf)
        if len(pairs):
            outfits = np.array([x[run.model.arranged(self.kinds[x].tolist())] for x in pairs])
            scores = run.scorer.score(features_of(self.pieces), outfits)
            each = standard(scores) + matching.harmony(*traits[pairs.T])
            each[[run.is_poor(score) for score in scores.tolist()]] = -np.inf
            merits[*pairs.T] = merits[*pairs.T[::-1]] = each
        return merits

    def _forbidden(self) -> np.ndarray:
        """By the owner's rules, which know only the index's items by more than what they ban."""
        owners = self._search.rules.owners
        found = np.zeros((len(self.pieces),) * 2, bool)
        if owners.may_forbid:
            known = [at for at, held in enumerate(self._held) if len(held.items)]
            numbers = np.array([self._held[at].items[0] for at in known], int)
            for row, held in zip(found, self._held, strict=True):
                row[known] = owners.forbidden(held.items, held.bans, numbers)
        return found

    def merit(self, core: Core, others: Sequence[int]) -> np.ndarray:
        """Of each other piece, beside all of the core's."""
        return self.merits[np.ix_(core, others)].mean(axis=0)

    def grown(self, core: Core, uses: np.ndarray, kinds: Collection[str] | None = None) -> Core:
        """With any shoes that go, and each further piece that helps or has not been shown yet.

        `uses` counts each piece's earlier looks. `kinds` are the only ones that may be added.
        """
        others = {kind for kind in self.kinds.tolist() if kinds is None or kind in kinds}
        for kind in sorted(others - set(BODY), key=lambda x: (x != SHOES, shown_order(x))):
            places = [x for x in self.of_kind(kind) if not self._is_rejected((*core, x))]
            merits = self.merit(core, places)
            standing = merits - REUSE * uses[places]
            is_wanted = (kind == SHOES) | (uses[places] == 0) | (standing > 0)
            if (is_wanted & np.isfinite(merits)).any() and len(core) < MOST_ITEMS // 2:
                core = _core([*core, places[np.where(is_wanted, standing, -np.inf).argmax()]])
        return core

    def _is_rejected(self, core: Core) -> bool:
        numbers = [int(number) for at in core for number in self._held[at].items]
        return self._search.rules.owners.is_rejected(numbers)

    def cores_with(self, piece: int) -> dict[Core, float]:
        """Each body that has this piece or goes with it, with it, and how well that goes."""
        if self.kinds[piece] in BODY:
            cores = [body for body in self.bodies if piece in body]
        else:
            cores = [_core([*x, piece]) for x in self.bodies if np.isfinite(self.merit(x, [piece]))]
        return {core: self._mean_merit(core) for core in cores if not self._is_rejected(core)}

    def _mean_merit(self, core: Core) -> float:
        pairs = [self.merits[x, y] for x in core for y in core if x < y]
        return float(np.mean(pairs)) if pairs else 0.0


def _core(places: Collection[int]) -> Core:
    return tuple(sorted(places))
