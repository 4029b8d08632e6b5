"""What a `Recommender` returns."""

import dataclasses

import numpy as np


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
    """Which item of a pair to replace ("top" or "bottom"), and with which."""

    replace: str
    id: str
    score_before: float
    score_after: float
    likeness_rank: int  # 1 is the item most like the one that it replaces.
    comment: str | None
