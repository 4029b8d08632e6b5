"""What a `Recommender` returns."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable

import numpy as np

from jaxnor.data_pipeline.catalogue.kinds import shown_order
from jaxnor.data_pipeline.files.spelling import composed

PINNED = "pinned"


@dataclasses.dataclass(frozen=True)
class Recommendation:
    """A partner for the query. `comment` is None from a run that writes none."""

    id: str
    score: float
    comment: str | None


@dataclasses.dataclass(frozen=True)
class Explanation:
    """One pair, with where the model looked. Maps are square grids over the whole picture."""

    score: float
    probability: float | None  # That it is a real outfit, not a random pair; None if uncalibrated.
    poor: bool
    comment: str | None
    words: list[str]  # The decoder's own, which a poor match's comment leaves out.
    mutual_attention: np.ndarray | None  # [top or bottom, row, column]
    word_attention: np.ndarray | None  # [word, top or bottom, row, column]


@dataclasses.dataclass(frozen=True)
class Swap:
    """Which item to replace, and with which."""

    replace: str  # The kind.
    id: str
    score_before: float
    score_after: float
    likeness_rank: int  # 1 is the item most like the one that it replaces.
    comment: str | None
    replaced: str  # The id of the item that goes.
    probability_before: float | None
    probability_after: float | None


@dataclasses.dataclass(frozen=True)
class Completion:
    """An item that completes an outfit."""

    id: str
    kind: str
    score: float


@dataclasses.dataclass(frozen=True)
class Lookalike:
    """An item that looks like a given one. `likeness` has no fixed scale."""

    id: str
    kind: str
    likeness: float
    attributes: dict[str, str]


@dataclasses.dataclass(frozen=True)
class Worn:
    """An item of a look."""

    id: str
    kind: str


def worn(items: Iterable[tuple[str, str]]) -> list[Worn]:
    """Ids with their kinds, in the order in which a look is shown."""
    return sorted((Worn(*item) for item in items), key=lambda item: shown_order(item.kind))


@dataclasses.dataclass(frozen=True)
class Rating:
    """`probability` is that of a real outfit against a random one; None if uncalibrated."""

    score: float
    probability: float | None


@dataclasses.dataclass(frozen=True)
class Look:
    """A whole outfit, with the given items among its own."""

    items: list[Worn]
    score: float
    probability: float | None
    sentence: str  # For shoppers: what makes it work.
    id: str  # See `look_id`.
    rule: str | None = None  # "approved" or "pinned", if the owner's rules made it.


def look_id(ids: Iterable[str]) -> str:
    """The same for the same items, whatever their order, the model or the day."""
    return hashlib.sha256(json.dumps(sorted(map(composed, ids))).encode()).hexdigest()[:16]


class Looks(list[Look]):
    """If no whole look can be made, it is empty and `lacking` is the kind that was not found."""

    lacking: str | None = None


@dataclasses.dataclass(frozen=True)
class Purchase:
    """An item of the shop, and the good new looks that it makes with someone's own pieces."""

    id: str
    kind: str
    looks: list[Look]


@dataclasses.dataclass(frozen=True)
class Wardrobe:
    """Looks that use someone's own pieces, and the one thing that would add the most to them."""

    looks: list[Look]
    to_buy: Purchase | None
    skipped: list[str]  # The ids that are unknown, and the pieces that are no part of a look.


@dataclasses.dataclass(frozen=True)
class Contribution:
    """How much higher an outfit scores with this item than with a random one of its kind."""

    id: str
    kind: str
    contribution: float


@dataclasses.dataclass(frozen=True)
class Replacement:
    """An item to take another's place, and the outfit's score and probability with it."""

    id: str
    score: float
    probability: float | None


@dataclasses.dataclass(frozen=True)
class Precedent:
    """A training outfit. `likeness` is at most 1."""

    items: list[Worn]
    likeness: float


@dataclasses.dataclass(frozen=True)
class Reasons:
    """Why an outfit scores as it does."""

    score: float
    probability: float | None
    verdict: str  # The probability in words.
    items: list[Contribution]
    weakest: str
    replacement: Replacement | None  # For the weakest item, if any item would do better.
    aspect: str  # "colour", "cut", "pattern" or "style",
    effect: str  # which "carries" the outfit or "spoils" it.
    precedents: list[Precedent]
    sentence: str
    comment: str | None  # The decoder's, where it learned from people's comments.
