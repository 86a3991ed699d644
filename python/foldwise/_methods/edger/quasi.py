"""Quasi-likelihood: each gene's variance as a multiple of the negative binomial's (Lund et al., 2012)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix, Positions
from foldwise._kernels import edger
from foldwise._kernels.negbin import CountData, GlmFit
from foldwise._kernels.smooth import adaptive_span, lowess
from foldwise._kernels.squeeze import Squeezed, squeeze
from foldwise._methods.edger.counts import Counts, fit_glm
from foldwise._methods.edger.dispersion import mean_deviance, require_informative
from foldwise._methods.edger.pooled import cox_reid_dispersions

MAX_DISPERSION = 4.0
"""The quasi-dispersion takes up any variability beyond this."""
# Where no count varies at all, this keeps the rounding in a ratio from passing for an effect.
MIN_VARIANCE = 1e-6
_SCALE_UPDATES = 2
# The first fit gives only the scale, and a start for the second.
_PILOT_TOLERANCE = 1e-3
# In the log dispersion. Straight lines between tables this close are right to about 2e-4.
_TABLE_SPACING = 0.125


@dataclass(frozen=True, eq=False)
class Quasi:
    variance: Floats
    """The mean deviance, or quasi-dispersion."""
    df: Floats
    squeezed: Squeezed
    scale: float = 1.0
    """What the negative binomial dispersion is divided by in the fits."""
    below_poisson: Mask | None = None
    """The genes given less variance than counting alone has, if those are held to a Poisson model's p-value."""

    @property
    def genes(self) -> dict[str, Floats]:
        return {
            "variance": self.variance,
            "df": self.df,
            "prior_variance": np.broadcast_to(self.squeezed.prior, self.df.shape),
            "prior_df": np.broadcast_to(self.squeezed.prior_df, self.df.shape),
            "moderated_variance": self.squeezed.posterior,
        }


def legacy_fit(
    data: CountData, summary: CountData, dispersion: Floats, log_cpm: Floats, robust: bool
) -> tuple[GlmFit, Quasi]:
    """As ``glmQLFit(legacy=TRUE)``."""
    fit = fit_glm(summary, dispersion)
    residuals = edger.deviances(data, fit.coefficients, dispersion[:, None])
    variance, df = mean_deviance(residuals.deviance, residuals.df), residuals.df
    squeezed = squeeze(variance, df, log_cpm, robust=robust, legacy=True)
    return fit, Quasi(
        variance, df, squeezed, below_poisson=squeezed.posterior * (1 + dispersion * residuals.min_mu) < 1
    )


def adjusted_fit(
    data: CountData, summary: CountData, dispersion: Floats, log_cpm: Floats, robust: bool
) -> tuple[GlmFit, Quasi]:
    """As edgeR 4's ``glmQLFit``, which adjusts the deviances and degrees of freedom of small counts."""
    variances, scale = _adjusted_variances(data, dispersion), 1.0
    first = summary.coefficients(dispersion, edger.solver(tolerance=_PILOT_TOLERANCE))
    order = np.argsort(log_cpm)
    for _ in range(_SCALE_UPDATES):
        scale = _typical_variance(*variances(first, scale), log_cpm, order)
        if scale == 1:
            break
    fit = fit_glm(summary, dispersion / scale, first)
    variance, df = variances(fit.coefficients, scale)
    return fit, Quasi(variance, df, squeeze(variance, df, log_cpm, robust=robust, legacy=False), scale)


def _adjusted_variances(data: CountData, dispersion: Floats) -> Callable[[Floats, float], tuple[Floats, Floats]]:
    """From coefficients and a scale to the variances and their df, between tables that span the dispersions."""
    steps = np.log(dispersion / dispersion[0]) / _TABLE_SPACING if np.ptp(dispersion) else np.zeros_like(dispersion)
    tables = []
    for knot in range(int(np.floor(steps.min())), int(np.ceil(steps.max())) + 1):
        genes = np.abs(steps - knot) < 1
        moments = edger.deviance_moments(dispersion[0] * np.exp(knot * _TABLE_SPACING))
        tables.append((genes, data.take(genes), 1 - np.abs(steps[genes] - knot), moments))

    def variances(fitted: Floats, scale: float) -> tuple[Floats, Floats]:
        deviance, df = np.zeros((2, len(dispersion)))
        for genes, chosen, weights, moments in tables:
            own = Matrix(fitted).take(genes), dispersion[genes][:, None]
            found = edger.adjusted_deviances(chosen, *own, moments, scale)
            deviance[genes] += weights * found.deviance
            df[genes] += weights * found.df
        return mean_deviance(deviance, df), df

    return variances


def abundant_dispersion(data: CountData, counts: Counts, log_cpm: Floats) -> float:
    """The common dispersion of the most abundant genes: a share that shrinks as genes and replicates grow."""
    genes, df = len(log_cpm), data.residual_df
    informative = require_informative(counts)
    count = int(np.ceil(adaptive_span(genes * df**0.5, 20, 0.02) * genes))
    top = np.sort(np.argpartition(-log_cpm, count - 1)[:count])
    top = top[informative[top]] if informative[top].any() else np.flatnonzero(informative)
    return float(cox_reid_dispersions(data.take(top), np.zeros_like(top))[0])


def _typical_variance(variance: Floats, df: Floats, log_cpm: Floats, order: Positions) -> float:
    """The 90th percentile of the variances' trend, and at least one. `order` is that of `log_cpm`."""
    known = order[df[order] > 1e-8]
    if not len(known):
        return 1.0
    rising = log_cpm[known]
    trend = np.sort(np.interp(rising, *lowess(rising, np.sqrt(np.sqrt(variance[known])), 0.5, 3)))
    return float(max(np.interp(0.9 * (len(trend) - 1), np.arange(len(trend)), trend), 1) ** 4)
