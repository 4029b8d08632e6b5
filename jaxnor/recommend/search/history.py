"""A shopper's history as one more term of a query. It lasts as long as the request does."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxnor.data_pipeline.errors import InputError
from jaxnor.data_pipeline.files.spelling import folded
from jaxnor.data_pipeline.prepare.histories import HISTORY
from jaxnor.data_pipeline.prepare.questions import NONE
from jaxnor.pretrained import shopper_keys
from jaxnor.recommend.items import keys
from jaxnor.recommend.items.pieces import Piece
from jaxnor.recommend.run import LoadedRun
from jaxnor.storage.index import Index

MOST_NAMES = 10_000  # In a history, or in a list to rank.

Names = str | Sequence[str]  # Ids, SKUs or products.


def numbers_of(index: Index, names: Names, what: str) -> list[int]:
    """Each name's item, or `NONE`. It is `index.named`, made quick for a long list."""
    names = [names] if isinstance(names, str) else names
    if len(names) > MOST_NAMES:
        raise InputError(f"{what} has at most {MOST_NAMES:,} ids, not {len(names):,}")
    try:
        text = "".join(names)
    except TypeError:
        raise InputError(f"{what} is a list of ids or SKUs, as text") from None
    plain: Iterable[str] = names if text.split() == [text] else map(str.strip, names)
    if not text.isascii() or text != text.lower():
        plain = map(str.lower if text.isascii() else folded, plain)
    named = index.named
    found: list[Any] = list(map(named.loose.get, plain, itertools.repeat(NONE)))
    if None in found:  # Only its exact spelling tells apart two names that differ in letter case.
        found = [named.get(x, NONE) if n is None else n for x, n in zip(names, found, strict=True)]
    return found


class IndexKeys:
    """The shopper model over one index. The keys are made when a history first comes."""

    def __init__(self, run: LoadedRun, index: Index) -> None:
        self.run = run
        self._index = index
        # These depend on counts alone, and making them would be much of a history's time.
        self._history_shares = functools.cache(self._shares_of_history)
        self._given_shares = functools.lru_cache(self._shares_of_given)
        self.scale = functools.cache(lambda has_given: float(run.shopper.scale(has_given)))

    def _shares_of_history(self, count: int) -> np.ndarray:
        return np.asarray(self.run.shopper.weights.of_history(np.ones(count, bool)))

    def _shares_of_given(self, *same_kind: bool) -> np.ndarray:
        present = np.ones(len(same_kind), bool)
        return np.asarray(self.run.shopper.weights.of_given(present, np.array(same_kind)), "f4")

    @functools.cached_property
    def table(self) -> np.ndarray:
        """Every item's key."""
        return keys.of_index(self.run.shopper.fitted, self.run.trained, self._index)

    def _of_piece(self, piece: Piece) -> np.ndarray:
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
        known.pop(NONE, None)
        if not known:
            return None
        owned = np.fromiter(known, int, len(known))
        latest = self.table.take(owned[:HISTORY], axis=0)
        profile = self.run.shopper.weights.query(latest, self._history_shares(len(latest)))
        return History(self, owned, np.asarray(profile))

    def in_hand(self, given: Sequence[Piece], kind: str) -> np.ndarray:
        """What some given pieces add to a profile, in a search for one kind."""
        shares = self._given_shares(*[piece.kind == kind for piece in given])
        rows = np.array([self._of_piece(piece) for piece in given])
        return np.asarray(self.run.shopper.weights.query(rows, shares))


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
        if not (given and self.reads_given):
            return self.keys.scale(False) * self.profile
        return self.keys.scale(True) * (self.profile + self.keys.in_hand(given, kind))

    def cause(self, number: int) -> int:
        """The owned item that speaks most for an item, whenever it was bought."""
        table = self.keys.table
        metric = self.keys.run.shopper.weights.metric
        each = table[self.owned[:HISTORY]] @ (metric @ table[number])
        return int(self.owned[each.argmax()])
