"""The prior from moments that outliers cannot sway (Phipson et al., 2016)."""

from functools import cache

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats, Mask
from foldwise._kernels.smooth import lowess
from foldwise._kernels.squeeze.moments import by_moments
from foldwise._kernels.squeeze.prior import Prior, among, df_with_outliers, prob_not_outlier
from foldwise._kernels.tails import f_tail

# Log variances are pulled in to these quantiles.
_LIMITS = np.array([0.05, 0.9])
_TAILS = np.array([_LIMITS[0], 0.1])
_FLOOR = 1e-12
_SPAN = 0.4
_ROBUST_ITERATIONS = 3
# Beyond this the F distribution's quantiles are taken from chi-squared, as R takes them.
_NEARLY_INFINITE = 4e5


def by_winsorised_moments(variances: Floats, df: Floats, covariate: Floats | None, usable: Mask) -> Prior:
    """As limma's ``fitFDistRobustly``."""
    known = None if covariate is None else among(covariate, usable)
    (scale, gene_df), common_df = _fit(among(variances, usable), among(df, usable), known)
    if usable.all():
        return Prior(scale, gene_df)
    prior_df = np.full(len(usable), common_df)
    prior_df[usable] = gene_df
    if covariate is not None and known is not None and np.ndim(scale):
        order = np.argsort(known)
        scale = np.exp(np.interp(covariate, known[order], np.log(scale)[order]))
    return Prior(scale, prior_df)


def _fit(variances: Floats, dfs: Floats, covariate: Floats | None) -> tuple[Prior, float]:
    """The prior, and its degrees of freedom for a gene that is no outlier."""
    genes, df = len(variances), float(dfs.max())
    variances = np.maximum(variances, _FLOOR * np.median(variances))
    plain = by_moments(variances, dfs, covariate, np.ones(genes, dtype=bool))
    plain_df = float(plain.df)
    if genes * _TAILS.max() < 1:
        return plain, plain_df
    if (fewer := dfs < df - 1e-14).any():
        ratios = variances / plain.variance
        ratios[fewer] = _with_same_tail(ratios[fewer], dfs[fewer], df, plain_df)
        variances = ratios * plain.variance
    logs = np.log(variances)
    if covariate is None:
        trend: Floats | float = 0.0
    else:
        trend = np.interp(covariate, *lowess(np.ascontiguousarray(covariate), logs, _SPAN, _ROBUST_ITERATIONS))
    pulled_in = np.clip(logs - trend, *np.quantile(logs - trend, _LIMITS))
    prior_df = _df_with_spread(pulled_in.var(ddof=1), df, plain_df)
    if prior_df is None:
        return plain, plain_df
    scale = np.exp(trend + pulled_in.mean() - _winsorised_moments(df, prior_df)[0])
    ratios = variances / scale
    log_tails = f_tail(ratios, df, prior_df, log=True)
    if prior_df < np.inf:
        return Prior(scale, df_with_outliers(ratios, np.asarray(df), log_tails, prior_df)), prior_df
    # An outlier's share of an infinite prior is its share of all the genes' degrees of freedom.
    gene_df, order = prob_not_outlier(ratios, log_tails), np.argsort(log_tails)
    gene_df[order] = np.maximum.accumulate(np.where(gene_df < 1, gene_df * genes * df, np.inf)[order])
    return Prior(scale, gene_df), prior_df


def _df_with_spread(spread: float, df: float, least: float) -> float | None:
    """The prior degrees of freedom, `least` or more, with this winsorised variance; None if there are none."""
    from scipy.optimize import brentq  # Slow to import, and most analyses do without.

    def excess(inverse: float) -> float:
        return spread - _winsorised_moments(df, 1 / inverse if inverse else np.inf)[1]

    if excess(0) <= 0:
        return np.inf
    if least == np.inf:
        return None
    return least if excess(1 / least) >= 0 else 1 / brentq(excess, 0, 1 / least, xtol=1e-14)


def _winsorised_moments(df1: float, df2: float) -> tuple[float, float]:
    """The mean and variance of log F, once pulled in to the limits."""
    ends = np.log(_f_quantile(_LIMITS, df1, df2))
    nodes, weights = _quadrature()
    logs = ends.mean() + nodes * (ends[1] - ends[0]) / 2
    decay = df1 * np.exp(logs) if df2 == np.inf else (df1 + df2) * np.log1p(df1 / df2 * np.exp(logs))
    log_density = (df1 * logs - decay) / 2
    mass = weights * np.exp(log_density - log_density.max())
    mass, logs = np.append(mass * (1 - _TAILS.sum()) / mass.sum(), _TAILS), np.append(logs, ends)
    mean = mass @ logs
    return mean, mass @ np.square(logs - mean)


@cache
def _quadrature() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(48)


def _with_same_tail(ratios: Floats, dfs: Floats, df: float, prior_df: float) -> Floats:
    """What F ratios on `dfs` degrees of freedom would be on `df`, each by way of its smaller tail."""
    upper, lower = f_tail(ratios, dfs, prior_df), f_tail(1 / ratios, prior_df, dfs)
    high, tail = upper < lower, np.maximum(np.minimum(upper, lower), 1e-300)
    moved = np.empty_like(ratios)
    moved[high], moved[~high] = 1 / _f_quantile(tail[high], prior_df, df), _f_quantile(tail[~high], df, prior_df)
    return np.maximum(moved, np.finfo(float).tiny)


def _f_quantile(below: Floats, df1: float, df2: float) -> Floats:
    if df2 > _NEARLY_INFINITE:
        return special.gammaincinv(df1 / 2, below) / (df1 / 2)
    if df1 > _NEARLY_INFINITE:
        return df2 / 2 / special.gammainccinv(df2 / 2, below)
    return special.fdtri(df1, df2, below)
