"""The moderated tests of linear models."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._design import Hypothesis
from foldwise._kernels.linear import LinearFit, Observations
from foldwise._kernels.squeeze import Squeezed
from foldwise._kernels.tails import f_tail
from foldwise._methods.base import GeneStatistics, Model, wald_test
from foldwise._methods.features import Features
from foldwise._methods.limma.evidence import confidence_interval, log_odds
from foldwise._methods.limma.features import linear_features
from foldwise.errors import InputError


@dataclass(frozen=True, eq=False)
class ModeratedModel(Model):
    """Moderated t and F tests, as limma's ``eBayes`` and ``treat``."""

    name: str
    fit: LinearFit
    variance: Squeezed
    robust: bool = False

    @property
    def observations(self) -> Observations:
        return self.fit.observations

    @property
    def correlation(self) -> float | None:
        """Among the samples of a block."""
        return None if self.observations.blocks is None else self.observations.blocks.correlation

    @property
    def genes(self) -> dict[str, np.ndarray[Any, Any]]:
        return {
            "log_expression": self.fit.mean,
            "variance": self.fit.variance,
            "residual_df": np.broadcast_to(self.fit.df, self.fit.mean.shape),
            "prior_variance": np.broadcast_to(self.variance.prior, self.fit.mean.shape),
            "prior_df": np.broadcast_to(self.variance.prior_df, self.fit.mean.shape),
            "moderated_variance": self.variance.posterior,
        }

    @property
    def samples(self) -> dict[str, Floats]:
        weights = self.observations.sample_weights
        return {} if weights is None else {"weight": weights}

    def test(self, hypothesis: Hypothesis) -> GeneStatistics:
        hypothesis.require_only(self.name, "lfc_threshold", "one-sided", "within", "reduced")
        question = hypothesis.question
        note = "" if self.correlation is None else f", with a correlation of {self.correlation:.2f} within blocks"
        log2fc, error, t_df, extra = None, None, None, {}
        if len(hypothesis.contrast.weights) == 1:
            log2fc, unscaled = (column[:, 0] for column in self.fit.contrasts(hypothesis.contrast.weights))
            error, t_df = error_and_df(unscaled, self.fit.df, self.variance)
            extra = confidence_interval(log2fc, error, t_df)
        if is_t_test(hypothesis):
            assert log2fc is not None and error is not None and t_df is not None
            name, (statistic, pvalue) = "moderated t test", wald_test(log2fc, error, t_df, hypothesis)
            if question.alternative == "two-sided" and not question.lfc_threshold:
                extra["log_odds"] = log_odds(statistic, unscaled, t_df, pvalue, self.variance)
        else:
            hypothesis.require_only("An F test", "reduced")
            statistic, rank = self._f_statistic(hypothesis.constraints)
            name, pvalue = "moderated F test", f_tail(statistic, rank, _total_df(self.fit.df, self.variance))
        status = {"too many missing values": np.isnan(pvalue)}
        record = ("Each value was given the weight that was supplied for it.",) * bool(self.observations.weights)
        return GeneStatistics(
            name + note, statistic, pvalue, log2fc, error, None, status, extra, df=t_df, record=record
        )

    def features(self, weights: Floats) -> Features:
        return linear_features(self.fit, weights, self.robust)

    def _f_statistic(self, constraints: Floats) -> tuple[Floats, int]:
        """As in limma, the t statistics are combined by their correlation in the unweighted design."""
        estimates, unscaled = self.fit.contrasts(constraints)
        covariance = constraints @ np.linalg.solve(self.fit.gram, constraints.T)
        scale = np.sqrt(np.diag(covariance))
        eigenvalues, directions = np.linalg.eigh(covariance / np.outer(scale, scale))
        real = eigenvalues > 1e-8 * eigenvalues[-1]
        independent = np.einsum("gc,cd->dg", estimates / unscaled, directions[:, real] / np.sqrt(eigenvalues[real]))
        return np.square(independent / _deviation(self.variance)).mean(axis=0), int(real.sum())


def is_t_test(hypothesis: Hypothesis) -> bool:
    question = hypothesis.question
    return len(hypothesis.contrast.weights) == 1 and (question.reduced is None or question.contrast is None)


def error_and_df(unscaled: Floats, df: Floats | float, variance: Squeezed) -> tuple[Floats, Floats]:
    """A contrast's moderated standard error, and its degrees of freedom."""
    # Cap the total df at the residual df pooled over all genes.
    pooled = np.broadcast_to(df, len(unscaled)).sum()
    return unscaled * _deviation(variance), np.minimum(_total_df(df, variance), pooled)


def _deviation(variance: Squeezed) -> Floats:
    return np.sqrt(np.maximum(variance.posterior, np.finfo(float).eps ** 2))


def _total_df(df: Floats | float, variance: Squeezed) -> Floats | float:
    total = df + variance.prior_df
    # With missing values and no prior, a gene may have nothing to take a variance from.
    return np.where(np.greater(total, 0), total, np.nan) if np.ndim(total) else total


def require_residual_df(fit: LinearFit) -> None:
    if not np.any(np.greater(fit.df, 0)):
        raise InputError("Variability cannot be estimated: missing values or zeros leave no gene with replicates.")
