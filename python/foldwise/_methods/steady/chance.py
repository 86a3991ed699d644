"""Taking from a contrast what the residuals' components explain by chance."""

from dataclasses import replace

import numpy as np

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._kernels.steady import biweight_regression, central_variance
from foldwise._methods.steady.variance import Estimate


def without_chance(
    plain: Estimate, adjusted: Estimate, loadings: Floats, learners: Positions, complete: Mask, df: int
) -> tuple[Estimate, float]:
    scales = 1 / np.sqrt(adjusted.variance[learners])
    x, y = loadings[learners] * scales[:, None], (plain.log2fc / plain.unscaled)[learners] * scales
    shift = biweight_regression(x, y, 1 / (1 + np.square(plain.log2fc / plain.error)[learners] / 4))
    if central_variance(y - x @ shift) > 1.5:
        return plain, 0.0
    log2fc = plain.log2fc - complete * plain.unscaled * (loadings @ shift)
    return replace(adjusted, log2fc=log2fc, variance=adjusted.variance * (1 + shift @ shift)), 1.0
