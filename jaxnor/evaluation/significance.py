"""How far a mean over queries or comments can be trusted."""

from collections.abc import Callable, Sequence

import numpy as np
import scipy.stats

RESAMPLES = 1000


def interval(
    samples: Sequence[np.ndarray], statistic: Callable[[np.ndarray], float] = float
) -> tuple[float, float]:
    """A 95% percentile bootstrap interval for the mean, over `samples`, of a statistic of means.

    Each sample has a row for each query or comment, and is resampled on its own.
    """
    rng = np.random.default_rng(0)
    estimates = [
        np.mean([statistic(x[rng.integers(len(x), size=len(x))].mean(axis=0)) for x in samples])
        for _ in range(RESAMPLES)
    ]
    low, high = np.percentile(estimates, [2.5, 97.5])
    return float(low), float(high)


def paired_p_value(one: np.ndarray, other: np.ndarray) -> float:
    """The two-sided paired t-test of section 5.2, over queries."""
    differences = one - other
    if np.ptp(differences) < 1e-12:  # No spread, so no t statistic.
        return float(len(differences) < 2 or abs(differences[0]) < 1e-12)
    return float(scipy.stats.ttest_rel(one, other).pvalue)
