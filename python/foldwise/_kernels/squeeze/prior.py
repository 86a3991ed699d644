"""What the ways to fit a scaled inverse chi-squared prior share."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from foldwise._base.arrays import Floats, Mask
from foldwise._core.runtime import evaluate
from foldwise._kernels.tails import f_tail


class Prior(NamedTuple):
    variance: Floats | float
    df: Floats | float


def special_function(name: str, values: ArrayLike) -> Floats:
    """One of the core's vector functions, for a number or an array."""
    array = np.asarray(values, dtype=float)
    return evaluate(name, array.ravel()).reshape(array.shape)


def log_bias(df: Floats | float) -> Floats:
    """By how much the log of a variance on `df` degrees of freedom falls short of the log of its mean."""
    return np.log(df / 2) - special_function("digamma", df / 2)


def log_variance(df: Floats | float) -> Floats:
    """The variance of the log of a variance on `df` degrees of freedom."""
    return special_function("trigamma", df / 2)


def among(values: Floats, chosen: Mask) -> Floats:
    """The chosen genes' values. One value for all stays so."""
    return values[chosen] if np.ndim(values) and not chosen.all() else values


def chance_of_fitting_in(ratios: Floats, log_tails: Floats) -> Floats:
    """How likely each variance is to be no outlier: its tail in the model over its tail among the genes."""
    order = np.argsort(ratios)
    ranked = ratios[order]
    larger = np.empty(len(ratios))
    larger[order] = len(ratios) - (np.searchsorted(ranked, ranked) + np.searchsorted(ranked, ranked, "right")) / 2
    return np.exp(np.minimum(log_tails - np.log(larger / len(ratios)), 0))


def df_with_outliers(ratios: Floats, df: Floats, log_tails: Floats, prior_df: float) -> Floats | float:
    """Each gene's prior degrees of freedom: fewer, the more its variance stands out above the prior."""
    fits_in = chance_of_fitting_in(ratios, log_tails)
    if fits_in.min() == 1:
        return prior_df
    order = np.argsort(log_tails)
    worst, outlier_df = order[0], 0.0
    if log_tails[worst] > -np.inf:
        # Two steps towards the degrees of freedom that would put the worst gene at the median.
        outlier_df = prior_df * np.log(0.5) / log_tails[worst]
        own_df = df[worst] if np.ndim(df) else df
        outlier_df *= np.log(0.5) / f_tail(ratios[worst], own_df, outlier_df, log=True)
    mixed = (outlier_df + fits_in * (prior_df - outlier_df))[order]
    # The most extreme genes share their mean, and no gene gets fewer than a more extreme one.
    means = np.cumsum(mixed) / np.arange(1, len(mixed) + 1)
    mixed[: np.argmin(means) + 1] = means.min()
    fits_in[order] = np.maximum.accumulate(mixed)
    return fits_in
