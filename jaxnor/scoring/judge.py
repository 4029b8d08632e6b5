"""A set model with every item's features, as the evaluator asks questions of it."""

from typing import NamedTuple

import jax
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

    @property
    def vectors(self) -> np.ndarray:
        """Each item's, as a candidate."""
        return np.asarray(self.items.vector)

    def queries(self, outfits: np.ndarray, like: np.ndarray) -> np.ndarray:
        """For each outfit's next item, of the kind of its `like`."""
        return self.scorer.queries(self.items, outfits, self.kinds[like], self.prior)


def placed(items: Items) -> Items:
    """With the vectors on the device, so that a judge need not send them each time."""
    return items._replace(vector=jax.device_put(items.vector))
