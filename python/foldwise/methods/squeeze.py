"""Empirical Bayes moderation of variances (Smyth, 2004), for limma and edgeR alike."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from foldwise._matrix import Floats

# A variance of zero would swamp the moments of the logarithms, so none counts as less than this share of the median.
_FLOOR = 1e-5


@dataclass(frozen=True, eq=False)
class Squeezed:
    posterior: Floats
    prior: Floats | float
    prior_df: Floats | float
    """Infinite where the variances differ by no more than chance."""


def squeeze(variances: Floats, df: float) -> Squeezed:
    """Draw each gene's variance towards a prior that is fitted to all of them, as limma's ``squeezeVar``."""
    if len(variances) < 3:
        return Squeezed(variances, variances, 0.0)
    floored = np.maximum(variances, _FLOOR * (np.median(variances) or 1))
    logs = np.log(floored) + _log_bias(df)
    excess = logs.var(ddof=1) - special.polygamma(1, df / 2)
    if excess <= 0:
        return Squeezed(np.full_like(variances, floored.mean()), floored.mean(), np.inf)
    prior_df = 2 * _inverse_trigamma(excess)
    prior = np.exp(logs.mean() - _log_bias(prior_df))
    return Squeezed((df * variances + prior_df * prior) / (df + prior_df), prior, prior_df)


def _log_bias(df: float) -> float:
    """By how much the log of a variance on `df` degrees of freedom falls short of the log of its mean."""
    return np.log(df / 2) - special.digamma(df / 2)


def _inverse_trigamma(value: float) -> float:
    # One over trigamma is convex and nearly x - 1/2, so Newton's method falls to the root from here.
    x = 0.5 + 1 / value
    for _ in range(100):
        trigamma, slope = special.zeta(2, x), -2 * special.zeta(3, x)
        step = trigamma * (1 - trigamma / value) / slope
        x += step
        if abs(step) < 1e-12 * x:
            break
    return x
