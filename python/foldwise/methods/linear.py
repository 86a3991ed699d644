"""Linear models of log expression, and their moderated tests."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from foldwise._core import linear as core
from foldwise._core.design import contrasts
from foldwise._matrix import Floats, Matrix
from foldwise.design import Design, Hypothesis
from foldwise.libraries import Transform
from foldwise.methods.base import Model, Outcome, f_pvalue, wald_test
from foldwise.methods.squeeze import Squeezed


@dataclass(frozen=True, eq=False)
class VoomWeights:
    """What the core needs to work out each observation's precision as it goes."""

    knots: Floats
    heights: Floats
    """The square root of the residual standard deviation at each knot, a log2 count."""
    coefficients: Floats
    offsets: Floats


@dataclass(frozen=True, eq=False)
class LinearFit:
    """Least squares for each gene, as limma's ``lmFit``."""

    design: Design
    mean: Floats
    variance: Floats
    coefficients: Floats
    information: Floats

    @classmethod
    def of(cls, values: Matrix, transform: Transform, design: Design, weights: VoomWeights | None = None) -> Self:
        design.require_replicates()
        table, end = core.fit(values, transform, design.matrix, weights), 2 + len(design.coefficients)
        return cls(design, table[:, 0], table[:, 1], table[:, 2:end], table[:, end:])

    def contrasts(self, weights: Floats) -> tuple[Floats, Floats]:
        """Genes x contrasts: the estimates, and their standard errors if the variance were one."""
        table = contrasts(self.design.matrix, self.coefficients, self.information, weights, np.zeros(weights.shape[1]))
        return table[:, : len(weights)], np.sqrt(table[:, len(weights) :])


@dataclass(frozen=True, eq=False)
class ModeratedModel(Model):
    """Moderated t and F tests, as limma's ``eBayes`` and ``treat``."""

    name: str
    fit: LinearFit
    variance: Squeezed
    weights: VoomWeights | None = None

    @property
    def genes(self) -> dict[str, np.ndarray[Any, Any]]:
        return {
            "log_expression": self.fit.mean,
            "variance": self.fit.variance,
            "prior_variance": np.broadcast_to(self.variance.prior, self.fit.mean.shape),
            "prior_df": np.broadcast_to(self.variance.prior_df, self.fit.mean.shape),
            "moderated_variance": self.variance.posterior,
        }

    def test(self, hypothesis: Hypothesis) -> Outcome:
        hypothesis.require_only(self.name, "lfc_threshold", "one-sided", "within", "reduced")
        residual_df = self.fit.design.residual_df
        df = residual_df + self.variance.prior_df
        log2fc = error = None
        if len(hypothesis.contrast.weights) == 1:
            log2fc, error = (column[:, 0] for column in self._estimates(hypothesis.contrast.weights))
            if hypothesis.question.reduced is None or hypothesis.question.contrast is None:
                # The prior cannot be worth more than all the genes that it came from.
                statistic, pvalue = wald_test(log2fc, error, np.minimum(df, residual_df * len(log2fc)), hypothesis)
                return Outcome("moderated t test", statistic, pvalue, log2fc, error)
        hypothesis.require_only("An F test", "reduced")
        statistic, rank = self._f_statistic(hypothesis.constraints)
        return Outcome("moderated F test", statistic, f_pvalue(statistic, rank, df), log2fc, error)

    def _estimates(self, weights: Floats) -> tuple[Floats, Floats]:
        estimates, unscaled = self.fit.contrasts(weights)
        return estimates, unscaled * np.sqrt(np.maximum(self.variance.posterior, np.finfo(float).eps ** 2))[:, None]

    def _f_statistic(self, constraints: Floats) -> tuple[Floats, int]:
        """As in limma, the t statistics are combined by their correlation in the unweighted design."""
        estimates, errors = self._estimates(constraints)
        matrix = self.fit.design.matrix
        covariance = constraints @ np.linalg.solve(matrix.T @ matrix, constraints.T)
        scale = np.sqrt(np.diag(covariance))
        eigenvalues, directions = np.linalg.eigh(covariance / np.outer(scale, scale))
        real = eigenvalues > 1e-8 * eigenvalues[-1]
        independent = np.einsum("gc,cd->dg", estimates / errors, directions[:, real] / np.sqrt(eigenvalues[real]))
        return np.square(independent).mean(axis=0), int(real.sum())
