"""The core's negative binomial engine, as the methods call it. Coefficients are on the natural log scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix, Positions
from foldwise._core import negbin as core
from foldwise._core.design import contrasts

# Under the prior that bounds a fit, the standard deviation of each coefficient's effect across the samples.
_BOUNDING_DEVIATION = 5 * np.log(2)


@dataclass(frozen=True)
class Solver:
    """How a GLM is fitted. The default finds the maximum of the likelihood by Newton's method."""

    ridge: Sequence[float] = ()
    """The precision of a normal prior on each coefficient."""
    cauchy: tuple[int, float] | None = None
    """A coefficient with a Cauchy prior, and that prior's scale."""
    floor: float | None = None
    """If set, reweighted least squares with the means raised to this, as in DESeq2."""
    tolerance: float = 1e-8
    """With a floor, the relative change in the log-likelihood at which to stop."""
    observed: bool = False
    """Without a floor, report the observed information in place of the expected."""


@dataclass(frozen=True)
class Search:
    """How the most likely dispersion is found."""

    bounds: tuple[float, float] = (1e-8, 1e4)
    tolerance: float = 1e-4
    """The last step in the log dispersion. The error left is about its square."""
    prior_variance: float = np.inf
    least_mean: float = 1e-10
    cox_reid: bool = True


@dataclass(frozen=True, eq=False)
class GlmFit:
    design: Floats
    solver: Solver
    table: Floats
    """A row for each gene, holding the properties below."""

    @property
    def log_likelihood(self) -> Floats:
        """Without the terms that do not depend on the means."""
        return self.table[:, 0]

    @property
    def converged(self) -> Mask:
        return self.table[:, 1] > 0

    @property
    def coefficients(self) -> Floats:
        return self.table[:, 2 : 2 + self.design.shape[1]]

    @property
    def information(self) -> Floats:
        """The stored entries of ``X' W X``, with the diagonal first."""
        return self.table[:, 2 + self.design.shape[1] :]

    def max_effect(self) -> Floats:
        """The most doublings by which one coefficient moves each gene's means across the samples."""
        return (np.abs(self.coefficients) * np.ptp(self.design, axis=0)).max(axis=1) / np.log(2)

    def log2fc(self, weights: Floats) -> tuple[Floats, Floats]:
        """One combination of the coefficients, and its standard error, on the log2 scale."""
        ridge = np.array(self.solver.ridge or [0.0] * self.design.shape[1])
        estimate, variance = contrasts(
            self.design, self.coefficients, self.information, np.atleast_2d(weights), ridge
        ).T
        return estimate / np.log(2), np.sqrt(np.maximum(variance, 0)) / np.log(2)


@dataclass(frozen=True, eq=False)
class CountData:
    counts: Matrix
    offsets: Matrix
    """Natural logs of the size factors, genes x samples."""
    design: Floats
    weights: Matrix | None = None

    @classmethod
    def of(cls, counts: Matrix, offsets: Floats, design: Floats, weights: Matrix | None = None) -> Self:
        """`offsets` are for each sample, or for each gene and sample."""
        return cls(counts, Matrix(np.broadcast_to(offsets, counts.shape)), design, weights)

    def take(self, genes: Mask | Positions) -> Self:
        weights = None if self.weights is None else self.weights.take(genes)
        return replace(self, counts=self.counts.take(genes), offsets=self.offsets.take(genes), weights=weights)

    def fit(self, dispersions: Floats | float, solver: Solver, start: Floats | None = None) -> GlmFit:
        """Without a `start`, the design must have full rank."""
        return GlmFit(self.design, solver, core.fit(self, self._column(dispersions), start, solver, summarised=True))

    def bounded_fit(self, dispersions: Floats) -> GlmFit:
        """The fit under a weak prior, which keeps each coefficient finite (Gelman et al., 2008)."""
        return self.fit(dispersions, Solver(((np.ptp(self.design, axis=0) / _BOUNDING_DEVIATION) ** 2).tolist()))

    def coefficients(self, dispersions: Floats | float, solver: Solver, start: Floats | None = None) -> Floats:
        """Those of `fit`, without the time and memory that the rest takes."""
        return core.fit(self, self._column(dispersions), start, solver, summarised=False)

    def log_likelihood(self, dispersions: Floats, coefficients: Floats) -> Floats:
        """As `GlmFit.log_likelihood`, at given coefficients."""
        return core.log_likelihood(self, dispersions[:, None], coefficients)[:, 0]

    def dispersions(self, coefficients: Floats, start: Floats, search: Search, prior: Floats | float = 1.0) -> Floats:
        """Each gene's most likely dispersion, at the means that the coefficients give."""
        return core.dispersions(self, coefficients, np.array(np.broadcast_arrays(start, prior)).T, search)[:, 0]

    def _column(self, values: Floats | float) -> Floats:
        return np.broadcast_to(np.asarray(values, dtype=float), self.counts.shape[:1])[:, None]
