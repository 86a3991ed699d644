"""Dispersions: each gene's own, and then shrunken towards the trend."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats, Mask, Matrix, Positions
from foldwise._kernels import deseq
from foldwise._kernels.negbin import CountData, Irls, Solver
from foldwise._kernels.sums import sample_summaries
from foldwise._methods.deseq2.prior_width import prior_variance
from foldwise._methods.deseq2.trend import INFORMATIVE, MIN_DISPERSION, Trend, fit_trend

MIN_MU = 0.5
"""DESeq2's ``minmu``."""
WIDE_VARIANCE = 1e6
"""The variance, on the log2 scale, of the prior that stands for none."""
# A gene this many standard deviations above the trend keeps its own dispersion: DESeq2's outlierSD.
_OUTLIER_SD = 2
MANY_COVARIATES = 8
"""From here IRLS fails on many genes, which R leaves short of the maximum. Its every step then matters little."""


def irls(prior_variances: Floats, tolerance: float = 1e-8, newton_first: bool = False) -> Solver:
    """DESeq2's GLM, with a normal prior of this variance on each log2 coefficient."""
    return Solver((1 / (prior_variances * np.log(2) ** 2)).tolist(), irls=Irls(MIN_MU, tolerance, newton_first))


def plain_irls(design: Floats, newton_first: bool = False) -> Solver:
    return irls(np.full(design.shape[1], WIDE_VARIANCE), newton_first=newton_first)


@dataclass(frozen=True, eq=False)
class GeneWise:
    """Each gene's dispersion from its own counts, as ``estimateDispersionsGeneEst``."""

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
        one_way = bool(cells.max() + 1 == data.design.shape[1])
        fixed = replace(data, design=np.eye(cells.max() + 1)[cells]) if one_way else data
        moments = deseq.moments(fixed)
        about_mean = (moments.variance - moments.mean * np.mean(1 / _mean_factors(data.offsets))) / moments.mean**2
        start = np.clip(np.minimum(moments.rough_dispersion, about_mean), MIN_DISPERSION, max(10, len(data.design)))
        if one_way:
            coefficients = np.log(np.maximum(moments.coefficients, np.finfo(float).tiny))
        else:
            coefficients = data.coefficients(start, plain_irls(data.design, data.covariates >= MANY_COVARIATES))
        dispersion = deseq.dispersions(fixed, coefficients, start[:, None], start[:, None], np.inf)
        return cls(data, moments.mean.copy(), dispersion, fixed.design, coefficients, one_way)


def _mean_factors(offsets: Matrix) -> Floats:
    if offsets.repeats_one_row:
        return np.exp(offsets.array[0])
    return sample_summaries(np.exp(offsets.dense())).total / offsets.shape[0]


@dataclass(frozen=True, eq=False)
class DispersionPrior:
    """What all the genes together say of any one gene's dispersion."""

    trend: Trend
    residual_sd: float
    """The robust standard deviation of the log gene-wise estimates about the trend."""
    variance: float

    @classmethod
    def of(cls, genewise: GeneWise, kind: str) -> Self:
        trend = fit_trend(genewise.mean, genewise.dispersion, kind)
        informative = genewise.dispersion >= INFORMATIVE
        residuals = np.log(genewise.dispersion[informative] / trend(genewise.mean[informative]))
        residual_sd = float(np.median(np.abs(residuals - np.median(residuals))) / special.ndtri(0.75))
        return cls(trend, residual_sd, prior_variance(residuals, residual_sd, genewise.data.residual_df))

    def shrink(self, genewise: GeneWise) -> tuple[Floats, Floats, Mask]:
        """As ``estimateDispersionsMAP``: each gene's trend and final dispersion, and whether it is an outlier."""
        own, trend = genewise.dispersion, self.trend(genewise.mean)
        data, start = replace(genewise.data, design=genewise.means_design), np.where(own > 0.1 * trend, own, trend)
        shrunken = deseq.dispersions(data, genewise.means_coefficients, start[:, None], trend[:, None], self.variance)
        outlier = own > trend * np.exp(_OUTLIER_SD * self.residual_sd)
        return trend, np.where(outlier, own, shrunken), outlier
