"""Moderation of variances whose prior has any shape (Ignatiadis and Sen, 2025).

Donors differ widely in some genes and not at all in others. One inverse chi-squared prior, as in limma, would draw the
large variances too far down. The prior here is a mixture of limma's with narrow ones at a ladder of scales.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats, Mask
from foldwise._kernels.squeeze import squeeze

# A rung with these degrees of freedom reaches its neighbours, this far away in log variance.
_RUNG_DF = 8.0
_RUNG_SPACING = 1.0
_LOWEST_RUNG, _HIGHEST_RUNG = -1, 8
# The prior cannot be known better than this.
_MAX_PRIOR_DF = 200.0
# The prior's shape changes with expression. It is fitted in this many bands at most, of this many genes at least.
_MAX_BANDS, _MIN_BAND = 4, 1500
# Stopping EM early keeps the weights near limma's prior, where the variances say little.
_EM_STEPS = 40
_FIRST_WEIGHT = 0.7
# Each rung is credited with this many genes, so that none that a short table fails to show is ruled out.
_PSEUDO_GENES = 0.1


@dataclass(frozen=True, eq=False)
class VariancePosterior:
    """Components x genes: a mixture of scaled inverse chi-squared distributions for each gene's variance."""

    weights: Floats
    variances: Floats
    df: Floats

    @classmethod
    def unmoderated(cls, variances: Floats, df: Floats) -> Self:
        return cls(np.ones((1, len(df))), np.where((variances > 0) & (df > 0), variances, np.nan)[None], df[None])

    @classmethod
    def of(cls, variances: Floats, df: Floats, covariate: Floats, *, mixture: bool) -> Self:
        """From each gene's variance on `df` degrees of freedom, about a trend in `covariate`. NaN stays NaN.

        Without `mixture` the prior is limma's alone.
        """
        usable = np.isfinite(variances + df + covariate)
        if np.count_nonzero(usable & (variances > 0)) < 3:
            return cls.unmoderated(variances, df)
        variances, df, covariate = variances[usable], df[usable], covariate[usable]
        fitted = squeeze(variances, df, covariate, legacy=True)
        trend, shared_df = np.broadcast_to(fitted.prior, df.shape), min(float(np.max(fitted.prior_df)), _MAX_PRIOR_DF)
        if not mixture:
            parts = np.ones((1, len(df))), fitted.posterior[None], shared_df + df[None]
            return cls(*(_among_all(part, usable) for part in parts))
        highest = np.clip(np.ceil(np.log((variances / trend).max()) / _RUNG_SPACING), 1, _HIGHEST_RUNG)
        rungs = np.exp(_RUNG_SPACING * np.arange(_LOWEST_RUNG, highest + 1))
        prior_df = np.array([shared_df, *[_RUNG_DF] * len(rungs)])[:, None]
        prior_squares, total_df = prior_df * np.array([1, *rungs])[:, None], prior_df + df
        squares = prior_squares + df * variances / trend
        # The density of the scaled F distribution, less what all components share.
        logs = (prior_df * np.log(prior_squares) - total_df * np.log(squares)) / 2 - special.gammaln(prior_df / 2)
        logs[0] += special.gammaln(total_df[0] / 2) - special.gammaln(total_df[1] / 2)
        weights = np.exp(logs - logs.max(axis=0))
        for band in np.array_split(np.argsort(covariate), np.clip(len(df) // _MIN_BAND, 1, _MAX_BANDS)):
            weights[:, band] *= _mixing_weights(weights[:, band])[:, None]
        parts = weights / weights.sum(axis=0), trend * squares / total_df, total_df
        return cls(*(_among_all(part, usable) for part in parts))

    def times(self, factors: Floats) -> Self:
        return replace(self, variances=self.variances * factors)

    def with_outliers(self, chance: Floats, inflation: float) -> Self:
        """With one more component: by this chance, the variance is so many times larger than it seems."""
        variance, df = self.summary()
        parts = (self.weights * (1 - chance), chance), (self.variances, inflation * variance), (self.df, df)
        return type(self)(*map(np.vstack, parts))

    def summary(self) -> tuple[Floats, Floats]:
        """The variance and degrees of freedom of the one such distribution whose precision has the same moments."""
        if len(self.weights) == 1:
            return self.variances[0], self.df[0]
        mean = (self.weights / self.variances).sum(axis=0)
        square = (self.weights * (1 + 2 / self.df) / np.square(self.variances * mean)).sum(axis=0)
        return 1 / mean, 2 / (square - 1)


def _mixing_weights(likelihoods: Floats) -> Floats:
    components = len(likelihoods)
    weights = np.array([_FIRST_WEIGHT, *[(1 - _FIRST_WEIGHT) / (components - 1)] * (components - 1)])
    for _ in range(_EM_STEPS):
        weights = weights * (likelihoods @ (1 / (weights @ likelihoods))) + _PSEUDO_GENES
        weights /= weights.sum()
    return weights


def _among_all(values: Floats, usable: Mask) -> Floats:
    if usable.all():
        return values
    spread = np.full((len(values), len(usable)), np.nan)
    spread[:, usable] = values
    return spread
