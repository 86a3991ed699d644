"""Each gene's variance, moderated across genes, and the variance of one contrast within it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._kernels.linear import LinearFit
from foldwise._kernels.squeeze import Squeezed, squeeze
from foldwise._kernels.steady import Components, spread
from foldwise._methods.steady.geometry import Geometry, Sandwich

# A trend joins the means of at most this many bins, each of at least this many genes.
_MAX_BINS = 12
_MIN_BIN = 200
_NEGLIGIBLE = 1e-9


@dataclass(frozen=True, eq=False)
class Variances:
    """Of the residuals, by gene."""

    own: Floats
    df: Floats
    level: Floats
    """The mean log expression."""
    moderated: Squeezed

    @classmethod
    def of(cls, own: Floats, df: Floats, level: Floats) -> Self:
        return cls(own, df, level, squeeze(own, df if np.ptp(df) else df[0], level, legacy=True))

    @cached_property
    def posterior(self) -> Floats:
        return np.maximum(self.moderated.posterior, np.finfo(float).eps ** 2)

    @cached_property
    def total_df(self) -> Floats:
        """With the prior's, but no more than all genes have together. NaN where there are none."""
        df = np.minimum(self.df + self.moderated.prior_df, self.df.sum())
        return np.where(df > 0, df, np.nan)


@dataclass(frozen=True, eq=False)
class Estimate:
    """One contrast, by gene."""

    log2fc: Floats
    unscaled: Floats
    """The standard error if the variance were one."""
    variance: Floats
    inverse_df: Floats

    @cached_property
    def error(self) -> Floats:
        return self.unscaled * np.sqrt(self.variance)


def least_squares(
    fit: LinearFit,
    contrasts: Floats,
    variances: Variances,
    geometry: Geometry,
    components: Components,
    crowd: Positions,
) -> tuple[list[Estimate], list[Estimate], Floats]:
    """The contrasts with their whole variances; with those that the components leave, if any; and the loadings.

    A contrast's variance is the moderated one, times a ratio for the samples that the contrast rests on.
    """
    influences, none = geometry.influence(contrasts), Components.none(len(geometry.units))
    whole = [geometry.sandwich(influence, none) for influence in influences]
    left = [geometry.sandwich(influence, components) for influence in influences if len(components.shares)]
    sums = spread(fit, components, [each.weights for each in whole], [each.weights for each in left], geometry.units)
    log2fc, unscaled = fit.contrasts(contrasts)

    def estimates(sandwiches: list[Sandwich], variances: Variances, first: int) -> list[Estimate]:
        ratios, found = _Ratios(variances, geometry.df, crowd[variances.own[crowd] > 0]), []
        for i, sandwich in enumerate(sandwiches):
            ratio, inverse_df = ratios.of(sums.squares[:, first + i], sums.support[:, first + i], sandwich)
            variance = variances.posterior * ratio
            found.append(Estimate(log2fc[:, i], unscaled[:, i], variance, 1 / variances.total_df + inverse_df))
        return found

    if not left:
        return estimates(whole, variances, 0), [], sums.loadings
    remaining = Variances.of(variances.own * sums.left, variances.df, variances.level)
    return estimates(whole, variances, 0), estimates(left, remaining, len(whole)), sums.loadings


@dataclass(frozen=True, eq=False)
class _Ratios:
    """Of the sandwich variance to the residual variance."""

    variances: Variances
    df: int
    crowd: Positions

    def of(self, squares: Floats, support: Floats, sandwich: Sandwich) -> tuple[Floats | float, float]:
        """Each gene's moderated ratio, and what it adds to one over the degrees of freedom.

        A gene's own ratio is trusted as far as the ratios differ between genes by more than chance.
        """
        if sandwich.noise < _NEGLIGIBLE or not len(crowd := self.crowd):
            return sandwich.pooled, 0.0
        own, pooled = np.full(len(squares), sandwich.pooled), support * self.variances.own
        np.divide(squares * np.square(sandwich.weights).sum(), pooled, out=own, where=pooled > 0)
        by_level, by_variance = self._trends
        expected = by_level(own)
        expected *= by_variance(own / expected)
        by_chance = 2 * sandwich.noise * self.df / (self.df + 2)
        trust = 1 - by_chance / max(float(np.mean(np.square(own[crowd] / expected[crowd] - 1))), by_chance)
        # A few values that agree closely are no evidence of a small variance: in skewed data they come with a shift.
        ratio = np.maximum(expected + trust * np.maximum(own - expected, 0), sandwich.pooled)
        return ratio, (trust + (1 - trust) / len(crowd)) * sandwich.noise

    @cached_property
    def _trends(self) -> list[Callable[[Floats], Floats]]:
        return [_trend(x, self.crowd) for x in (self.variances.level, np.log(self.variances.posterior))]


def _trend(x: Floats, genes: Positions) -> Callable[[Floats], Floats]:
    """From a value for each gene to its local mean among these genes, at every `x`."""
    ranked, bins = genes[np.argsort(x[genes])], int(np.clip(len(genes) // _MIN_BIN, 1, _MAX_BINS))
    edges = np.linspace(0, len(genes), bins + 1).astype(np.intp)

    def means(values: Floats) -> Floats:
        return np.add.reduceat(values[ranked], edges[:-1]) / np.diff(edges)

    position = np.nan_to_num(np.interp(x, means(x), np.arange(bins)))
    below = position.astype(np.intp)
    fraction = position - below

    def smooth(y: Floats) -> Floats:
        heights = np.maximum(means(y), _NEGLIGIBLE)
        return heights[below] + fraction * np.diff(heights, append=0)[below]

    return smooth
