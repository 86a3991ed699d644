"""The scaled F distribution of sample variances (Smyth, 2004), and the less moderation that outliers get."""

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
    """One of the core's vectorised functions, such as ``"digamma"``."""
    return evaluate(name, np.ravel(np.asarray(values, dtype=float))).reshape(np.shape(values))


def log_bias(df: Floats | float) -> Floats:
    """How far the log of a variance on `df` degrees of freedom falls short of the log of the truth, on average."""
    return np.log(df / 2) - special_function("digamma", df / 2)


def log_variance(df: Floats | float) -> Floats:
    """The variance of that logarithm."""
    return special_function("trigamma", df / 2)


def among(values: Floats, chosen: Mask) -> Floats:
    """The chosen genes' values, or the one that all genes share."""
    return values[chosen] if values.ndim else values


def prob_not_outlier(ratios: Floats, log_tails: Floats) -> Floats:
    """Each F ratio's tail under the prior over its tail among the genes, up to one (Phipson et al., 2016)."""
    _, places, ties = np.unique(-ratios, return_inverse=True, return_counts=True)
    observed = (np.cumsum(ties) - ties / 2)[places] / len(ratios)
    return np.minimum(np.exp(log_tails) / observed, 1)


def df_with_outliers(ratios: Floats, df: Floats, log_tails: Floats, prior_df: float) -> Floats | float:
    """Each gene's prior degrees of freedom: `prior_df` as far as it is no outlier, and otherwise far fewer."""
    typical, order = prob_not_outlier(ratios, log_tails), np.argsort(log_tails)
    if typical.min() == 1:
        return prior_df
    # An outlier's are about those that make the most extreme gene a median one. A log tail is nearly proportional to
    # them, which gives a first guess and then a second.
    extreme = order[0]
    if outlier_df := prior_df * np.log(0.5) / log_tails[extreme]:
        outlier_df *= np.log(0.5) / f_tail(ratios[extreme], df[extreme] if df.ndim else df, outlier_df, log=True)
    # They must not fall as the genes get less extreme, so the most extreme share the lowest mean that they can have.
    mixed = (outlier_df + typical * (prior_df - outlier_df))[order]
    means = np.cumsum(mixed) / np.arange(1, len(mixed) + 1)
    mixed[: means.argmin() + 1] = means.min()
    gene_df = np.empty_like(mixed)
    gene_df[order] = np.maximum.accumulate(mixed)
    return gene_df
