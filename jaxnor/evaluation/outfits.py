"""The three measures of whole outfits: compatibility AUC, fill in the blank (FITB) and recall."""

from typing import Any, Protocol

import numpy as np
from jaxtyping import Float, Int

from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.prepare.questions import NONE, Outfits, Questions
from jaxnor.runtime.products import ANY, Candidates, Queries

RECALLED = 10
# Each measure, and the part of `per_query.json` that has it.
METRICS = {"auc": "outfits", "fitb": "blanks", "recall_at_10": "blanks"}


class Judge(Protocol):
    """A method under test. Items are numbers."""

    def rate(self, outfits: Outfits) -> Float[np.ndarray, " outfit"]:
        """Each outfit's score."""

    @property
    def vectors(self) -> Float[np.ndarray, "item width"]:
        """Each item's, as a candidate."""

    def queries(
        self, outfits: Outfits, like: Int[np.ndarray, " outfit"]
    ) -> Float[np.ndarray, "outfit width"]:
        """Their products with `vectors` rank each outfit's next item, of the kind of its `like`."""


def auc(real: np.ndarray, fakes: np.ndarray) -> Float[np.ndarray, " outfit"]:
    """The share of the fakes that each real outfit beats. A tie counts half."""
    below, up_to = (np.searchsorted(np.sort(fakes), real, side) for side in ("left", "right"))  # type: ignore[call-overload]
    return (below + up_to) / (2 * len(fakes))


def within_best(
    right: Float[np.ndarray, " question"], every: Float[np.ndarray, "question answer"], count: int
) -> Float[np.ndarray, " question"]:
    """The chance that the right answer is among the `count` best, if ties fall at random."""
    above, level = (every > right[:, None]).sum(axis=1), (every == right[:, None]).sum(axis=1)
    return np.clip((count - above) / level, 0, 1)


def filled_in(questions: Questions, judge: Judge) -> Float[np.ndarray, " blank"]:
    """FITB: whether the outfit scores highest with the right answer in it."""
    scores = answer_scores(questions, judge)
    return within_best(scores[:, 0], scores, 1)


def answer_scores(questions: Questions, judge: Judge) -> Float[np.ndarray, "blank answer"]:
    """The score of each blank's outfit with each answer."""
    scores = _finite(judge.rate(questions.completed())).reshape(questions.answers.shape)
    return np.where(questions.answers == NONE, -np.inf, scores)


class Recall:
    """Whether each missing item is among the best ten of its kind that its outfit lacks.

    The candidates stay on the devices, for any judge that has these `vectors`. Ties fall at random.
    """

    def __init__(self, questions: Questions, vectors: np.ndarray, kinds: Kinds) -> None:
        self._questions, self._kinds = questions, kinds.numbers
        self._places = np.zeros(len(kinds), np.int32)  # Of each item among those of its kind.
        self._candidates = {}
        for kind in np.unique(kinds.numbers[questions.answers[:, 0]]):
            numbers = np.flatnonzero(kinds.numbers == kind)
            self._places[numbers] = np.arange(len(numbers))
            self._candidates[kind] = Candidates(_finite(vectors[numbers]))

    def __call__(self, judge: Judge) -> Float[np.ndarray, " blank"]:
        rest, missing = self._questions.rest, self._questions.answers[:, 0]
        vectors, found = _finite(judge.queries(rest, missing)), np.zeros(len(missing))
        for kind, candidates in self._candidates.items():
            asked = np.flatnonzero(self._kinds[missing] == kind)
            is_worn = (rest[asked] != NONE) & (self._kinds[rest[asked]] == kind)
            worn = np.where(is_worn, self._places[rest[asked]], NONE)
            queries = Queries(vectors[asked], np.full(len(asked), ANY), worn)
            above, level = candidates.ranks(queries, self._places[missing[asked]])
            found[asked] = np.clip((RECALLED - above) / (level + 1), 0, 1)
        return found


def per_question(
    questions: Questions, judge: Judge, popularity: np.ndarray, kinds: Kinds | None
) -> dict[str, dict[str, np.ndarray]]:
    """The measures for each real outfit and each blank. Recall needs the catalogue's `kinds`.

    An outfit is `seen` if all its items are in training outfits, and a blank if the missing one is.
    """
    parts, seen = {}, popularity > 0
    if len(questions.real) and len(questions.fakes):
        real, fakes = (_finite(judge.rate(x)) for x in (questions.real, questions.fakes))
        all_seen = (seen[questions.real] | (questions.real == NONE)).all(axis=1)
        parts["outfits"] = {"auc": auc(real, fakes), "seen": all_seen}
    if len(questions.rest):
        missing = questions.answers[:, 0]
        parts["blanks"] = {
            "query": missing,
            "fitb": filled_in(questions, judge),
            "seen": seen[missing],
        }
        if kinds is not None:
            parts["blanks"]["recall_at_10"] = Recall(questions, judge.vectors, kinds)(judge)
    return parts


def summary(parts: dict[str, dict[str, np.ndarray]]) -> dict[str, Any] | None:
    """The means over all questions and, under "unseen", over those that are not `seen`."""

    def means(unseen_only: bool) -> dict[str, float | None]:
        found: dict[str, float | None] = dict.fromkeys(METRICS)
        for metric, part in METRICS.items():
            if metric in (rows := parts.get(part, {})):
                kept = rows[metric][~rows["seen"]] if unseen_only else rows[metric]
                found[metric] = float(kept.mean()) if len(kept) else None
        return found

    return means(False) | {"unseen": means(True)} if parts else None


def _finite(scores: np.ndarray) -> np.ndarray:
    if not np.isfinite(scores).all():
        raise FloatingPointError("some scores are not finite")
    return scores
