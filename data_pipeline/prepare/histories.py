"""Purchases as questions: which item did a shopper buy, given their earlier orders?"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from ..catalogue.purchases import Purchase
from .batches import BatchSpec, Fetch, fetched
from .epochs import Epochs
from .questions import NONE

HISTORY = 100  # The latest items of a history that a question has.
GIVEN = 8  # The most other items of its own order.
WRONG = 20  # Wrong answers in a question that is held out,
NEGATIVES = 40  # and in one that is trained on.
NEAR_DAYS = 21  # Wrong answers were bought within so many days, or the season would give them away.
HELD_OUT = 0.1  # The share of lines for each of `valid` and `test`,
MOST_HELD_OUT = 4000  # up to this many.
MOST_TRAINED = 200_000  # The newest lines.

Lines = Int[np.ndarray, " line"]


class Asked(NamedTuple):
    """Questions as item numbers. `NONE` fills up, and may stand anywhere but for a right answer."""

    shoppers: Int[np.ndarray, " question"]
    history: Int[np.ndarray, "question owned"]  # The newest first.
    given: Int[np.ndarray, "question given"]  # Bought with the answer.
    answers: Int[np.ndarray, "question answer"]  # The right one is first.

    def select(self, rows: np.ndarray) -> "Asked":
        """Some of them."""
        return Asked(*(x[rows] for x in self))


class Histories:
    """The lines whose items have `numbers`. An item counts the first time that a shopper buys it.

    By item number, `products` says which are colourways of one garment, and `pools` which can be
    each other's wrong answers.
    """

    def __init__(
        self,
        purchases: Sequence[Purchase],
        numbers: Mapping[str, int],
        products: Int[np.ndarray, " item"],
        pools: Int[np.ndarray, " item"],
    ) -> None:
        known = [(*line[:3], numbers[line.item]) for line in purchases if line.item in numbers]
        table = np.array(known, np.int64).reshape(-1, 4)
        table = table[np.sort(np.unique(table[:, [0, 3]], axis=0, return_index=True)[1])]
        self.shoppers, self.days, self.orders, self.items = table.T
        self._products = np.append(products, NONE)  # So that `NONE` has none.
        self._pools = pools[self.items].astype(np.int64)
        self._first = self.shoppers.searchsorted(self.shoppers)
        shopper_days = _combined(self.shoppers, self.days)
        self._first_of_day = shopper_days.searchsorted(shopper_days)
        self._first_of_order = self.orders.searchsorted(self.orders)
        self._after_order = self.orders.searchsorted(self.orders, "right")

    def __len__(self) -> int:
        return len(self.items)

    def splits(self) -> dict[str, Lines]:
        """By time: the last days are `test`, and those before them `valid`."""
        if not len(self):
            return dict.fromkeys(("train", "valid", "test"), np.zeros(0, int))
        days = np.sort(self.days)
        count = min(int(HELD_OUT * len(days)), MOST_HELD_OUT)
        ends = days[[-1 - 2 * count, -1 - count]]
        places = ends.searchsorted(self.days)
        found = {x: np.flatnonzero(places == n) for n, x in enumerate(("train", "valid", "test"))}
        oldest_first = np.argsort(self.days[found["train"]], stable=True)
        return found | {"train": np.sort(found["train"][oldest_first[-MOST_TRAINED:]])}

    def has_history(self, lines: Lines) -> np.ndarray:
        """Whether each line's shopper had bought on an earlier day."""
        return self._first[lines] < self._first_of_day[lines]

    def telling(self, lines: Lines) -> Lines:
        """Those with a history or with company, for a product that is new to their shopper.

        Another colour of what they have is easy to guess, and is not offered.
        """
        pairs = _combined(self.shoppers, self._products[self.items])
        _, firsts, places = np.unique(pairs, return_index=True, return_inverse=True)
        is_new = self.days[firsts[places]] == self.days
        has_company = self._after_order - self._first_of_order > 1
        return lines[is_new[lines] & (self.has_history(lines) | has_company[lines])]

    def rivals(self, lines: Lines) -> "Rivals":
        """These lines, as a source of wrong answers."""
        keys = _combined(self._pools[lines], self.days[lines])
        order = np.argsort(keys, stable=True)
        return Rivals(lines[order], keys[order])

    def ask(self, lines: Lines, rivals: "Rivals", count: int, rng: np.random.Generator) -> Asked:
        """A question for each line, which must be among the `rivals`.

        A history has only the orders of earlier days. Wrong answers are drawn as often as other
        shoppers bought them, so popularity gives no answer away.
        """
        earlier = self._first_of_day[lines, None] - 1 - np.arange(HISTORY)
        history = np.where(earlier >= self._first[lines, None], self._items_at(earlier), NONE)
        others = self._first_of_order[lines, None] + np.arange(GIVEN)
        given = np.where(others < self._after_order[lines, None], self._items_at(others), NONE)
        drawn = rivals.near(_combined(self._pools[lines], self.days[lines]), count, rng)
        right = self.items[lines, None]
        own = self._products[np.hstack([right, given, history])]
        is_own = (self._products[self.items[drawn]][..., None] == own[:, None]).any(axis=-1)
        is_own |= self.shoppers[drawn] == self.shoppers[lines, None]
        answers = np.hstack([right, np.where(is_own, NONE, self.items[drawn])])
        given[self._products[given] == self._products[right]] = NONE
        return Asked(*(x.astype(np.int32) for x in (self.shoppers[lines], history, given, answers)))

    def _items_at(self, lines: np.ndarray) -> np.ndarray:
        return self.items.take(lines, mode="clip")


class Rivals(NamedTuple):
    """Lines in the order of their keys, which combine a pool and a day."""

    lines: Lines
    keys: np.ndarray

    def near(self, keys: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
        """For each key, `count` lines of its pool from about that day."""
        low = self.keys.searchsorted(keys - NEAR_DAYS)
        high = self.keys.searchsorted(keys + NEAR_DAYS, "right")
        return self.lines[rng.integers(low[:, None], high[:, None], (len(keys), count))]


def _combined(major: np.ndarray, minor: np.ndarray) -> np.ndarray:
    """One number that sorts as the two do."""
    return (major << 32) + minor


@dataclasses.dataclass(eq=False)
class PurchaseBatches(Epochs):
    """The keys of a batch are the fields of `ShopperBatch`. `lines` are those of training."""

    spec: BatchSpec
    histories: Histories
    lines: Lines
    kinds: Int[np.ndarray, " item"]
    fetch: Fetch = None

    unit = "purchases"

    def __post_init__(self) -> None:
        self.asked = self.histories.telling(self.lines)
        self._rivals = self.histories.rivals(self.lines)
        super().__init__(len(self.asked), self.spec.size, self.spec.seed)

    def __call__(self, step: int) -> dict[str, Any]:
        """This process's rows of a step."""
        chosen, real = self.chosen(step)
        rng = np.random.default_rng([self.spec.seed, 1, step])
        asked = self.histories.ask(self.asked[chosen], self._rivals, NEGATIVES, rng)
        _, history, given, answers = map(self.spec.local, asked)
        items = np.hstack([answers, given, history])
        return {
            "items": items.clip(0),
            "present": items != NONE,
            "same_kind": self.kinds[given] == self.kinds[answers[:, :1]],
            "weight": self.spec.local(real).astype(np.float32),
            "inputs": fetched(self.fetch, items.clip(0)),
        }
