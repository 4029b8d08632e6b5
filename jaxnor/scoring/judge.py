"""A set model with every item's features, as the evaluator asks questions of it."""

from typing import NamedTuple

import numpy as np

from jaxnor.model.interface import Items
from jaxnor.model.set_model import Prior
from jaxnor.scoring.scorer import Scorer


class ModelJudge(NamedTuple):
    """It answers as `jaxnor score` and `jaxnor complete` do. `kinds` is by the model's numbers."""

    scorer: Scorer
    items: Items
    kinds: np.ndarray
    prior: Prior = Prior()

    def rate(self, outfits: np.ndarray) -> np.ndarray:
        """Each outfit's score."""
        return self.scorer.rate(self.items, outfits)

    def complete(self, outfits: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Each outfit's query against each candidate."""
        queries = self.scorer.queries(self.items, outfits, self.kinds[candidates[0]], self.prior)
        return queries @ np.asarray(self.items.vector)[candidates, : queries.shape[1]].T
