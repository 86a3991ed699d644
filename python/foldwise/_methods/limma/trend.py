"""Voom's trend of the square root of the residual standard deviation, by log2 count (Law et al., 2014)."""

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._kernels.smooth import adaptive_span, lowess, weighted_lowess

_ROBUST_ITERATIONS = 3
# Where the counts do not vary at all, these keep the weights finite, and near enough to each other to solve with.
_MIN_HEIGHT = 1e-4
_MIN_SHARE_OF_HIGHEST = 0.01


def voom_trend(log_counts: Floats, variance: Floats, weights: Floats | None = None) -> tuple[Floats, Floats]:
    """The knots and heights of the curve through the genes whose variance is not NaN."""
    known, span = ~np.isnan(variance), adaptive_span(len(variance))
    x, y = log_counts[known], np.sqrt(np.sqrt(variance[known]))
    if weights is None:
        knots, heights = lowess(x, y, span, _ROBUST_ITERATIONS)
    else:
        knots, heights = weighted_lowess(x, y, weights[known], span, _ROBUST_ITERATIONS)
    return knots, np.maximum(heights, max(_MIN_HEIGHT, _MIN_SHARE_OF_HIGHEST * heights.max()))
