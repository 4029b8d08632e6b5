"""MAP, MRR and AUC (eq. 23 to 25), kept for each query."""

import itertools

import numpy as np
from jaxtyping import Float

from jaxnor.data_pipeline.prepare.splits import Lists
from jaxnor.evaluation.outfits import finite

METRICS = ("map", "mrr", "auc")


def per_query(
    lists: Lists, scores: Float[np.ndarray, " candidate"], *, strict_ties: bool = False
) -> dict[str, Float[np.ndarray, " query"]]:
    """Each query's average precision, reciprocal rank and AUC.

    Eq. 25 counts a tie as zero, which scores a constant model 0 where chance is 0.5. We count it
    half, unless `strict_ties`. For MAP and MRR, ties are broken by a seeded shuffle of the
    candidates' numbers, so the order in which they are listed has no effect.
    """
    finite(scores)
    rng = np.random.default_rng(0)
    rows = []
    for start, stop in itertools.pairwise(lists.starts):
        by_number = start + np.argsort(lists.candidates[start:stop])
        score = scores[by_number]
        label = lists.labels[by_number]
        ranks = 1 + np.flatnonzero(label[np.lexsort((rng.random(len(score)), -score))])
        gaps = score[label, None].astype(float) - score[~label]
        auc = (gaps > 0).mean() + (0 if strict_ties else (gaps == 0).mean() / 2)
        rows.append(((np.arange(1, len(ranks) + 1) / ranks).mean(), 1 / ranks[0], auc))
    return dict(zip(METRICS, np.array(rows).reshape(-1, 3).T, strict=True))
