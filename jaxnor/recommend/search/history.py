"""A shopper's history as one more term of a query. It lasts as long as the request does."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.spelling import folded
from jaxnor.data_pipeline.prepare.histories import HISTORY
from jaxnor.pretrained import shopper_keys
from jaxnor.recommend.items import keys
from jaxnor.recommend.items.pieces import Piece
from jaxnor.recommend.run import LoadedRun
from jaxnor.storage.index import Index

MOST_NAMES = 10_000  # In a history, or in a list to rank.

Names = str | Sequence[str]  # Ids, SKUs or products.


def numbers_of(index: Index, names: Names, what: str) -> list[int | None]:
    """Each name's item, or None. It is `index.named`, made quick for many that are unknown."""
    names = [names] if isinstance(names, str) else names
    if len(names) > MOST_NAMES:
        raise InputError(f"{what} has at most {MOST_NAMES:,} ids, not {len(names):,}")
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{what} is a list of ids or SKUs, as text")
    named = index.named
    found = [named.loose.get(folded(name.strip()), -1) for name in names]
    # Only a name's exact spelling tells two items apart that differ in letter case.
    return [
        named.get(name) if number is None else None if number < 0 else number
        for name, number in zip(names, found, strict=True)
    ]


class IndexKeys:
    """The shopper model over one index. The keys are made when a history first comes."""

    def __init__(self, run: LoadedRun, index: Index) -> None:
        self.run = run
        self._index = index

    @functools.cached_property
    def table(self) -> np.ndarray:
        """Every item's key."""
        return keys.of_index(self.run.shopper.fitted, self.run.trained, self._index)

    def of_piece(self, piece: Piece) -> np.ndarray:
        """It need not be in the index."""
        if not piece.is_photo and (number := self._index.numbers.get(piece.id)) is not None:
            return self.table[number]
        run = self.run
        described = keys.described(run.trained.features, piece.features, [piece.attributes])
        kind = run.kinds.index(piece.kind) if piece.kind in run.kinds else -1
        return shopper_keys.keys(run.shopper.fitted, described, np.array([kind]))[0]

    def history(self, names: Names) -> "History | None":
        """Of names that stand oldest first. None if the index has none of them."""
        if not len(names):
            return None
        known = dict.fromkeys(reversed(numbers_of(self._index, names, "a history")))
        known.pop(None, None)
        if not known:
            return None
        owned = np.fromiter(known, int, len(known))
        weights = self.run.shopper.weights
        shares = weights.of_history(np.ones(min(len(owned), HISTORY), bool))
        return History(self, owned, weights.query(self.table[owned[:HISTORY]], shares))


class History(NamedTuple):
    """What a shopper has, the newest first. The first `HISTORY` make the `profile`."""

    keys: IndexKeys
    owned: np.ndarray
    profile: np.ndarray
    reads_given: bool = True  # In a whole look, the outfit model alone judges what goes together.

    def logits(self, numbers: np.ndarray) -> np.ndarray:
        """How much likelier than anyone this shopper is to buy each item."""
        return self.keys.table[numbers] @ self.profile

    def query(self, given: Sequence[Piece], kind: str) -> np.ndarray:
        """Its product with the key of an item of this kind is added to that item's score."""
        shopper = self.keys.run.shopper
        if not (given and self.reads_given):
            return shopper.scale(False) * self.profile
        same_kind = np.array([piece.kind == kind for piece in given])
        shares = shopper.weights.of_given(np.ones(len(given), bool), same_kind)
        in_hand = shopper.weights.query(np.array([self.keys.of_piece(x) for x in given]), shares)
        return shopper.scale(True) * (self.profile + in_hand).astype(np.float32)

    def cause(self, number: int) -> int:
        """The owned item that speaks most for an item, whenever it was bought."""
        table = self.keys.table
        metric = self.keys.run.shopper.weights.metric
        each = table[self.owned[:HISTORY]] @ (metric @ table[number])
        return int(self.owned[each.argmax()])
