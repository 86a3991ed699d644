"""The core's negative binomial engine, as the methods call it. Coefficients are on the natural log scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from foldwise._base.arrays import Floats, Mask, Matrix, Positions
from foldwise._core import negbin as core
from foldwise._core.design import contrast_estimates as contrast_estimates
from foldwise._core.design import covariances as covariances
from foldwise._core.negbin import information as information
from foldwise._core.negbin import leverages as leverages

# Under the prior that bounds a fit, the standard deviation of each coefficient's effect across the samples.
_BOUNDING_DEVIATION = 5 * np.log(2)


@dataclass(frozen=True)
class Irls:
    """Iteratively reweighted least squares, as DESeq2's ``fitBeta``."""

    min_mu: float
    """Means are raised to this."""
    tolerance: float = 1e-8
    """The relative change in the log-likelihood at which to stop."""
    newton_first: bool = False
    """Go straight to the maximum where no mean is raised, from the start, and give up sooner on the other genes."""


@dataclass(frozen=True)
class Solver:
    """How a GLM is fitted. The default finds the maximum of the likelihood by Newton's method."""

    ridge: Sequence[float] = ()
    """The precision of a normal prior on each coefficient."""
    cauchy: tuple[int, float] | None = None
    """A coefficient with a Cauchy prior, and that prior's scale. The start should be the plain estimate."""
    irls: Irls | None = None
    tolerance: float = 1e-10
    """The deviance that Newton's method may leave ungained, before its last step."""
    prior_count: float = 0.0
    """Reads added in proportion to the libraries' sizes, as edgeR does to keep coefficients finite."""


@dataclass(frozen=True)
class Search:
    """How the most likely dispersion is found."""

    bounds: tuple[float, float] = (1e-8, 1e4)
    tolerance: float = 1e-4
    """The last step in the log dispersion. The error left is about its square."""
    prior_variance: float = np.inf
    min_mu: float = 1e-10
    cox_reid: bool = True


@dataclass(frozen=True, eq=False)
class GlmFit:
    design: Floats
    solver: Solver
    converged: Mask
    coefficients: Floats
    log_likelihood: Floats
    """Without the terms that do not depend on the means."""
    information: Floats
    """If asked for: the stored entries of ``X' W X`` or, with a Cauchy prior, of the log posterior's curvature."""

    def patch(self, genes: Positions, new: Self) -> None:
        """Take these genes' fits from `new`."""
        for name in ("converged", "coefficients", "log_likelihood", "information"):
            getattr(self, name)[genes] = getattr(new, name)

    def max_effect(self) -> Floats:
        """The most doublings by which one coefficient moves each gene's means across the samples."""
        return (np.abs(self.coefficients) * np.ptp(self.design, axis=0)).max(axis=1) / np.log(2)

    def log2fc(self, weights: Floats) -> tuple[Floats, Floats]:
        """One combination of the coefficients, and its standard error, on the log2 scale."""
        ridge = np.zeros(self.design.shape[1]) + (0 if self.solver.cauchy else self.solver.ridge or 0)
        found = contrast_estimates(self.design, self.coefficients, self.information, np.atleast_2d(weights), ridge)
        return found.estimate[:, 0] / np.log(2), np.sqrt(np.maximum(found.variance[:, 0], 0)) / np.log(2)


@dataclass(frozen=True, eq=False)
class CountData:
    counts: Matrix
    offsets: Matrix
    """Natural logs of the size factors, genes x samples."""
    design: Floats
    weights: Matrix | None = None
    prior_count_scale: float = 1.0
    """Where these samples stand for others: their mean library size over that of the others."""

    @classmethod
    def of(cls, counts: Matrix, offsets: Floats, design: Floats, weights: Matrix | None = None) -> Self:
        """`offsets` are for each sample, or for each gene and sample."""
        return cls(counts, Matrix(np.broadcast_to(offsets, counts.shape)), design, weights)

    @property
    def residual_df(self) -> int:
        return self.design.shape[0] - self.design.shape[1]

    @property
    def covariates(self) -> int:
        """How many columns of the design are numbers, and not codes of groups."""
        return int((~np.isin(self.design, (-1, 0, 1))).any(axis=0).sum())

    def take(self, genes: Mask | Positions) -> Self:
        weights = None if self.weights is None else self.weights.take(genes)
        return replace(self, counts=self.counts.take(genes), offsets=self.offsets.take(genes), weights=weights)

    def by_gene(self, values: Floats | float) -> Floats:
        """One column with a row for each gene, as the core takes dispersions."""
        return np.broadcast_to(np.asarray(values, dtype=float), self.counts.shape[:1])[:, None]

    def fit(
        self,
        dispersions: Floats | float,
        solver: Solver,
        start: Floats | None = None,
        report: Literal["likelihood", "information"] = "information",
    ) -> GlmFit:
        """Without a `start`, the design must have full rank."""
        fit = core.fit(self, self.by_gene(dispersions), start, solver, report)
        return GlmFit(self.design, solver, fit.converged > 0, fit.coefficients, fit.log_likelihood, fit.information)

    def bounded_fit(self, dispersions: Floats) -> GlmFit:
        """The fit under a weak prior, which keeps each coefficient finite (Gelman et al., 2008)."""
        return self.fit(dispersions, Solver(((np.ptp(self.design, axis=0) / _BOUNDING_DEVIATION) ** 2).tolist()))

    def coefficients(self, dispersions: Floats | float, solver: Solver, start: Floats | None = None) -> Floats:
        """Those of `fit`, without the time and memory that the rest takes."""
        return core.fit(self, self.by_gene(dispersions), start, solver, "coefficients").coefficients

    def log_likelihood(self, dispersions: Floats, coefficients: Floats) -> Floats:
        """As `GlmFit.log_likelihood`, at given coefficients."""
        return core.log_likelihood(self, self.by_gene(dispersions), coefficients)

    def dispersions(
        self, coefficients: Floats | None, start: Floats, search: Search, prior_mean: Floats | float = 1.0
    ) -> Floats:
        """Each gene's most likely dispersion: at the given coefficients, or with the model fitted in turn."""
        return core.dispersions(self, coefficients, self.by_gene(start), self.by_gene(prior_mean), search)
