"""The prior for variances whose degrees of freedom differ, by maximum likelihood."""

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._core.smooth import lowess, weighted_lowess
from foldwise._kernels.adjustment import adjust
from foldwise._kernels.squeeze.prior import Prior, df_with_outliers, log_bias, log_variance, special_function
from foldwise._kernels.tails import f_tail

MIN_WEIGHTED_DF = 0.01
_FLOOR = 1e-12
# The search runs over df / (df + 2), so from 2 to about 10,000 degrees of freedom. It stops where R's does.
_SEARCHED = (0.5, 0.9998)
_TOLERANCE = np.finfo(float).eps ** 0.25
# A variance that stands out at this false discovery rate is weighted down to that rate.
_OUTLIER_FDR = 0.3
# The trend of up to this many genes uses them all, and its span falls from there towards the least.
_FEW_GENES = 500
_MIN_SPAN = 0.3


def by_likelihood(variances: Floats, df: Floats, covariate: Floats | None, robust: bool) -> Prior:
    """As limma's ``fitFDistUnequalDF1``."""
    missing, too_few = np.isnan(variances), df < MIN_WEIGHTED_DF
    variances, df = np.where(missing, 0, variances), np.where(too_few, 1, df)
    prior = _weighted_fit(variances, df, covariate, np.where(missing | too_few, 0.0, 1.0))
    if not robust:
        return prior
    ratios = variances / prior.variance
    log_tails = f_tail(ratios, df, prior.df, log=True)
    upper = np.exp(log_tails)
    fdr = adjust(2 * np.minimum(upper, -np.expm1(log_tails)))
    if fdr.min() > _OUTLIER_FDR:
        return prior
    prior = _weighted_fit(variances, df, covariate, np.where(fdr > _OUTLIER_FDR, 1, fdr))
    return Prior(prior.variance, df_with_outliers(ratios, df, np.where(upper > 0, log_tails, -np.inf), float(prior.df)))


def _weighted_fit(variances: Floats, df: Floats, covariate: Floats | None, weights: Floats) -> Prior:
    from scipy.optimize import minimize_scalar  # Slow to import, and most analyses do without.

    if variances.min() <= _FLOOR * variances.max():
        informative = variances[(variances > 0) & (weights > 0)]
        variances = np.maximum(variances, _FLOOR * (np.median(informative) if len(informative) else 1))
    logs, precision = np.log(variances) + log_bias(df), weights / log_variance(df)
    centre = np.average(logs, weights=precision) if covariate is None else _trend(covariate, logs, precision)
    # A trend through a few close genes can shoot off before it reaches those that have no weight.
    centre, half = np.clip(centre, logs.min(), logs.max()), df / 2
    squares, total, total_half = half * variances * np.exp(-centre), weights.sum(), (weights * half).sum()

    def cost(share: float) -> float:
        prior_half = share / (1 - share)
        log_scale, both = float(special_function("digamma", prior_half)), half + prior_half
        each = both * special_function("ln_1p", squares * np.exp(-log_scale)) - special_function("ln_gamma", both)
        return (weights * each).sum() + total_half * log_scale + total * float(special_function("ln_gamma", prior_half))

    share = minimize_scalar(cost, bounds=_SEARCHED, method="bounded", options={"xatol": _TOLERANCE}).x
    prior_df = 2 * share / (1 - share)
    return Prior(np.exp(centre - log_bias(prior_df)), prior_df)


def _trend(covariate: Floats, logs: Floats, precision: Floats) -> Floats:
    covariate = np.ascontiguousarray(covariate)
    span = min(_MIN_SPAN + (1 - _MIN_SPAN) * (_FEW_GENES / len(logs)) ** (1 / 3), 1)
    weights = np.clip(precision / (np.quantile(precision, 0.75) or precision.max()), 1e-8, 100)
    if np.ptp(weights) < 1e-15:
        return np.interp(covariate, *lowess(covariate, logs, span, 0))
    if len(logs) < 5:
        line, roots = np.column_stack([np.ones_like(logs), covariate]), np.sqrt(weights)
        return line @ np.linalg.lstsq(line * roots[:, None], logs * roots, rcond=None)[0]
    return np.interp(covariate, *weighted_lowess(covariate, logs, weights, span))
