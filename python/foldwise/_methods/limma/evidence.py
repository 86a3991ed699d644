"""What a t test gives beside its p-value: a confidence interval, and the odds that a gene differs."""

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats
from foldwise._kernels.squeeze import Squeezed
from foldwise._kernels.tails import t_critical, t_tail

_CONFIDENCE = 0.95
# The log odds take this share of genes to differ, by log2 fold changes whose spread lies within these limits.
_DIFFERING = 0.01
_SPREAD_LIMITS = np.array([0.1, 4.0])
# Past this many prior degrees of freedom, a variance counts as known.
_CERTAIN = 1e6
_INTERPOLATION_DEGREE = 24


def confidence_interval(estimate: Floats, error: Floats, df: Floats | float) -> dict[str, Floats]:
    """The columns of the 95% interval."""
    margin = error * _critical_value(np.asarray(df, dtype=float))
    return {"log2fc_low": estimate - margin, "log2fc_high": estimate + margin}


def _critical_value(df: Floats) -> Floats:
    level, usual = 1 - _CONFIDENCE, df >= 1
    if not df.ndim or not usual.any() or np.ptp(df[usual]) < 1e-6:
        distinct, places = np.unique(df, return_inverse=True)
        return t_critical(distinct, level)[places].reshape(df.shape)
    # The quantile is slow to find but smooth in 1 / df, so a polynomial gives it to the last digits.
    inverse = 1 / df[usual]
    curve = np.polynomial.Chebyshev.interpolate(
        lambda x: t_critical(1 / x, level), _INTERPOLATION_DEGREE, [inverse.min(), inverse.max()]
    )
    values = np.empty_like(df)
    values[usual], values[~usual] = curve(inverse), t_critical(df[~usual], level)
    return values


def log_odds(t: Floats, unscaled_error: Floats, df: Floats | float, pvalue: Floats, variance: Squeezed) -> Floats:
    """The B statistic (Smyth, 2004): the log posterior odds that the contrast is not zero."""
    limits = np.square(_SPREAD_LIMITS) / max(float(np.median(variance.prior)), np.finfo(float).eps ** 2)
    inflation = 1 + _effect_variance(t, unscaled_error, df, pvalue, limits) / np.square(unscaled_error)
    squares = np.square(t)
    evidence = (1 + df) * np.log((squares + df) / (squares / inflation + df))
    if np.any(certain := np.greater(variance.prior_df, _CERTAIN)):
        evidence = np.where(certain, squares * (1 - 1 / inflation), evidence)
    return special.logit(_DIFFERING) + (evidence - np.log(inflation)) / 2


def _effect_variance(t: Floats, unscaled_error: Floats, df: Floats | float, pvalue: Floats, limits: Floats) -> float:
    """The variance of true effects, over a gene's own, that puts the largest t statistics where they are."""
    tested = np.flatnonzero(~np.isnan(pvalue))
    count = int(np.ceil(_DIFFERING / 2 * len(tested)))
    if not count:
        return np.nan
    most_df = np.broadcast_to(df, t.shape)[tested].max()
    top = tested[np.argpartition((pvalue if np.ndim(df) else -np.abs(t))[tested], count - 1)[:count]]
    sizes = -special.stdtrit(most_df, np.maximum(pvalue[top], 1e-100) / 2) if np.ndim(df) else np.abs(t[top])
    order = np.argsort(-sizes)
    top, sizes, share = top[order], sizes[order], max(count / len(tested), _DIFFERING)
    if_null = 2 * t_tail(sizes, most_df)
    if_real = ((np.arange(count) + 0.5) / len(tested) - (1 - share) * if_null) / share
    expected = np.where(if_real > if_null, -special.stdtrit(most_df, np.maximum(if_real, if_null) / 2), np.inf)
    return np.clip(np.square(unscaled_error[top]) * (np.square(sizes / expected) - 1), *limits).mean()
