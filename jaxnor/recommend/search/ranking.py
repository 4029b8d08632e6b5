"""Scores for a list of the shop's own choosing, such as a category page."""

import numpy as np

from jaxnor.model.interface import Prior
from jaxnor.recommend.items.pieces import features_of, order_for
from jaxnor.recommend.search.ranker import Query
from jaxnor.recommend.search.search import Search
from jaxnor.recommend.search.tilting import BOOST
from jaxnor.runtime.products import ANY, NONE

SUNK = 10_000.0  # Taken off an item that is not to be offered. No fit makes up for it.


def scores_of(search: Search, asked: Query, numbers: np.ndarray) -> np.ndarray:
    """What `complete` scores each item as the next of its kind. The query's kind is not read.

    The owner's boosts are added. What is already bought, sold out, blocked, buried, or never with
    the given items sinks below all the rest.
    """
    index = search.index
    scores = np.zeros(len(numbers))
    kinds = index.kinds.select(numbers)
    for kind in kinds.names:
        is_of_kind = kinds.are(kind)
        scores[is_of_kind] = _of_kind(search, asked._replace(kind=kind), numbers[is_of_kind])
    rules = search.rules
    held = rules.held(asked.given)
    is_sunk = rules.owners.forbidden(held.items, held.bans, numbers)
    if (on_sale := rules.allowed(ANY, None)) is not None:
        is_sunk |= ~on_sale[numbers]
    if asked.history:
        is_sunk |= np.isin(
            rules.products[numbers], rules.products[asked.history.owned], kind="table"
        )
    if (weights := search.weights(numbers)) is not None:
        scores += BOOST * (scores.std() or 1.0) * weights.clip(0)
        is_sunk |= weights < 0
    return scores - SUNK * is_sunk


def _of_kind(search: Search, asked: Query, numbers: np.ndarray) -> np.ndarray:
    model = search.run.model
    ranker = search.ranker(asked.kind)
    scores = np.zeros(len(numbers), np.float32)
    if asked.given:
        order_for(model, [*(piece.kind for piece in asked.given), asked.kind])
    if model.exact_query and (asked.given or model.prior != Prior()):
        # With nothing given, the prior is all that is left: how often each item is worn.
        items = features_of(asked.given) if asked.given else search.index.items(numbers[:1])
        outfit = np.arange(len(asked.given)) if asked.given else np.array([NONE])
        [vector] = ranker.queries(items, outfit[None], model.prior)
        scores = np.einsum("cw,w->c", ranker.vectors(numbers), vector)
    elif asked.given:
        scores = ranker.scores(asked.given, numbers)
    return ranker.with_history(asked, numbers, scores)
