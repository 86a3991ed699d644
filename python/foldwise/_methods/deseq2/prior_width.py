"""How far true log dispersions scatter about the trend."""

from functools import cache

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats
from foldwise._kernels.deseq import simulated_residuals

_MIN_VARIANCE = 0.25
# The points at which the simulation's smoothed curve is searched.
_FINE_STEPS = 1000
# The loess curve uses this share of the points, and is solved once in each stretch of at most this many.
_SPAN = 0.2
_STRETCH = 8


def prior_variance(residuals: Floats, residual_sd: float, residual_df: int) -> float:
    """The variance of the log residuals, less what sampling alone would give them."""
    simulation = simulated_residuals(residual_df)
    if simulation is None or not (counts := np.histogram(residuals, simulation.edges)[0]).any():
        return max(residual_sd**2 - float(special.polygamma(1, residual_df / 2)), _MIN_VARIANCE)
    observed, simulated = counts / counts.sum(), simulation.histograms
    simulated /= simulated.sum(axis=1, keepdims=True)
    small = simulated.min(axis=1, keepdims=True, where=simulated > 0, initial=observed[observed > 0].min())
    divergences = (observed * np.log((observed + small) / (simulated + small))).sum(axis=1)
    fine = np.linspace(0, simulation.variances[-1], _FINE_STEPS)
    return max(float(fine[np.argmin(_loess(simulation.variances, divergences, fine))]), _MIN_VARIANCE)


def _loess(coarse: Floats, values: Floats, fine: Floats) -> Floats:
    """From the coarse variances to the fine: local parabolas at a few knots, joined by cubics, as R's ``loess``."""
    knots, smoother = _local_parabolas(tuple(coarse))
    heights, slopes = np.einsum("kdv,v->dk", smoother, values)
    left = np.searchsorted(knots, fine) - 1
    width = np.diff(knots)[left]
    t = (fine - knots[left]) / width
    bend = width * t * (1 - t) * ((1 - t) * slopes[left] - t * slopes[left + 1])
    return heights[left] + np.diff(heights)[left] * t * t * (3 - 2 * t) + bend


@cache
def _local_parabolas(grid: tuple[float, ...]) -> tuple[Floats, Floats]:
    """The knots, and the weights on the values that give the height and the slope at each."""

    def medians(points: Floats) -> list[float]:
        half = (len(points) + 1) // 2
        return [*medians(points[:half]), points[half - 1], *medians(points[half:])] if len(points) > _STRETCH else []

    coarse = np.array(grid)
    margin = 0.005 * np.ptp(coarse)
    knots = np.array([coarse[0] - margin, *medians(coarse), coarse[-1] + margin])
    offsets = coarse - knots[:, None]
    radii = np.sort(np.abs(offsets), axis=1)[:, [int(_SPAN * len(coarse)) - 1]]
    powers = offsets[:, None] ** np.arange(3)[:, None]
    weighted = powers * np.maximum(1 - np.abs(offsets / radii) ** 3, 0)[:, None] ** 3
    return knots, np.linalg.solve(weighted @ powers.swapaxes(1, 2), weighted)[:, :2]
