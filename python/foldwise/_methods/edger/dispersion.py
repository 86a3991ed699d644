"""Common, trended and tagwise dispersions by weighted likelihood (Chen, Lun and Smyth, 2014), as ``estimateDisp``."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._core import edger as core
from foldwise._kernels.negbin import CountData
from foldwise._kernels.smooth import adaptive_span, local_means, peaks
from foldwise._kernels.squeeze import squeeze
from foldwise._methods.edger.classic import conditional_profiles
from foldwise._methods.edger.counts import GRID, Counts, by_gene, coefficients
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
    """Of the informative genes, as are the next two."""
    own: Floats
    """Each gene's log-likelihood on the grid."""
    shared: Floats
    """Its mean over genes of like abundance."""
    robust: bool
    trended: bool = True

    @classmethod
    def of(
        cls, counts: Counts, data: CountData, robust: bool, groups: Positions | None = None, trended: bool = True
    ) -> Self:
        """By Cox and Reid's adjusted likelihood or, given `groups`, by the conditional one."""
        informative = require_informative(counts)
        data = data.take(informative)
        if groups is None:
            table = core.profiles(data, by_gene(1, data), GRID.tolist(), whole=False)
            own = table[:, :-1]
            own += counts.count_parts
            own[table[:, -1] == 0] = 0
        else:
            own = conditional_profiles(data, groups)
        common = float(_best(own.sum(axis=0)[None])[0])
        log_cpm = counts.abundance(common)
        if not trended:
            flat = np.tile(own.mean(axis=0), (len(own), 1))
            return cls(log_cpm, common, np.full_like(log_cpm, common), informative, data, own, flat, robust, False)
        shared = local_means(log_cpm[informative], own, adaptive_span(len(own)))
        fitted = _best(shared)
        trend = np.full_like(log_cpm, fitted[np.argmin(log_cpm[informative])])
        trend[informative] = fitted
        return cls(log_cpm, common, trend, informative, data, own, shared, robust)

    @cached_property
    def tagwise(self) -> Floats:
        """How far genes lie from the trend, as their deviances show it, says how much to draw them towards it."""
        data, trend = self.data, self.trend[self.informative]
        deviance, df, _ = core.deviances(data, coefficients(data, trend), trend[:, None]).T
        covariate = self.log_cpm[self.informative] if self.trended else None
        prior = squeeze(mean_deviance(deviance, df), df, covariate, robust=self.robust)
        weight = by_gene(prior.prior_df / (data.design.shape[0] - data.design.shape[1]), data)
        tagwise = self.trend.copy()
        tagwise[self.informative] = np.where(
            weight[:, 0] > _CERTAIN, trend, _best(self.own, self.shared, np.minimum(weight, _CERTAIN))
        )
        return tagwise


def require_informative(counts: Counts) -> Mask:
    if not counts.informative.any():
        raise InputError("No gene has 5 reads in all, so the dispersion cannot be estimated. Are these raw counts?")
    return counts.informative


def mean_deviance(deviance: Floats, df: Floats) -> Floats:
    """Zero where there are next to no degrees of freedom."""
    return np.divide(deviance, df, out=np.zeros_like(df), where=df >= 1e-4)


def _best(own: Floats, shared: Floats | None = None, weight: Floats | None = None) -> Floats:
    return GRID[0] * np.exp2(peaks(own, shared, weight)[:, 0])
