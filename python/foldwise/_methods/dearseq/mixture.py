"""The tail of a weighted sum of chi-squared variables."""

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats
from foldwise._kernels.tails import f_tail

# So near the mean the saddlepoint's formula cancels, and a scaled chi-squared of equal variance serves.
_NEAR_MEAN = 1e-4


def chi_squared_mixture_tail(statistic: Floats, weights: Floats) -> Floats:
    """By the saddlepoint approximation (Kuonen, 1999), or exactly for one term. Each row of `weights` sums to one."""
    tail = f_tail(statistic, 1 / np.square(weights).sum(axis=1), np.inf)
    if weights.shape[1] == 1:
        return tail
    genes = np.flatnonzero(statistic > 1e-12)
    x, weights = statistic[genes], weights[genes].T
    # One over the cumulant function's slope is concave, so Newton's method falls to the root from this bound.
    point = (1 / weights.max(axis=0) - 1 / x) / 2
    for _ in range(100):
        terms = weights / (1 - 2 * point * weights)
        slope, curvature = terms.sum(axis=0), 2 * np.square(terms).sum(axis=0)
        if np.allclose(slope, x, rtol=1e-12, atol=0):
            break
        point += slope * (1 - slope / x) / curvature
    far = np.abs(point) * weights.max(axis=0) > _NEAR_MEAN
    root = (np.sign(point) * np.sqrt(np.abs(2 * point * x + np.log1p(-2 * point * weights).sum(axis=0))))[far]
    tail[genes[far]] = special.ndtr(-root - np.log((point * np.sqrt(curvature))[far] / root) / root)
    return tail
