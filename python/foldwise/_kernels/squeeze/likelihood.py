"""The prior of variances whose degrees of freedom differ, with the answers of limma's ``fitFDistUnequalDF1``.

A gene's variance is ``s0² F(d, d0)``. Its log plus ``log_bias(d)`` has the mean ``log s0² + log_bias(d0)``, so a
weighted mean or trend of those gives ``s0²`` for any ``d0``. That leaves ``d0`` alone to find by maximum likelihood.
"""

from dataclasses import dataclass

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._kernels.adjustment import adjust
from foldwise._kernels.smooth import adaptive_span, lowess, weighted_lowess
from foldwise._kernels.squeeze.prior import Prior, df_with_outliers, log_bias, log_variance, special_function
from foldwise._kernels.tails import f_tail

MIN_WEIGHTED_DF = 0.01
# No variance counts as less than this share of the median.
_FLOOR = 1e-12
# Brent's search is in d0 / (2 + d0), and stops where R's does.
_BOUNDS, _TOLERANCE = (0.5, 0.9998), np.finfo(float).eps ** 0.25
# A trend spans all of this many genes, and takes their precisions within these multiples of the upper quartile.
_FEW_GENES, _PRECISION_LIMITS = 500, (1e-8, 100)
# In a robust fit, a gene whose variance stands out at a false discovery rate up to this has that rate for its weight.
_OUTLIER_FDR = 0.3


def by_likelihood(variances: Floats, df: Floats, covariate: Floats | None, robust: bool) -> Prior:
    informative = ~np.isnan(variances) & (df >= MIN_WEIGHTED_DF)
    genes = _Genes(np.nan_to_num(variances), np.where(df >= MIN_WEIGHTED_DF, df, 1.0), covariate)
    prior = genes.fit(informative.astype(float))
    if not robust:
        return prior
    ratios = genes.variances / prior.variance
    upper = f_tail(ratios, genes.df, prior.df)
    with np.errstate(divide="ignore"):
        lower, log_upper = f_tail(1 / ratios, prior.df, genes.df), np.log(upper)
    fdr = adjust(np.minimum(2 * np.minimum(lower, upper), 1))
    if fdr.min() > _OUTLIER_FDR:
        return prior
    variance, prior_df = genes.fit(np.where(fdr > _OUTLIER_FDR, 1, fdr))
    return Prior(variance, df_with_outliers(ratios, genes.df, log_upper, float(prior_df)))


@dataclass(frozen=True, eq=False)
class _Genes:
    variances: Floats
    df: Floats
    covariate: Floats | None

    def fit(self, weights: Floats) -> Prior:
        from scipy.optimize import fminbound  # Slow to import, and most analyses do without.

        variances = np.maximum(self.variances, _FLOOR * np.median(self.variances[weights * self.variances > 0]))
        centre = self._centre(np.log(variances) + log_bias(self.df), weights / log_variance(self.df))
        # With a = d / 2 and b = d0 / 2, b s0² is exp(centre + digamma(b)).
        a = self.df / 2
        squares, total_a, total = a * variances * np.exp(-centre), (weights * a).sum(), weights.sum()

        def minus_log_likelihood(share: float) -> float:
            b = share / (1 - share)
            digamma, log_gamma = (float(special_function(name, b)) for name in ("digamma", "ln_gamma"))
            each = (a + b) * special_function("ln_1p", squares * np.exp(-digamma)) - special_function("ln_gamma", a + b)
            return float((weights * each).sum() + total_a * digamma + total * log_gamma)

        share = fminbound(minus_log_likelihood, *_BOUNDS, xtol=_TOLERANCE)
        prior_df = 2 * share / (1 - share)
        return Prior(np.exp(centre - log_bias(prior_df)), prior_df)

    def _centre(self, logs: Floats, precisions: Floats) -> Floats | float:
        if self.covariate is None:
            return float(np.average(logs, weights=precisions))
        x, span = np.ascontiguousarray(self.covariate), adaptive_span(len(logs), _FEW_GENES)
        precisions = np.clip(precisions / (np.quantile(precisions, 0.75) or precisions.max()), *_PRECISION_LIMITS)
        if np.ptp(precisions) < 1e-15:
            return np.interp(x, *lowess(x, logs, span, 0))
        if len(logs) >= 4 + 1 / span:
            return np.interp(x, *weighted_lowess(x, logs, precisions, span))
        line, roots = np.column_stack([np.ones_like(x), x]), np.sqrt(precisions)
        return line @ np.linalg.lstsq(line * roots[:, None], logs * roots, rcond=None)[0]
