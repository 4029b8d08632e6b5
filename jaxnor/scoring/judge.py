"""A model as the evaluator's judge. It answers as `jaxnor score` and `jaxnor complete` do."""

import functools
from collections.abc import Callable

import jax
import numpy as np

from jaxnor.evaluation.outfits import Judge
from jaxnor.model.interface import Items, Prior
from jaxnor.scoring.scorer import Scorer

Read = Callable[[np.ndarray], Items]  # Items by their numbers.


def model_judge(scorer: Scorer, read: Read, kinds: np.ndarray, prior: Prior) -> Judge:
    """`kinds` has each item's. Regions are read as needed; vectors alone stay on the device."""
    if scorer.model.reads_regions:
        return Judge(functools.partial(_as_lists, scorer, read))
    items = placed(read(np.arange(len(kinds))))
    if not (width := scorer.model.retrieval_width()):
        return Judge(functools.partial(scorer.score, items))
    return Judge(
        functools.partial(scorer.score, items),
        np.asarray(items.vector)[:, :width],
        lambda outfits, like: scorer.queries(items, outfits, kinds[like], prior),
    )


def placed(items: Items) -> Items:
    """With the vectors on the device, so that a judge need not send them each time."""
    return items._replace(vector=jax.device_put(items.vector))


def _as_lists(scorer: Scorer, read: Read, pairs: np.ndarray) -> np.ndarray:
    """The scorer's fast path. The side with fewer items holds the queries."""
    side = int(np.argmin([len(np.unique(items)) for items in pairs.T]))
    order = np.argsort(pairs[:, side], stable=True)
    queries, starts = np.unique(pairs[order, side], return_index=True)
    lists = queries, np.append(starts, len(pairs)), pairs[order, 1 - side]
    return scorer.lists(read, *lists, side == 0)[np.argsort(order)]
