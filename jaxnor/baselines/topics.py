"""The topic models behind CTR and RMR. Each item's training comments are one document."""

from collections.abc import Callable

import numpy as np
import scipy.sparse
from jaxtyping import Float, Int

TOPICS = 20
ROUNDS = 40
_AT_ONCE = 2**18

Shares = Float[np.ndarray, "item topic"]
Topics = Float[np.ndarray, "topic word"]


def _rows_to_one(x: np.ndarray) -> np.ndarray:
    return x / x.sum(axis=1, keepdims=True)


def lda(
    counts: scipy.sparse.csr_array,
    rng: np.random.Generator,
    evidence: Callable[[Shares], Shares] | None = None,
) -> tuple[Shares, Topics]:
    """LDA by MAP EM. `evidence` adds expected topic counts from outside the text, each round."""
    shares, topics = (
        rng.dirichlet(np.ones(TOPICS), counts.shape[0]),
        rng.dirichlet(np.full(counts.shape[1], 10), TOPICS),
    )
    rows, ratios = counts.tocoo().row, counts.astype(float)
    for _ in range(ROUNDS):
        for at in (slice(start, start + _AT_ONCE) for start in range(0, counts.nnz, _AT_ONCE)):
            ratios.data[at] = counts.data[at] / (
                shares[rows[at]] * topics.T[counts.indices[at]]
            ).sum(1)
        expected = shares * (ratios @ topics.T) + (evidence(shares) if evidence else 0)
        shares, topics = (
            _rows_to_one(expected + 0.1),
            _rows_to_one(topics * (ratios.T @ shares).T + 0.01),
        )
    return shares, topics


def ctr(
    counts: scipy.sparse.csr_array, pairs: Int[np.ndarray, "pair 2"], rng: np.random.Generator
) -> tuple[Shares, Topics]:
    """Collaborative topic regression (Wang and Blei, 2011), with LDA's shares held fixed.

    An item's vector is its topic shares plus an offset, fitted to its pairs by weighted least
    squares: confidence 1 in a pair, 0.01 in the absence of one.
    """
    shares, topics = lda(counts, rng)
    vectors, paired, unpaired, pull = shares.copy(), 1.0, 0.01, 10.0
    for side in (0, 1) * 5:
        own, rows = np.unique(pairs[:, side], return_inverse=True)
        partners, everyone = vectors[pairs[:, 1 - side]], vectors[np.unique(pairs[:, 1 - side])]
        of_item = scipy.sparse.csr_array((np.ones(len(rows)), (rows, np.arange(len(rows)))))
        outer = np.stack([of_item @ (partners * partners[:, [k]]) for k in range(TOPICS)], axis=1)
        gram = (
            unpaired * everyone.T @ everyone + pull * np.eye(TOPICS) + (paired - unpaired) * outer
        )
        wanted = paired * (of_item @ partners) + pull * shares[own]
        vectors[own] = np.linalg.solve(gram, wanted[..., None])[..., 0]
    return vectors, topics


def rmr(
    counts: scipy.sparse.csr_array, pairs: Int[np.ndarray, "pair 2"], rng: np.random.Generator
) -> tuple[Shares, Topics]:
    """Ratings meet reviews (Ling et al., 2014), by EM in place of Gibbs sampling.

    An item's topic shares generate its words and also the ratings that its partners give it, each
    from the partner's own Gaussian for a topic. A pair rates 1, and a shuffled pair 0.
    """
    shuffled = np.column_stack([pairs[:, 0], rng.permutation(pairs[:, 1])])
    rated = np.concatenate([pairs, pairs[:, ::-1], shuffled, shuffled[:, ::-1]])
    ratings = np.repeat([[1.0], [0.0]], 2 * len(pairs), axis=0)
    shape, column = (counts.shape[0], len(rated)), np.arange(len(rated))
    of_item, of_rater = (
        scipy.sparse.csr_array((np.ones(len(rated)), (x, column)), shape) for x in rated.T
    )
    means, variance = np.full((counts.shape[0], TOPICS), 0.5), 0.25

    def evidence(shares: Shares) -> Shares:
        likelihood = np.exp(-((ratings - means[rated[:, 1]]) ** 2) / (2 * variance))
        blame = _rows_to_one(shares[rated[:, 0]] * likelihood)
        means[:] = (of_rater @ (blame * ratings) + 0.5) / (of_rater @ blame + 1)
        return of_item @ blame

    return lda(counts, rng, evidence)
