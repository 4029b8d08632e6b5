"""Corpus BLEU (eq. 27 and 28), from counts that can be summed over any sample of comments."""

import functools
import operator
from collections import Counter
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Shaped

from jaxnor.data_pipeline.prepare.vocabulary import tokenise

ORDERS = (1, 2, 3, 4)


def counts(candidate: str, references: Sequence[str]) -> list[int]:
    """Four clipped match counts, four n-gram counts, and the closest reference's length.

    Empty references are ignored: they would excuse any short comment from the brevity penalty.
    """
    words, others = tokenise(candidate), list(filter(None, map(tokenise, references)))

    def grams(text: list[str], order: int) -> Counter:
        return Counter(tuple(text[at : at + order]) for at in range(len(text) - order + 1))

    matches, totals = [], []
    for order in ORDERS:
        most = functools.reduce(operator.or_, (grams(o, order) for o in others), Counter[tuple]())
        own = grams(words, order)
        matches.append((own & most).total())
        totals.append(own.total())
    closest = min(map(len, others), key=lambda n: (abs(n - len(words)), n), default=0)
    return [*matches, *totals, closest]


def bleu(summed: Shaped[np.ndarray, "9"]) -> Float[np.ndarray, "4"]:
    """BLEU-1 to BLEU-4 without smoothing. The paper does not say which it reports."""
    written, wanted = max(summed[4], 1e-9), summed[8]
    precisions = summed[:4] / np.maximum(summed[4:8], 1e-9)
    return np.exp(min(0, 1 - wanted / written)) * np.cumprod(precisions) ** (1 / np.array(ORDERS))
