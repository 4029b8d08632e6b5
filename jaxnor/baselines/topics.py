"""The topic models behind CTR and RMR. Each item's training comments are one document."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int
from scipy.sparse import csr_array

TOPICS = 20
ROUNDS = 40
PAIRED = 1.0  # CTR's confidence in a pair,
UNPAIRED = 0.01  # and in the absence of one.
PULL = 10.0  # Of an item's vector towards its topic shares, in CTR.
RATING_VARIANCE = 0.25  # In RMR.
_AT_ONCE = 2**18

Pairs = Int[np.ndarray, "pair 2"]
Shares = Float[np.ndarray, "item topic"]
Fitted = tuple[Shares, Float[np.ndarray, "topic word"]]


def incidence(items: np.ndarray, count: int) -> csr_array:
    """The matrix that sums rows by their items."""
    return csr_array((np.ones(len(items)), (items, np.arange(len(items)))), (count, len(items)))


def _rows_to_one(x: np.ndarray) -> np.ndarray:
    return x / x.sum(axis=1, keepdims=True)


def lda(counts: csr_array, rng: np.random.Generator, evidence: Callable = np.zeros_like) -> Fitted:
    """LDA by MAP EM. From the shares, `evidence` gives topic counts from outside the text."""
    shares = rng.dirichlet(np.ones(TOPICS), counts.shape[0])
    topics = rng.dirichlet(np.full(counts.shape[1], 10), TOPICS)
    rows = counts.tocoo().row
    ratios = counts.astype(float)
    for _ in range(ROUNDS):
        for at in (slice(start, start + _AT_ONCE) for start in range(0, counts.nnz, _AT_ONCE)):
            likelihood = (shares[rows[at]] * topics.T[counts.indices[at]]).sum(axis=1)
            ratios.data[at] = counts.data[at] / likelihood
        expected = shares * (ratios @ topics.T) + evidence(shares)
        topics = _rows_to_one(topics * (ratios.T @ shares).T + 0.01)
        shares = _rows_to_one(expected + 0.1)
    return shares, topics


def ctr(counts: csr_array, pairs: Pairs, rng: np.random.Generator) -> Fitted:
    """Collaborative topic regression (Wang and Blei, 2011), with LDA's shares held fixed.

    An item's vector is its shares plus an offset, fitted to its pairs by weighted least squares.
    """
    shares, topics = lda(counts, rng)
    vectors = shares.copy()
    for side in (0, 1) * 5:
        items, rows = np.unique(pairs[:, side], return_inverse=True)
        partners = vectors[pairs[:, 1 - side]]
        everyone = vectors[np.unique(pairs[:, 1 - side])]
        of_item = incidence(rows, len(items))
        outer = np.stack([of_item @ (partners * partners[:, [k]]) for k in range(TOPICS)], axis=1)
        gram = UNPAIRED * everyone.T @ everyone + PULL * np.eye(TOPICS)
        wanted = (PAIRED * (of_item @ partners) + PULL * shares[items])[..., None]
        vectors[items] = np.linalg.solve(gram + (PAIRED - UNPAIRED) * outer, wanted)[..., 0]
    return vectors, topics


def rmr(counts: csr_array, pairs: Pairs, rng: np.random.Generator) -> Fitted:
    """Ratings meet reviews (Ling et al., 2014), by EM in place of Gibbs sampling.

    An item's topic shares generate its words and also the ratings that its partners give it, each
    from the partner's own Gaussian for a topic. A pair rates 1, and a shuffled pair 0.
    """
    shuffled = np.column_stack([pairs[:, 0], rng.permutation(pairs[:, 1])])
    items, raters = np.concatenate([pairs, pairs[:, ::-1], shuffled, shuffled[:, ::-1]]).T
    ratings = np.repeat([[1.0], [0.0]], 2 * len(pairs), axis=0)
    of_item, of_rater = (incidence(x, counts.shape[0]) for x in (items, raters))
    means = np.full((counts.shape[0], TOPICS), 0.5)

    def evidence(shares: Shares) -> Shares:
        likelihood = np.exp(-((ratings - means[raters]) ** 2) / (2 * RATING_VARIANCE))
        blame = _rows_to_one(shares[items] * likelihood)
        means[:] = (of_rater @ (blame * ratings) + 0.5) / (of_rater @ blame + 1)
        return of_item @ blame

    return lda(counts, rng, evidence)
