"""The share of true null hypotheses (Storey and Tibshirani, 2003)."""

from functools import cache

import numpy as np

from foldwise._base.arrays import Floats

_CUTS = np.minimum(0.05 + 0.05 * np.arange(19), 0.95)
_SMOOTHER_DF = 3
# The estimate's standard error is about 2 / sqrt(p-values), so with fewer it is too noisy to rely on.
_MIN_PVALUES = 200


def null_share(pvalues: Floats) -> float:
    """One, which is always safe, where the p-values cannot support an estimate."""
    pvalues = pvalues[~np.isnan(pvalues)]
    if len(pvalues) < _MIN_PVALUES:
        return 1.0
    shares = np.array([np.count_nonzero(pvalues >= cut) for cut in _CUTS]) / (len(pvalues) * (1 - _CUTS))
    smoothed = float(_last_point_weights() @ shares)
    # Null p-values reach up to one. If these stop short or fall away, they were selected or are not uniform.
    return min(smoothed, 1) if shares[-1] > 0 and smoothed > shares.min() / 2 else 1.0


@cache
def _last_point_weights() -> Floats:
    """What the end of a cubic smoothing spline through evenly spaced points takes from each."""
    count = len(_CUTS)
    bends = np.diff(np.eye(count), 2, axis=0)
    overlaps = (4 * np.eye(count - 2) + np.eye(count - 2, k=1) + np.eye(count - 2, k=-1)) / 6
    roughness, shapes = np.linalg.eigh(bends.T @ np.linalg.solve(overlaps, bends))
    penalty = 1.0
    for _ in range(200):
        kept = 1 / (1 + penalty * roughness)
        penalty *= kept.sum() / _SMOOTHER_DF
    return shapes @ (kept * shapes[-1])
