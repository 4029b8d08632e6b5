"""Corpus BLEU (eq. 27 and 28), from counts that can be summed over any sample of comments."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Shaped
from nltk.util import everygrams, ngrams

from jaxnor.data_pipeline.prepare.vocabulary import tokenise

ORDERS = (1, 2, 3, 4)
METRICS = [f"bleu-{order}" for order in ORDERS]


def counts(candidate: str, references: Sequence[str]) -> list[int]:
    """Four clipped match counts, four n-gram counts, and the closest reference's length.

    Empty references are ignored: they would excuse any short comment from the brevity penalty.
    """
    words = tokenise(candidate)
    others = list(filter(None, map(tokenise, references)))
    most = Counter[tuple]()
    for other in others:
        most |= Counter(everygrams(other, max_len=len(ORDERS)))
    written = [Counter(ngrams(words, order)) for order in ORDERS]
    closest = min(map(len, others), key=lambda n: (abs(n - len(words)), n), default=0)
    return [*((x & most).total() for x in written), *(x.total() for x in written), closest]


def bleu(summed: Shaped[np.ndarray, "9"]) -> Float[np.ndarray, "4"]:
    """BLEU-1 to BLEU-4 without smoothing. The paper does not say which it reports."""
    brevity = np.exp(min(0, 1 - summed[8] / max(summed[4], 1e-9)))
    matched = summed[:4]
    written = summed[4:8].clip(1e-9)
    precisions = matched / written
    return brevity * np.cumprod(precisions) ** (1 / np.array(ORDERS))
