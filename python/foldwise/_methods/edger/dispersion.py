"""Common, trended and tagwise dispersions by weighted likelihood (Chen, Lun and Smyth, 2014), as ``estimateDisp``."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._kernels import edger
from foldwise._kernels.negbin import CountData
from foldwise._kernels.smooth import adaptive_span, local_means, peaks
from foldwise._kernels.squeeze import squeeze
from foldwise._methods.edger.classic import conditional_profiles
from foldwise._methods.edger.counts import GRID, Counts, coefficients
from foldwise.errors import InputError

# A prior worth this many genes is the trend itself.
_CERTAIN = 1e6


class Dispersions(Protocol):
    """Estimates for the kept genes."""

    @property
    def log_cpm(self) -> Floats: ...
    @property
    def common(self) -> float: ...
    @property
    def trend(self) -> Floats: ...
    @property
    def tagwise(self) -> Floats: ...


def gene_columns(estimates: Dispersions, used: Floats) -> dict[str, Floats]:
    columns = {
        "log_cpm": estimates.log_cpm,
        "dispersion": used,
        "trend_dispersion": estimates.trend,
        "common_dispersion": np.full_like(used, estimates.common),
    }
    return columns if isinstance(estimates, Fixed) else columns | {"tagwise_dispersion": estimates.tagwise}


@dataclass(frozen=True, eq=False)
class Fixed:
    """One dispersion for all genes."""

    log_cpm: Floats
    common: float

    @property
    def trend(self) -> Floats:
        return np.full_like(self.log_cpm, self.common)

    tagwise = trend


@dataclass(frozen=True, eq=False)
class Moderated:
    log_cpm: Floats
    common: float
    trend: Floats
    informative: Mask
    data: CountData
    """Of the informative genes, as are the next three."""
    summary: CountData
    """The same, `condensed` for fits."""
    gene_loglik: Floats
    """Each gene's log-likelihood on the grid."""
    trend_loglik: Floats
    """Its mean over genes of like abundance."""
    robust: bool
    trended: bool

    @classmethod
    def of(
        cls, counts: Counts, data: CountData, summary: CountData, robust: bool, groups: Positions | None, trended: bool
    ) -> Self:
        """By Cox and Reid's adjusted likelihood or, given `groups`, by the conditional one."""
        informative = require_informative(counts)
        data, summary = data.take(informative), summary.take(informative)
        if groups is None:
            profiles = edger.profiles(summary, data.by_gene(1), GRID.tolist(), whole=False)
            gene_loglik = profiles.log_likelihood
            gene_loglik += counts.count_parts()
            gene_loglik[profiles.df == 0] = 0
        else:
            gene_loglik = conditional_profiles(data, groups)
        common = float(_best(gene_loglik.sum(axis=0)[None])[0])
        log_cpm = counts.abundance(common)
        if trended:
            trend_loglik = local_means(log_cpm[informative], gene_loglik, adaptive_span(len(gene_loglik)))
            fitted = _best(trend_loglik)
            trend = np.full_like(log_cpm, fitted[np.argmin(log_cpm[informative])])
            trend[informative] = fitted
        else:
            trend_loglik, trend = (
                np.tile(gene_loglik.mean(axis=0), (len(gene_loglik), 1)),
                np.full_like(log_cpm, common),
            )
        return cls(log_cpm, common, trend, informative, data, summary, gene_loglik, trend_loglik, robust, trended)

    @cached_property
    def tagwise(self) -> Floats:
        """How far genes lie from the trend, as their deviances show it, says how much to draw them towards it."""
        data, trend = self.data, self.trend[self.informative]
        residuals = edger.deviances(data, coefficients(self.summary, trend), trend[:, None])
        covariate = self.log_cpm[self.informative] if self.trended else None
        prior = squeeze(mean_deviance(residuals.deviance, residuals.df), residuals.df, covariate, robust=self.robust)
        weight = data.by_gene(prior.prior_df / data.residual_df)
        tagwise = self.trend.copy()
        tagwise[self.informative] = np.where(
            weight[:, 0] > _CERTAIN, trend, _best(self.gene_loglik, self.trend_loglik, np.minimum(weight, _CERTAIN))
        )
        return tagwise


def require_informative(counts: Counts) -> Mask:
    if not counts.informative().any():
        raise InputError("No gene has 5 reads in all, so the dispersion cannot be estimated. Are these raw counts?")
    return counts.informative()


def mean_deviance(deviance: Floats, df: Floats) -> Floats:
    """Zero where there are next to no degrees of freedom."""
    return np.divide(deviance, df, out=np.zeros_like(df), where=df >= 1e-4)


def _best(gene_loglik: Floats, trend_loglik: Floats | None = None, weight: Floats | None = None) -> Floats:
    return GRID[0] * np.exp2(peaks(gene_loglik, trend_loglik, weight)[:, 0])
