"""The baselines that pick a training comment for a pair (section 6.1)."""

import statistics
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from jaxnor.baselines.topics import incidence
from jaxnor.data_pipeline.prepare.dataset import Dataset
from jaxnor.data_pipeline.prepare.vocabulary import UNKNOWN
from jaxnor.evaluation import rouge
from jaxnor.evaluation.holdout import Writer
from jaxnor.pretrained.text import unit

MOST_CONSIDERED = 300  # A pair with more related comments gets an even sample of them.
MOST_TRIED = 100  # As the constant comment.
TOPIC_WORDS = 30
LEXRANK_THRESHOLD = 0.1
LEXRANK_DAMPING = 0.85


def most_frequent(dataset: Dataset) -> Writer:
    """The commonest training comment, whatever the pair. It shows what a metric gives for free."""
    commonest = statistics.mode(text for texts in dataset.comments["train"] for text in texts)
    return lambda pairs: [commonest] * len(pairs)


def constant(dataset: Dataset) -> Writer:
    """One comment, whatever the pair: the training comment with the best ROUGE-L against others."""
    texts = [text for texts in dataset.comments["train"] for text in texts]
    sample = texts[:: -(-len(texts) // MOST_TRIED)]
    rule = rouge.rule_for([sample])

    def merit(text: str) -> float:
        return sum(rouge.rouge(text, [other], rule)["rouge-l"]["f"] for other in sample)

    best = max(dict.fromkeys(sample), key=merit)
    return lambda pairs: [best] * len(pairs)


def nearest(dataset: Dataset, summaries: np.ndarray) -> Writer:
    """The first comment of the training pair whose top and bottom look most like these."""
    commented = [at for at, texts in enumerate(dataset.comments["train"]) if texts]
    tops, bottoms = dataset.pairs["train"][commented].T
    vectors = unit(summaries - summaries.mean(axis=0, dtype=np.float32))

    def one(pair: np.ndarray) -> str:
        like_top, like_bottom = vectors[pair] @ vectors.T
        best = np.argmax(like_top[tops] + like_bottom[bottoms])
        return dataset.comments["train"][commented[best]][0]

    return lambda pairs: [one(pair) for pair in pairs]


def _unit_rows(x: csr_array) -> csr_array:
    return x.multiply(1 / np.maximum(np.sqrt(x.multiply(x).sum(axis=1)), 1e-12)[:, None]).tocsr()


class _Collection:
    """The training comments as bags of words, and which of them each item received."""

    def __init__(self, dataset: Dataset) -> None:
        comments = dataset.comments["train"]
        self._texts = [text for texts in comments for text in texts]
        self._commonest = statistics.mode(self._texts)
        rows, columns = np.nonzero(dataset.words > UNKNOWN)
        shape = len(self._texts), len(dataset.vocabulary)
        self.counts = csr_array((np.ones(len(rows)), (rows, dataset.words[rows, columns])), shape)
        tops, bottoms = np.repeat(dataset.pairs["train"], list(map(len, comments)), axis=0).T
        self.of_item = incidence(tops, len(dataset.items)) + incidence(bottoms, len(dataset.items))

    def writer(self, choose: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Writer:
        """`choose` rates the comments that a pair's items received. Without any, the commonest."""

        def one(pair: np.ndarray) -> str:
            related = np.unique(self.of_item[pair].indices)
            if not len(related):
                return self._commonest
            related = related[:: -(-len(related) // MOST_CONSIDERED)]
            return self._texts[related[np.argmax(choose(pair, related))]]

        return lambda pairs: [one(pair) for pair in pairs]


def lexrank(dataset: Dataset) -> Writer:
    """The most central related comment: PageRank on a graph of TF-IDF cosines.

    No comment links to itself, or one that is like no other would rank with the most typical.
    """
    collection = _Collection(dataset)
    counts = collection.counts
    rarity = np.log((1 + counts.shape[0]) / (1 + (counts > 0).sum(axis=0))) + 1
    vectors = _unit_rows(counts.multiply(rarity[None]))

    def centrality(_: np.ndarray, related: np.ndarray) -> np.ndarray:
        chosen = vectors[related]
        same = np.eye(len(related))
        links = ((chosen @ chosen.T).toarray() > LEXRANK_THRESHOLD) * (1 - same)
        walk = LEXRANK_DAMPING * links / np.maximum(links.sum(axis=0), 1)
        return np.linalg.solve(same - walk, np.ones(len(related)))

    return collection.writer(centrality)


def by_topic(model: Callable[..., tuple], dataset: Dataset, seed: int) -> Writer:
    """The related comment nearest the 30 likeliest words of either item's main topic."""
    collection = _Collection(dataset)
    documents = (collection.of_item @ collection.counts).tocsr()
    shares, words = model(documents, dataset.pairs["train"], np.random.default_rng(seed))
    leading = words * (words >= np.sort(words, axis=1)[:, -TOPIC_WORDS:][:, :1])
    leading /= np.linalg.norm(leading, axis=1, keepdims=True)
    cosines = _unit_rows(collection.counts) @ leading.T
    has_text = documents.sum(axis=1) > 0
    main = shares.argmax(axis=1)
    return collection.writer(
        lambda pair, related: cosines[related][:, main[pair[has_text[pair]]]].max(axis=1)
    )
