"""From a score to the probability that an outfit is a real one rather than a random one."""

from typing import NamedTuple

import numpy as np


class Calibration(NamedTuple):
    """Platt scaling, with real and random outfits equally likely beforehand."""

    slope: float
    intercept: float

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """The probabilities."""
        return 0.5 + np.tanh((self.slope * scores + self.intercept) / 2) / 2


def fit(scores: np.ndarray, labels: np.ndarray) -> Calibration:
    """Logistic regression with balanced classes. Soft targets keep it finite if they separate."""
    import scipy.optimize

    negatives, positives = np.bincount(labels, minlength=2)
    weights = np.where(labels, 1 / positives, 1 / negatives)
    targets = np.where(labels, (positives + 1) / (positives + 2), 1 / (positives + 2))
    scores = scores.astype(float)

    def loss(line: np.ndarray) -> float:
        logits = line[0] * scores + line[1]
        return weights @ (np.logaddexp(0, logits) - targets * logits)

    best = scipy.optimize.minimize(loss, [0.0, 0.0], bounds=[(0, None), (None, None)])
    return Calibration(*map(float, best.x))
