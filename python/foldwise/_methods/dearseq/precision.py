"""Precision weights, from a smooth trend of the log squared residuals in the fitted values."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats, Matrix
from foldwise._kernels.dearseq import log_residuals
from foldwise._kernels.sums import Transform
from foldwise._methods.binning import binned

_GRID = 401
# The Gaussian kernel ends at this many bandwidths.
_REACH = 4
# Further out than this many standard deviations, the normal distribution function rounds to one.
_FURTHEST = 7.5


@dataclass(frozen=True, eq=False)
class Precision:
    """A fit by least squares, and the log variance at each knot of its fitted values."""

    matrix: Floats
    coefficients: Floats
    knots: Floats
    log_variances: Floats

    @classmethod
    def of(cls, values: Matrix, transform: Transform, matrix: Floats) -> Self:
        fit = log_residuals(values, transform, matrix)
        # Samples with equal rows share a fitted value, so each such cell of a gene is one point, with a count.
        fitted, counts, logs = (part.ravel("F") for part in (fit.fitted, fit.counts, fit.logs))
        if not counts.all():
            fitted, counts, logs = fitted[counts > 0], counts[counts > 0], logs[counts > 0]
        if len(fitted) < 2 or np.ptp(fitted) < 1e-9:
            return cls(matrix, fit.coefficients, np.zeros(1), np.zeros(1))
        centre, spread = _mean_and_deviation(fitted, counts)
        # Smoothing on this scale evens out the density of the points.
        evened = special.ndtr(np.clip((fitted - centre) / spread, -_FURTHEST, _FURTHEST))
        grid = np.linspace(evened.min(), evened.max(), _GRID)
        step = (grid[1] - grid[0]) / _bandwidth(evened, counts)
        binned_counts, binned_logs = binned(evened, grid, counts, logs)
        heights = _local_quadratic(binned_counts, binned_logs, min(step, _REACH))
        # Between sparse points a parabola can shoot far past them.
        heights = np.clip(heights, (logs / counts).min(), (logs / counts).max())
        return cls(matrix, fit.coefficients, centre + spread * special.ndtri(grid), heights)


def _mean_and_deviation(values: Floats, counts: Floats) -> tuple[float, float]:
    mean = np.average(values, weights=counts)
    return mean, np.sqrt((counts * np.square(values - mean)).sum() / (counts.sum() - 1))


def _bandwidth(values: Floats, counts: Floats) -> float:
    """Scott's rule of thumb, as R's ``bw.nrd``."""
    order, deviation = np.argsort(values), _mean_and_deviation(values, counts)[1]
    through = np.cumsum(counts[order])
    positions = np.array([0.25, 0.75]) * (through[-1] - 1)
    low, high = (values[order[np.searchsorted(through, end(positions), "right")]] for end in (np.floor, np.ceil))
    lower, upper = low + positions % 1 * (high - low)
    return 1.06 * min(deviation, (upper - lower) / 1.34 or deviation) * through[-1] ** -0.2


def _local_quadratic(counts: Floats, sums: Floats, step: float) -> Floats:
    """The height at each point of a grid whose points lie `step` bandwidths apart (Fan and Marron, 1994)."""
    reach = min(int(_REACH / step), len(counts))
    distances = np.arange(-reach, reach + 1) * step
    kernels = np.exp(-np.square(distances) / 2) * distances ** np.arange(5)[:, None]
    moments = np.array([np.correlate(np.pad(counts, reach), kernel) for kernel in kernels]).T
    targets = np.array([np.correlate(np.pad(sums, reach), kernel) for kernel in kernels[:3]]).T
    # Where points are too few for a parabola, a trace of penalty leaves their mean.
    penalty = np.diag([0, 1e-12, 1e-12]) * moments[:, :1, None] + 1e-100 * np.eye(3)
    return np.linalg.solve(moments[:, np.add.outer(range(3), range(3))] + penalty, targets[..., None])[:, 0, 0].copy()
