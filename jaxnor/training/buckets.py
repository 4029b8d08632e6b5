"""The few sizes that an accelerator's step is compiled for, and the choice of one for a batch.

Three quarters of a batch's words are padding. The host builds the batch, so it can tell how much
of it is real, and run a program of that size without the device ever waiting for a branch.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxnor.model.arrays import Int

SAMPLED_STEPS = 256  # The batches that buckets are fitted to.
TOKEN_MULTIPLE = 64  # The rows of a tensor-core product.
WORD_QUANTILES = (0.5, 0.85, 1.0)  # Of a batch's longest comment.
LEAST_SAVING = 3  # A shorter one is worth its compilation if it saves this many words.

Lengths = Int[np.ndarray, "pair comment"]


class Bucket(NamedTuple):
    """The sizes that one device's batch is padded to."""

    words: int  # In its longest comment: the trips of the GRU.
    tokens: int  # In all its comments: the rows of the output layer.


def needed(lengths: Lengths, devices: int) -> Bucket:
    """The smallest that holds every device's share of a step."""
    return Bucket(int(lengths.max()), int(lengths.reshape(devices, -1).sum(axis=1).max()))


def fitted(sample: Sequence[Lengths], devices: int, most_words: int) -> tuple[Bucket, ...]:
    """At most four for steps like these, smallest first. The last holds any batch at all."""
    words, tokens = np.transpose([needed(lengths, devices) for lengths in sample])
    whole = Bucket(most_words, sample[0].size // devices * most_words)
    usual = min(-(-max(int(tokens.max()), 1) // TOKEN_MULTIPLE) * TOKEN_MULTIPLE, whole.tokens)
    lengths: list[int] = []
    for length in np.quantile(words, WORD_QUANTILES, method="higher")[::-1]:
        if not lengths or length <= lengths[-1] - LEAST_SAVING:
            lengths.append(max(int(length), 1))
    return tuple(sorted({*(Bucket(length, usual) for length in lengths), whole}))


def smallest(buckets: Sequence[Bucket], lengths: Lengths, devices: int) -> Bucket:
    """The first that is large enough for a step, so no word is ever dropped."""
    need = needed(lengths, devices)
    return next(x for x in buckets if x.words >= need.words and x.tokens >= need.tokens)
