"""The judge of outfits, and its measures: compatibility AUC, fill in the blank and recall."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxnor.data_pipeline.catalogue.kinds import Kinds
from jaxnor.data_pipeline.prepare.questions import NONE, Outfits, Questions
from jaxnor.runtime.products import ANY, Candidates, Queries

RECALLED = 10
FINE = "fine_category"  # The attribute that Polyvore Outfits' retrieval task ranks within.
FINE_POOL = 3000
FINE_METRICS = {f"fine_recall_at_{k}": k for k in (10, 30, 50)}
# Each measure, and the part of `per_query.json` that has it.
METRICS = {"auc": "outfits", "fitb": "blanks", "recall_at_10": "blanks"}


class Judge(NamedTuple):
    """A method under test. Items are numbers, and a pair is a top and then a bottom.

    For recall, `queries(outfits, like)` gives vectors whose products with the items' `vectors`
    rank each outfit's next item, of the kind of its `like`.
    """

    score: Callable[[Outfits], Float[np.ndarray, " outfit"]]
    vectors: Float[np.ndarray, "item width"] | None = None
    queries: Callable[[Outfits, np.ndarray], Float[np.ndarray, "outfit width"]] | None = None


def finite(scores: np.ndarray) -> np.ndarray:
    """The scores, unless one would spoil a measure unnoticed."""
    if not np.isfinite(scores).all():
        raise FloatingPointError("some scores are not finite")
    return scores


def labelled(real: np.ndarray, fakes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both sets of scores, and which are the real outfits'."""
    return np.concatenate([real, fakes]), np.arange(len(real) + len(fakes)) < len(real)


def auc(real: np.ndarray, fakes: np.ndarray) -> Float[np.ndarray, " outfit"]:
    """The share of the fakes that each real outfit beats. A tie counts half."""
    fakes = np.sort(fakes)
    return (fakes.searchsorted(real, "left") + fakes.searchsorted(real, "right")) / (2 * len(fakes))


def answer_scores(questions: Questions, judge: Judge) -> Float[np.ndarray, "blank answer"]:
    """The score of each blank's outfit with each answer."""
    scores = finite(judge.score(questions.completed())).reshape(questions.answers.shape)
    return np.where(questions.answers == NONE, -np.inf, scores)


def filled_in(scores: Float[np.ndarray, "blank answer"]) -> Float[np.ndarray, " blank"]:
    """FITB: the chance that the right answer scores highest, if ties fall at random."""
    is_best = scores == scores.max(axis=1, keepdims=True)
    return is_best[:, 0] / is_best.sum(axis=1)


class Recall:
    """Whether each missing item is among the best ten of its kind that its outfit lacks.

    The candidates stay on the devices, for any judge with the same vectors. Ties fall at random.
    """

    def __init__(self, questions: Questions, judge: Judge, kinds: Kinds) -> None:
        assert judge.vectors is not None
        self._rest = questions.rest
        self._missing = questions.answers[:, 0]
        self._kinds = kinds.numbers
        self._places = np.zeros(len(kinds), np.int32)  # Of each item among those of its kind.
        self._candidates = {}
        for kind in np.unique(kinds.numbers[self._missing]):
            numbers = np.flatnonzero(kinds.numbers == kind)
            self._places[numbers] = np.arange(len(numbers))
            self._candidates[kind] = Candidates(finite(judge.vectors[numbers]))

    def __call__(self, judge: Judge) -> Float[np.ndarray, " blank"]:
        assert judge.queries
        vectors = finite(judge.queries(self._rest, self._missing))
        found = np.zeros(len(vectors))
        for kind, candidates in self._candidates.items():
            asked = np.flatnonzero(self._kinds[self._missing] == kind)
            places = np.where(self._kinds == kind, self._places, NONE)
            ranks = _ranks(
                candidates, places, vectors[asked], self._rest[asked], self._missing[asked]
            )
            found[asked] = _within(RECALLED, *ranks)
        return found


def _ranks(
    candidates: Candidates,
    places: np.ndarray,
    vectors: np.ndarray,
    rest: Outfits,
    missing: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """How many score above each missing item, and how many tie. `places` is by item."""
    worn = np.where(rest == NONE, NONE, places[rest])
    return candidates.ranks(Queries(vectors, np.full(len(rest), ANY), worn), places[missing])


def _within(k: int, above: np.ndarray, level: np.ndarray) -> Float[np.ndarray, " blank"]:
    return np.clip((k - above) / (level + 1), 0, 1)


def fine_recall(
    questions: Questions, judge: Judge, categories: Sequence[str], trained: np.ndarray
) -> dict[str, np.ndarray]:
    """The retrieval task of Lin et al. (2020): each blank's item among 3,000 of its fine category.

    Those are the split's own, filled up with `trained` ones. A category that has too few is left
    out. Rows are weighted so that their mean is the mean over categories.
    """
    assert judge.vectors is not None and judge.queries
    labels = np.array(categories)
    missing = questions.answers[:, 0]
    vectors = finite(judge.queries(questions.rest, missing))
    numbers = np.arange(len(labels))
    turns = np.select(
        [np.isin(numbers, x) for x in (missing, questions.real)] + [trained], [0, 1, 2], 3
    )
    order = np.lexsort((np.random.default_rng(0).random(len(labels)), turns))[: (turns < 3).sum()]
    parts = []
    for category in sorted(set(labels[missing]) - {""}):
        is_in_category = labels[order] == category
        pool = order[is_in_category]
        pool = pool[:FINE_POOL]
        if len(pool) < FINE_POOL:
            continue
        places = np.full(len(labels), NONE)
        places[pool] = np.arange(len(pool))
        asked = np.flatnonzero(places[missing] != NONE)
        given = vectors[asked], questions.rest[asked], missing[asked]
        ranks = _ranks(Candidates(finite(judge.vectors[pool])), places, *given)
        found = {name: _within(k, *ranks) / len(asked) for name, k in FINE_METRICS.items()}
        query = missing[asked]
        seen = trained[query]
        parts.append(found | {"query": query, "seen": seen})
    rows = {name: np.concatenate([x[name] for x in parts]) for name in parts[0]} if parts else {}
    return rows | {
        name: rows[name] * len(rows[name]) / len(parts) for name in FINE_METRICS if parts
    }


def summary(parts: dict[str, dict[str, np.ndarray]]) -> dict[str, Any] | None:
    """The means over all questions and, under "unseen", over those that are not `seen`."""
    found: dict[str, Any] = dict.fromkeys(METRICS) | {"unseen": dict.fromkeys(METRICS)}
    for metric, part in METRICS.items():
        if metric in (rows := parts.get(part, {})):
            unseen = rows[metric][~rows["seen"]]
            found[metric] = float(rows[metric].mean())
            found["unseen"][metric] = float(unseen.mean()) if len(unseen) else None
    found |= {name: float(parts["fine"][name].mean()) for name in FINE_METRICS if "fine" in parts}
    return found if parts else None
