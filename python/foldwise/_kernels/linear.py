"""A linear model of each gene's log values, as limma's ``lmFit``."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix, Positions
from foldwise._core import linear as core
from foldwise._core.design import contrast_estimates
from foldwise._kernels.linear_quality import reml_sample_weights
from foldwise._kernels.sums import Transform, transformed

# The share of the genes' correlations that is left out of their mean, at each end.
_TRIM = 0.15


@dataclass(frozen=True, eq=False)
class VoomWeights:
    """Voom's mean-variance trend and fitted values, from which the core works out each weight as it goes."""

    knots: Floats
    heights: Floats
    """The square root of the residual standard deviation at each knot, a log2 count."""
    matrix: Floats
    coefficients: Floats
    """Each gene's, of the design `matrix`, from the fit that gave the trend."""
    offsets: Floats
    """For each sample, what turns a log2 count into log2 counts per million."""


@dataclass(frozen=True, eq=False)
class Correlated:
    """Blocks of samples, and the correlation of the weighted values within them."""

    members: list[list[int]]
    correlation: float

    def gram(self, matrix: Floats) -> Floats:
        """``X' C⁻¹ X`` for the correlation matrix ``C``, up to a factor."""
        totals = np.array([matrix[block].sum(axis=0) for block in self.members])
        shares = np.array([self.correlation / (1 + (len(block) - 1) * self.correlation) for block in self.members])
        return matrix.T @ matrix - totals.T * shares @ totals


@dataclass(frozen=True, eq=False)
class Observations:
    """Genes x samples of values, with their design matrix and their weights, which are the product of those given."""

    values: Matrix
    transform: Transform
    matrix: Floats
    voom: VoomWeights | None = None
    sample_weights: Floats | None = None
    weights: Matrix | None = None
    """One for each value."""
    blocks: Correlated | None = None
    incomplete: bool = False
    """Whether any value may be missing, which NaN or a weight of zero marks."""

    def take(self, genes: Mask | Positions) -> Self:
        """These genes alone."""
        voom = self.voom and replace(self.voom, coefficients=self.voom.coefficients[genes])
        return replace(
            self, values=self.values.take(genes), voom=voom, weights=self.weights and self.weights.take(genes)
        )

    def log_values(self) -> Floats:
        """Genes x samples: the values as they are modelled. Do not write to them."""
        return self.values.dense() if self.transform is None else transformed(self.values, self.transform)

    def precisions(self) -> Floats | None:
        """Genes x samples: the product of all the weights, or None if there are none. Do not write to it."""
        if self.voom is None and self.sample_weights is None and self.weights is None:
            return None
        return core.precisions(self)

    def fit(self) -> "LinearFit":
        """Least squares, weighted and generalised as needed."""
        fit, (samples, size) = core.fit(self, self.blocks), self.matrix.shape
        df, pinned = (fit.df, fit.pinned) if self.incomplete else (samples - size, None)
        information = np.broadcast_to(fit.information, (len(fit.mean), fit.information.shape[1]))
        return LinearFit(self, fit.mean, fit.variance, df, fit.coefficients, information, pinned)

    def shuffled_voom(
        self, orders: Positions, trend: Callable[[Floats], tuple[Floats, Floats]], offsets: Floats, contrast: Floats
    ) -> "core.ShuffledFits":
        """Voom's fit with the rows of the design in each order. `trend` makes a curve of the unweighted variances."""
        trends = [trend(variance) for variance in core.shuffled_variances(self, orders.tolist()).T]
        return core.shuffled_fits(self, orders.tolist(), trends, offsets, contrast.tolist())

    def sample_quality(self) -> Floats:
        """What to multiply each sample's weights by, as limma's ``arrayWeights``. The factors multiply to one."""
        if self.voom is None and self.sample_weights is None and self.weights is None and not self.incomplete:
            return reml_sample_weights(self.log_values(), self.matrix)
        return core.sample_weights(self)

    def consensus(self, members: list[list[int]]) -> Correlated:
        """One correlation within these blocks, as ``duplicateCorrelation``: a trimmed mean on Fisher's scale."""
        each = core.block_correlations(self, members)
        each = np.sort(np.arctanh(each[~np.isnan(each)]))
        cut = int(_TRIM * len(each))
        return Correlated(members, float(np.tanh(each[cut : len(each) - cut].mean())) if len(each) else 0.0)


@dataclass(frozen=True, eq=False)
class LinearFit:
    """Each gene's estimates."""

    observations: Observations
    mean: Floats
    variance: Floats
    df: Floats | float
    coefficients: Floats
    information: Floats
    """``X' W X``, packed as the core keeps it."""
    pinned: Floats | None
    """With missing values, what was added to the information of each coefficient that the rest leave undetermined."""

    @property
    def gram(self) -> Floats:
        """The information of a gene with every value and no weights, up to a factor."""
        matrix, blocks = self.observations.matrix, self.observations.blocks
        return matrix.T @ matrix if blocks is None else blocks.gram(matrix)

    def contrasts(self, weights: Floats) -> tuple[Floats, Floats]:
        """Genes x contrasts: the estimates, and their standard errors if the variance were one. NaN if undetermined."""
        estimates, variances = self._contrasts(self.coefficients, self.information, weights)
        if self.pinned is not None and len(genes := np.flatnonzero(self.pinned.any(axis=1))):
            firmer = self.information[genes]
            firmer[:, : weights.shape[1]] += self.pinned[genes]
            _, narrower = self._contrasts(self.coefficients[genes], firmer, weights)
            moved = np.abs(narrower - variances[genes]) > 1e-9 * narrower
            for table in estimates, variances:
                table[genes] = np.where(moved, np.nan, table[genes])
        return estimates, np.sqrt(variances)

    def _contrasts(self, coefficients: Floats, information: Floats, weights: Floats) -> tuple[Floats, Floats]:
        # Blocks tie all coefficients together, as a row with no zeros would.
        pattern = self.observations.matrix if self.observations.blocks is None else np.ones((1, weights.shape[1]))
        found = contrast_estimates(pattern, coefficients, information, weights, np.zeros(weights.shape[1]))
        return found.estimate, found.variance
