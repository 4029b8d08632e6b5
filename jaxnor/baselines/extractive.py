"""The baselines that pick a training comment for a pair (section 6.1)."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import scipy.sparse

from jaxnor.baselines import topics
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.prepare.vocabulary import UNKNOWN
from jaxnor.evaluation.holdout import WriteComments

MOST_CONSIDERED = 300  # A pair with more related comments gets an even sample of them.
TOPIC_WORDS = 30
LEXRANK_THRESHOLD, LEXRANK_DAMPING = 0.1, 0.85


def most_frequent(dataset: Dataset) -> WriteComments:
    """The commonest training comment, whatever the pair. It shows what a metric gives for free."""
    [(commonest, _)] = Counter(t for texts in dataset.comments["train"] for t in texts).most_common(
        1
    )
    return lambda pairs: [commonest] * len(pairs)


def _unit_rows(x: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    return x.multiply(1 / np.maximum(np.sqrt(x.multiply(x).sum(axis=1)), 1e-12)[:, None]).tocsr()


class _Collection:
    """The training comments as bags of words, and which of them each item received."""

    def __init__(self, dataset: Dataset) -> None:
        self._texts = [text for texts in dataset.comments["train"] for text in texts]
        self._fallback = most_frequent(dataset)
        rows, columns = np.nonzero(dataset.words > UNKNOWN)
        shape = (len(self._texts), len(dataset.vocabulary))
        self.counts = scipy.sparse.csr_array(
            (np.ones(len(rows)), (rows, dataset.words[rows, columns])), shape
        )
        owners = np.repeat(
            dataset.pairs["train"], list(map(len, dataset.comments["train"])), axis=0
        )
        cells = owners.ravel(), np.arange(len(owners)).repeat(2)
        self.of_item = scipy.sparse.csr_array(
            (np.ones(owners.size), cells), (len(dataset.items), len(owners))
        )

    def writer(self, choose: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> WriteComments:
        """`choose` rates the comments that a pair's items received. Without any, the commonest."""

        def one(pair: np.ndarray) -> str:
            related = np.unique(self.of_item[pair].indices)
            if not len(related):
                return self._fallback(pair[None])[0]
            related = related[:: -(-len(related) // MOST_CONSIDERED)]
            return self._texts[related[np.argmax(choose(pair, related))]]

        return lambda pairs: [one(pair) for pair in pairs]


def lexrank(dataset: Dataset) -> WriteComments:
    """The most central related comment: PageRank on a graph of TF-IDF cosines.

    No comment links to itself, or one that is like no other would rank with the most typical.
    """
    collection = _Collection(dataset)
    counts = collection.counts
    rarity = np.log((1 + counts.shape[0]) / (1 + (counts > 0).sum(axis=0))) + 1
    vectors = _unit_rows(counts.multiply(rarity[None]))

    def centrality(_: np.ndarray, related: np.ndarray) -> np.ndarray:
        own, same = vectors[related], np.eye(len(related))
        links = ((own @ own.T).toarray() > LEXRANK_THRESHOLD) * (1 - same)
        return np.linalg.solve(
            same - LEXRANK_DAMPING * links / np.maximum(links.sum(axis=0), 1), np.ones(len(related))
        )

    return collection.writer(centrality)


def _by_topic(dataset: Dataset, model: Callable[..., tuple], seed: int) -> WriteComments:
    """The related comment nearest the 30 likeliest words of either item's main topic."""
    collection = _Collection(dataset)
    documents = (collection.of_item @ collection.counts).tocsr()
    shares, words = model(documents, dataset.pairs["train"], np.random.default_rng(seed))
    leading = words * (words >= np.sort(words, axis=1)[:, -TOPIC_WORDS:][:, :1])
    cosines = (
        _unit_rows(collection.counts) @ (leading / np.linalg.norm(leading, axis=1, keepdims=True)).T
    )
    has_text, main = documents.sum(axis=1) > 0, shares.argmax(axis=1)
    return collection.writer(
        lambda pair, related: cosines[related][:, main[pair[has_text[pair]]]].max(axis=1)
    )


def ctr(dataset: Dataset, seed: int) -> WriteComments:
    """By the topics of `topics.ctr`."""
    return _by_topic(dataset, topics.ctr, seed)


def rmr(dataset: Dataset, seed: int) -> WriteComments:
    """By the topics of `topics.rmr`."""
    return _by_topic(dataset, topics.rmr, seed)
