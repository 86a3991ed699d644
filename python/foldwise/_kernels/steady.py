"""The numerical steps of the default method. docs/default.md has the mathematics."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix, Positions
from foldwise._core import steady as core
from foldwise._core.steady import gram as gram
from foldwise._kernels.linear import LinearFit
from foldwise._kernels.sums import row_means

# The core's limit, which bounds its table of small counts.
_MIN_SHARE = 1e-4
# A gene with a lower mean at the common depth is scaled as this one is, lest one read make a huge fold change.
_MIN_READS = 0.5
# Past this mean, E1 is lost in rounding.
_MANY_READS, _NODES = 30, 18
_MAD_TO_SD = 1.4826
# The kernel that finds a mode is this many standard errors wide.
_MODE_BANDWIDTH = 1.5
_MODE_STEPS = 15
# Tukey's biweight ignores errors past this many standard deviations.
_BIWEIGHT_REACH = 4.0
_ROBUST_STEPS = 6
_RIDGE = 1e-12


def equalised_logs(counts: Matrix, sizes: Floats, depth: float) -> Floats:
    """Genes x samples of log2 counts per million, as expected if each library were thinned to `depth` reads.

    The log of a low count is biased by an amount that goes with the library's size. At one depth, all samples share
    the bias. Each gene is scaled so that, at its mean, a doubling still adds one.
    """
    shares, reads = np.clip(depth / sizes, _MIN_SHARE, 1), depth * row_means(counts, sizes)
    # Of a Poisson count, the expected digamma(1 + count) is log(mean) + E1(mean), with this slope in log(mean).
    scales = -1 / np.expm1(-np.maximum(reads, _MIN_READS)) / np.log(2)
    origins = np.log2(reads / depth * 1e6) - scales * _expected_digamma(reads)
    return core.thinned_logs(counts, shares, np.log(depth / (shares * sizes)), scales, origins)


def _expected_digamma(means: Floats) -> Floats:
    """Of one plus a Poisson count: log(mean) + E1(mean).

    That is the integral of (1 - exp(-t)) / t up to the mean, less Euler's constant.
    """
    values, few = np.log(means), means < _MANY_READS
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    terms = np.expm1(np.outer(means[few], (nodes + 1) / -2))
    values[few] = np.einsum("gk,k->g", terms, -weights / (nodes + 1)) - np.euler_gamma
    return values


@dataclass(frozen=True, eq=False)
class Components:
    """Directions among the samples in which many genes' residuals move together."""

    directions: Floats
    """Components x samples, orthonormal."""
    shares: Floats
    """The share of the variance in each direction that is above the noise."""

    @classmethod
    def none(cls, samples: int) -> Self:
        return cls(np.empty((0, samples)), np.empty(0))


def residuals(fit: LinearFit, genes: Mask | Positions) -> Floats:
    """These genes' residuals, each times the root of its weight. A missing value has zero."""
    return core.residuals(fit.observations.take(genes), fit.coefficients[genes])


def spread(
    fit: LinearFit, components: Components, whole: list[Floats], left: list[Floats], units: Positions
) -> "core.Spread":
    """Weighted sums within `units`, of each gene's `whole` residuals and then of what is `left` by the components."""
    return core.spread(
        fit.observations, fit.coefficients, components, np.array(whole + left), len(whole), units.tolist()
    )


def effective_df(fit: LinearFit, genes: Mask | Positions, leverages: Floats) -> Floats:
    """These genes' residual degrees of freedom, without those of the values that the design fits exactly."""
    samples, weights = len(leverages), np.sqrt(np.maximum(1 - leverages, 0))[None]
    observations, none = fit.observations.take(genes), Components.none(samples)
    return core.spread(observations, fit.coefficients[genes], none, weights, 1, list(range(samples))).support[:, 0]


def mode_of(estimates: Floats, variances: Floats) -> float:
    """The value that most estimates are near, each weighted by its precision. It ignores NaN.

    This is the mean shift from the median, with a kernel for each estimate that is as wide as its standard error.
    """
    known = np.isfinite(estimates) & np.isfinite(variances) & (variances > 0)
    estimates, precisions = estimates[known], 1 / variances[known]
    mode = float(np.median(estimates)) if known.any() else 0.0
    for _ in range(_MODE_STEPS):
        weights = precisions * np.exp(np.square(estimates - mode) * precisions / (-2 * _MODE_BANDWIDTH**2))
        if not weights.any():
            break
        mode = float(weights @ estimates / weights.sum())
    return mode


def biweight_regression(table: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Of the last column on the others, by Tukey's biweight from these `weights`: the coefficients and the errors."""
    for _ in range(_ROBUST_STEPS):
        products = gram(table, weights)
        # The ridge only settles what the data leave open, as copies of a sample do.
        ridge = (_RIDGE * np.trace(products) + np.finfo(float).tiny) * np.eye(len(products) - 1)
        coefficients = np.linalg.solve(products[:-1, :-1] + ridge, products[:-1, -1])
        errors = np.einsum("gk,k->g", table, np.append(-coefficients, 1))
        reach = _BIWEIGHT_REACH * _MAD_TO_SD * _median(np.abs(errors)) + np.finfo(float).tiny
        weights = np.square(1 - np.square(np.clip(errors, -reach, reach) / reach))
    return coefficients, errors


def normal_scores(t: Floats, df: Floats) -> Floats:
    """The z with nearly the tail of each t (Wallace, 1959)."""
    return np.sign(t) * (8 * df + 1) / (8 * df + 3) * np.sqrt(df * np.log1p(np.square(t) / df))


def central_variance(scores: Floats) -> float:
    """The variance of the normal curve that fits the peak of the scores at zero, whatever their tails hold."""
    squares, variance = np.square(scores), (_MAD_TO_SD * _median(np.abs(scores))) ** 2
    for _ in range(_ROBUST_STEPS if variance else 0):
        # Under a kernel as wide as itself, a normal sample has half its variance.
        weights = np.exp(squares / (-2 * variance))
        variance = max(2 * float(weights @ squares / weights.sum()), np.finfo(float).eps)
    return variance


def _median(values: Floats) -> float:
    """The upper of two middle values, which is quicker to find than their mean."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])
