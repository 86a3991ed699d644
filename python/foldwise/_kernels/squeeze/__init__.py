"""Empirical Bayes moderation of variances (Smyth, 2004), for limma and edgeR alike."""

from dataclasses import dataclass

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._kernels.squeeze.likelihood import MIN_WEIGHTED_DF, by_likelihood
from foldwise._kernels.squeeze.moments import by_moments
from foldwise._kernels.squeeze.winsorised import by_winsorised_moments

# Genes with fewer degrees of freedom than this say nothing about the prior.
_MIN_DF = 1e-6


@dataclass(frozen=True, eq=False)
class Squeezed:
    posterior: Floats
    prior: Floats | float
    """For each gene, if there is a covariate."""
    prior_df: Floats | float
    """Infinite where the variances differ by no more than chance. For each gene, if a robust fit finds outliers."""


def squeeze(
    variances: Floats,
    df: Floats | float,
    covariate: Floats | None = None,
    *,
    robust: bool = False,
    legacy: bool | None = None,
) -> Squeezed:
    """Draw each gene's variance towards a prior that is fitted to all of them, as limma's ``squeezeVar``.

    Parameters
    ----------
    variances, df
        Each gene's variance, and its degrees of freedom. A gene with none gets the prior, whatever its variance.
    covariate
        Finite values, such as mean log expression, along which the prior may follow a trend.
    robust
        Keep outlying variances from swaying the prior, and moderate them less (Phipson et al., 2016).
    legacy
        Fit the prior by moments, or else by likelihood. By default, moments if all positive `df` are equal.
    """
    df = np.asarray(df, dtype=float)
    if df.ndim:
        variances = np.where(df > 0, variances, 0.0)
    if legacy is None:
        legacy = bool(df.min(where=df > 0, initial=np.inf) == df.max())
    usable = np.isfinite(variances) & (df > _MIN_DF if legacy else df >= MIN_WEIGHTED_DF)
    if len(variances) < 3 or usable.sum() < 2:
        return Squeezed(variances, variances, 0.0)
    # With no scale to go by, only the plain moments are defined.
    positive = np.count_nonzero(usable & (variances > 0))
    if not legacy and positive > 2:
        prior, prior_df = by_likelihood(variances, df, covariate, robust)
    elif robust and positive > max(2, usable.sum() / 2):
        prior, prior_df = by_winsorised_moments(variances, df, covariate, usable)
    else:
        prior, prior_df = by_moments(variances, df, covariate, usable)
    own = df / (df + prior_df)
    return Squeezed(own * variances + (1 - own) * prior, prior, prior_df)
