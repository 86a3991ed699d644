"""Dispersions: each gene's own, and then shrunken towards the trend."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from foldwise._base.arrays import Floats, Mask, Matrix, Positions
from foldwise._core import deseq as core
from foldwise._kernels.negbin import CountData, Solver
from foldwise._kernels.sums import sample_summaries
from foldwise._methods.deseq2.prior_width import prior_variance
from foldwise._methods.deseq2.trend import INFORMATIVE, MIN_DISPERSION, Trend, fit_trend

MIN_MEAN = 0.5
WIDE_VARIANCE = 1e6
"""The variance, on the log2 scale, of the prior that stands for none."""
# A gene this many standard deviations above the trend keeps its own dispersion.
_OUTLYING = 2
# With fewer residual degrees of freedom, few profiles are peaked enough for Newton's method to save time.
PEAKED_DF = 24


def scoring(prior_variances: Floats, tolerance: float = 1e-8) -> Solver:
    """DESeq2's GLM, with a normal prior of this variance on each log2 coefficient."""
    return Solver(ridge=(1 / (prior_variances * np.log(2) ** 2)).tolist(), floor=MIN_MEAN, tolerance=tolerance)


def plain_scoring(design: Floats) -> Solver:
    return scoring(np.full(design.shape[1], WIDE_VARIANCE))


@dataclass(frozen=True, eq=False)
class GeneWise:
    """Each gene's dispersion from its own counts."""

    data: CountData
    mean: Floats
    dispersion: Floats
    means_design: Floats
    means_coefficients: Floats
    """With `means_design`, the means at which dispersions are estimated."""
    one_way: bool
    """Whether the design is one of plain groups. Then those two are the groups and the logs of their means."""

    @classmethod
    def of(cls, data: CountData, cells: Positions) -> Self:
        """`cells` numbers the distinct rows of the design."""
        one_way = cells.max() + 1 == data.design.shape[1]
        fixed = replace(data, design=np.eye(cells.max() + 1)[cells]) if one_way else data
        table = core.moments(fixed)
        mean, variance, about_fit = table[:, :3].T
        about_mean = (variance - mean * np.mean(1 / _mean_factors(data.offsets))) / mean**2
        start = np.clip(np.minimum(about_fit, about_mean), *_bounds(data))
        if one_way:
            coefficients = np.log(np.maximum(table[:, 3:], np.finfo(float).tiny))
        else:
            coefficients = data.coefficients(start, plain_scoring(data.design))
        return cls(
            data,
            mean.copy(),
            _climb(fixed, coefficients, mean, start, start),
            fixed.design,
            coefficients,
            bool(one_way),
        )


def _bounds(data: CountData) -> tuple[float, float]:
    return MIN_DISPERSION, max(10, len(data.design))


def _mean_factors(offsets: Matrix) -> Floats:
    if offsets.repeats_one_row:
        return np.exp(offsets.array[0])
    return sample_summaries(np.exp(offsets.dense())).total / offsets.shape[0]


def _climb(
    data: CountData, coefficients: Floats, mean: Floats, start: Floats, centre: Floats, variance: float = np.inf
) -> Floats:
    """The estimates that R reaches from `start`, with a prior of this centre and variance."""
    estimates, guides = start.copy(), Matrix(np.array([start, centre]).T)

    def stage(name: str, genes: Positions) -> Positions:
        chosen = data.take(genes), Matrix(coefficients).take(genes), guides.take(genes)
        estimates[genes], still_open = core.dispersions(*chosen, _bounds(data), variance, name).T
        return genes[still_open > 0]

    at_floor = start == MIN_DISPERSION
    genes = np.flatnonzero(~at_floor)
    if len(data.design) - data.design.shape[1] >= PEAKED_DF:
        genes = stage("newton", genes)
    # The flatter a profile, the more steps it takes, and genes in one vector wait for each other.
    genes = genes[np.argsort((start * mean)[genes])]
    stage("grid", stage("steps", np.concatenate([genes, np.flatnonzero(at_floor)])))
    return estimates


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """What all the genes together say of any one gene's dispersion."""

    trend: Trend
    spread: float
    """The robust standard deviation of the log gene-wise estimates about the trend."""
    prior_variance: float

    @classmethod
    def of(cls, genewise: GeneWise, kind: str, residual_df: int) -> Self:
        trend = fit_trend(genewise.mean, genewise.dispersion, kind)
        informative = genewise.dispersion >= INFORMATIVE
        residuals = np.log(genewise.dispersion[informative] / trend(genewise.mean[informative]))
        spread = float(np.median(np.abs(residuals - np.median(residuals))) / special.ndtri(0.75))
        return cls(trend, spread, prior_variance(residuals, spread, residual_df))

    def apply(self, genewise: GeneWise) -> tuple[Floats, Floats, Mask]:
        """The trend at each gene, its final dispersion, and whether it lies too far above the trend to be shrunken."""
        own, expected = genewise.dispersion, self.trend(genewise.mean)
        data = replace(genewise.data, design=genewise.means_design)
        start = np.where(own > 0.1 * expected, own, expected)
        shrunken = _climb(data, genewise.means_coefficients, genewise.mean, start, expected, self.prior_variance)
        outlier = own > expected * np.exp(_OUTLYING * self.spread)
        return expected, np.where(outlier, own, shrunken), outlier
