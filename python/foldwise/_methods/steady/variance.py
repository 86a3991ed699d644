"""Each gene's variance, moderated across genes, and the variance of one contrast within it."""

from dataclasses import dataclass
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

    @property
    def posterior(self) -> Floats:
        return np.maximum(self.moderated.posterior, np.finfo(float).eps ** 2)

    @property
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

    @property
    def error(self) -> Floats:
        return self.unscaled * np.sqrt(self.variance)


def with_variances(
    fit: LinearFit, contrasts: Floats, plain: Variances, geometry: Geometry, components: Components, crowd: Positions
) -> tuple[list[Estimate], Floats]:
    """The least-squares contrasts with the variances that these components leave, and the genes' loadings on them.

    A contrast's variance is the moderated one, times a ratio for the samples that the contrast rests on.
    """
    sandwiches = [geometry.sandwich(influence, components) for influence in geometry.influence(contrasts)]
    sums = spread(fit, components, np.array([sandwich.weights for sandwich in sandwiches]), geometry.units)
    variances = Variances.of(plain.own * sums.left, plain.df, plain.level) if len(components.shares) else plain
    (log2fc, unscaled), estimates = fit.contrasts(contrasts), []
    for i, sandwich in enumerate(sandwiches):
        ratio, inverse_df = _ratio(sums.squares[:, i], sums.support[:, i], sandwich, variances, geometry.df, crowd)
        variance = variances.posterior * ratio
        estimates.append(Estimate(log2fc[:, i], unscaled[:, i], variance, 1 / variances.total_df + inverse_df))
    return estimates, sums.loadings


def _ratio(
    squares: Floats, support: Floats, sandwich: Sandwich, variances: Variances, df: int, crowd: Positions
) -> tuple[Floats | float, float]:
    """The sandwich variance over the residual variance, moderated, and what that adds to one over the df.

    A gene's own ratio is trusted as far as the ratios differ between genes by more than chance.
    """
    usable = (variances.own > 0) & (support > 0)
    if sandwich.noise < _NEGLIGIBLE or not len(genes := crowd[usable[crowd]]):
        return sandwich.pooled, 0.0
    own = np.full(len(squares), sandwich.pooled)
    np.divide(squares * np.square(sandwich.weights).sum(), support * variances.own, out=own, where=usable)
    expected = _trend(variances.level, own, genes)
    expected *= _trend(np.log(variances.posterior), own / expected, genes)
    by_chance = 2 * sandwich.noise * df / (df + 2)
    trust = 1 - by_chance / max(float(np.mean(np.square(own[genes] / expected[genes] - 1))), by_chance)
    # A few values that agree closely are no evidence of a small variance: in skewed data they come with a shift.
    ratio = np.maximum(expected + trust * np.maximum(own - expected, 0), sandwich.pooled)
    return ratio, (trust + (1 - trust) / len(genes)) * sandwich.noise


def _trend(x: Floats, y: Floats, genes: Positions) -> Floats:
    """The local mean of `y` among these genes, at every `x`."""
    ranked, bins = genes[np.argsort(x[genes])], int(np.clip(len(genes) // _MIN_BIN, 1, _MAX_BINS))
    edges = np.linspace(0, len(genes), bins + 1).astype(np.intp)
    knots, heights = (np.add.reduceat(values[ranked], edges[:-1]) / np.diff(edges) for values in (x, y))
    return np.interp(x, knots, np.maximum(heights, _NEGLIGIBLE))
