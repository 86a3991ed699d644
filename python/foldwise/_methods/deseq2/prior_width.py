"""How far true log dispersions scatter about the trend."""

from functools import cache

import numpy as np
from scipy import special

from foldwise._base.arrays import Floats
from foldwise._core.deseq import simulated_residuals

_NARROWEST = 0.25
# Up to here, the log of a gene-wise estimate is too far from normal for its variance to be subtracted.
_FEW_DF = 3
# The bins and the variances of the core's simulation.
_EDGES = np.linspace(-10, 10, 41)
_VARIANCES = np.linspace(0, 8, 200)
_FINE_VARIANCES = np.linspace(0, 8, 1000)
# The loess curve uses this share of the points, and is solved once in each stretch of at most this many.
_SPAN = 0.2
_STRETCH = 8


def prior_variance(residuals: Floats, spread: float, residual_df: int) -> float:
    """The variance of the log residuals, less what sampling alone would give them."""
    counts = np.histogram(residuals, _EDGES)[0] if residual_df <= _FEW_DF else np.zeros(1)
    if not counts.any():
        return max(spread**2 - float(special.polygamma(1, residual_df / 2)), _NARROWEST)
    observed, simulated = counts / counts.sum(), simulated_residuals(residual_df)
    simulated /= simulated.sum(axis=1, keepdims=True)
    small = simulated.min(axis=1, keepdims=True, where=simulated > 0, initial=observed[observed > 0].min())
    divergences = (observed * np.log((observed + small) / (simulated + small))).sum(axis=1)
    return max(float(_FINE_VARIANCES[np.argmin(_loess(divergences))]), _NARROWEST)


def _loess(values: Floats) -> Floats:
    """From the coarse variances to the fine: local parabolas at a few knots, joined by cubics, as R's ``loess``."""
    knots, smoother = _local_parabolas()
    heights, slopes = np.einsum("kdv,v->dk", smoother, values)
    left = np.searchsorted(knots, _FINE_VARIANCES) - 1
    width = np.diff(knots)[left]
    t = (_FINE_VARIANCES - knots[left]) / width
    bend = width * t * (1 - t) * ((1 - t) * slopes[left] - t * slopes[left + 1])
    return heights[left] + np.diff(heights)[left] * t * t * (3 - 2 * t) + bend


@cache
def _local_parabolas() -> tuple[Floats, Floats]:
    """The knots, and the weights on the values that give the height and the slope at each."""

    def medians(points: Floats) -> list[float]:
        half = (len(points) + 1) // 2
        return [*medians(points[:half]), points[half - 1], *medians(points[half:])] if len(points) > _STRETCH else []

    margin = 0.005 * np.ptp(_VARIANCES)
    knots = np.array([_VARIANCES[0] - margin, *medians(_VARIANCES), _VARIANCES[-1] + margin])
    offsets = _VARIANCES - knots[:, None]
    radii = np.sort(np.abs(offsets), axis=1)[:, [int(_SPAN * len(_VARIANCES)) - 1]]
    powers = offsets[:, None] ** np.arange(3)[:, None]
    weighted = powers * np.maximum(1 - np.abs(offsets / radii) ** 3, 0)[:, None] ** 3
    return knots, np.linalg.solve(weighted @ powers.swapaxes(1, 2), weighted)[:, :2]
