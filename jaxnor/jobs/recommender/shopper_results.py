"""A run's answers to held-out purchases, with the shopper's history and without."""

from typing import Any

import numpy as np

from jaxnor.data_pipeline.prepare.histories import Asked
from jaxnor.data_pipeline.prepare.questions import NONE
from jaxnor.evaluation import shoppers
from jaxnor.model.shopper import Shopper, Weights
from jaxnor.recommend.items import keys
from jaxnor.recommend.run import LoadedRun
from jaxnor.scoring.judge import model_judge
from jaxnor.storage import trained_shopper
from jaxnor.storage.index import Index

FEWEST_SHOPPERS = 10  # With fewer, a split's figures would say nothing.


class Answering:
    """Scores questions about an index's items as `Recommender.rank` does, but all at once."""

    def __init__(self, run: LoadedRun, index: Index, shopper: Shopper) -> None:
        self._run = run
        self._index = index
        self._shopper = shopper
        self._kinds = index.kinds.among(run.kinds)
        self.keys = keys.of_index(shopper.fitted, run.trained, index)

    def without(self, asked: Asked) -> np.ndarray:
        """The outfit model's scores."""
        run = self._run
        judge = model_judge(run.scorer, self._index.items, self._kinds, run.model.prior)
        if judge.queries and judge.vectors is not None:
            queries = judge.queries(asked.given, asked.answers[:, 0])
            return np.einsum("qaw,qw->qa", judge.vectors[asked.answers], queries)
        given = asked.given.repeat(asked.answers.shape[1], axis=0)
        scores = judge.score(np.column_stack([asked.answers.ravel().clip(0), given]))
        return np.where((given != NONE).any(axis=1), scores, 0).reshape(asked.answers.shape)

    def logits(self, asked: Asked, weights: Weights | None = None) -> np.ndarray:
        """The shopper model's, by default with its own weights."""
        weights = weights or self._shopper.weights
        right = asked.answers[:, :1]
        same_kind = self._kinds[asked.given] == self._kinds[right]
        given = weights.of_given(asked.given != NONE, same_kind)
        shares = np.hstack([given, weights.of_history(asked.history != NONE)])
        queries = weights.query(self.keys[np.hstack([asked.given, asked.history])], shares)
        return np.einsum("qaw,qw->qa", self.keys[asked.answers], queries)

    def added(self, asked: Asked) -> np.ndarray:
        """What the history adds to the outfit model's scores."""
        scale = self._shopper.scale((asked.given != NONE).any(axis=1, keepdims=True))
        return scale * self.logits(asked) * (asked.history != NONE).any(axis=1, keepdims=True)

    def aucs(self, asked: Asked) -> np.ndarray:
        """Each question's, with the history."""
        scores = self.without(asked) + self.added(asked)
        return shoppers.auc(scores, asked.answers != NONE)

    def summary(self, asked: Asked, sold: np.ndarray) -> dict[str, Any] | None:
        """For `metrics.json`: the AUC, beside those of the shortcuts that could fake it."""
        if not can_measure(asked):
            return None
        borrowed = asked._replace(history=asked.history[shoppers.strangers(asked.shoppers)])
        without = self.without(asked)
        scores = {
            "auc": without + self.added(asked),
            "without_history": without,
            "with_a_strangers": without + self.added(borrowed),
            "likeness": self.logits(asked, Weights.untrained(self.keys.shape[1])),
            "popularity": sold[asked.answers],
        }
        aucs = {name: shoppers.auc(x, asked.answers != NONE) for name, x in scores.items()}
        gains = aucs["auc"] - aucs["without_history"]
        return {name: float(x.mean()) for name, x in aucs.items()} | {
            "interval": list(shoppers.interval(aucs["auc"], asked.shoppers)),
            "gain_interval": list(shoppers.interval(gains, asked.shoppers)),
            "questions": len(asked.shoppers),
        }


def compared(
    live: LoadedRun, live_index: Index, candidate: LoadedRun
) -> tuple[float, float, bool] | None:
    """Both AUCs on the candidate's newest purchases, and whether its own is clearly the lower.

    They are asked only about the items in `live_index`. None if too few purchases are left.
    """
    if not (held := trained_shopper.held_out(candidate.folder, candidate.record)):
        return None
    theirs = np.array([*(live_index.numbers.get(x, NONE) for x in candidate.items.ids), NONE])
    who, *items = held.questions["test"]
    asked = Asked(who, *(np.where(theirs[x] == NONE, NONE, x) for x in items))
    exists = asked.answers != NONE
    asked = asked.select(exists[:, 0] & exists[:, 1:].any(axis=1))
    if not can_measure(asked):
        return None
    renumbered = Asked(asked.shoppers, *(theirs[x] for x in asked[1:]))
    old = Answering(live, live_index, live.shopper).aucs(renumbered)
    new = Answering(candidate, candidate.items, candidate.shopper).aucs(asked)
    return float(old.mean()), float(new.mean()), shoppers.interval(new - old, asked.shoppers)[1] < 0


def can_measure(asked: Asked) -> bool:
    """Whether the questions come from enough shoppers."""
    return len(np.unique(asked.shoppers)) >= FEWEST_SHOPPERS
