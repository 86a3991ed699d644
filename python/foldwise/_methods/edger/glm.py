"""Likelihood ratio, quasi-likelihood F and threshold tests, as ``glmLRT``, ``glmQLFTest`` and ``glmTreat``."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats, Matrix
from foldwise._design import Design, Hypothesis
from foldwise._kernels.negbin import CountData, GlmFit
from foldwise._kernels.sums import weighted_sums
from foldwise._kernels.tails import f_tail
from foldwise._methods.base import GeneStatistics, Model
from foldwise._methods.edger.counts import coefficients, fit_glm
from foldwise._methods.edger.dispersion import Dispersions, gene_columns
from foldwise._methods.edger.features import glm_features
from foldwise._methods.edger.quasi import MIN_VARIANCE, Quasi
from foldwise._methods.features import Features
from foldwise.errors import InputError

# Under the threshold test's null, the true effect is spread evenly over this many standard errors inside each bound.
_NULL_WIDTH = 1.470402


@dataclass(frozen=True, eq=False)
class GlmModel(Model):
    data: CountData
    summary: CountData
    """The same, `condensed` for fits."""
    estimates: Dispersions
    dispersion: Floats
    prior_count: float
    design: Design
    fit: GlmFit
    quasi: Quasi | None = None

    @property
    def genes(self) -> dict[str, Floats]:
        return gene_columns(self.estimates, self.dispersion) | (self.quasi.genes if self.quasi else {})

    def test(self, hypothesis: Hypothesis) -> GeneStatistics:
        hypothesis.require_only("EdgeR", "lfc_threshold", "one-sided", "within", "reduced")
        null = replace(self.design, matrix=self.summary.design).reduced(hypothesis.constraints)
        if not null.shape[1]:
            raise InputError(f"Testing {hypothesis.contrast.label!r} leaves no model to compare with, not even a mean.")
        ratio = _Ratio(self.summary, self.fitted_dispersion, self.fit, null)
        quasi = self.quasi
        if quasi is None:
            statistic, pvalue = ratio.test(hypothesis)
        else:
            # Cap the total df at the residual df pooled over all genes.
            df = np.minimum(quasi.df + quasi.squeezed.prior_df, self.design.residual_df * len(quasi.df))
            statistic, pvalue = replace(ratio, variance=quasi.squeezed.posterior, df=df).test(hypothesis)
            if (low := quasi.below_poisson) is not None and low.any():
                data = self.summary.take(low)
                bound = _Ratio(data, 0, fit_glm(data, 0), null).test(hypothesis)[1]
                pvalue[low] = np.maximum(pvalue[low], bound)
        weights = hypothesis.contrast.weights
        log2fc = _log2fc(self.shrunken, weights[0]) if len(weights) == 1 else None
        name = "quasi-likelihood F test" if quasi else "likelihood ratio test"
        return GeneStatistics(name, statistic, pvalue, log2fc)

    def features(self, weights: Floats) -> Features:
        return glm_features(self, weights)

    @property
    def fitted_dispersion(self) -> Floats:
        return self.dispersion / (self.quasi.scale if self.quasi else 1)

    @cached_property
    def shrunken(self) -> Floats:
        return coefficients(self.summary, self.fitted_dispersion, self.fit.coefficients, self.prior_count)


@dataclass(frozen=True, eq=False)
class _Ratio:
    """A fit against the fit of a nested design."""

    data: CountData
    dispersion: Floats | float
    fit: GlmFit
    null: Floats
    variance: Floats | None = None
    df: Floats | float = np.inf

    def test(self, hypothesis: Hypothesis) -> tuple[Floats, Floats]:
        """The statistic and the p-value."""
        threshold, alternative = hypothesis.question.lfc_threshold, hypothesis.question.alternative
        if not threshold and alternative == "two-sided":
            rank, ratio = self.data.design.shape[1] - self.null.shape[1], self._ratio(self.data)
            return ratio if self.variance is None else ratio / rank, f_tail(ratio / rank, rank, self.df)
        # A reduced design gives its one constraint no direction or unit, so the contrast must be the same question.
        weights = hypothesis.contrast.weights[0]
        if np.linalg.matrix_rank(np.vstack([hypothesis.contrast.weights, hypothesis.constraints])) > 1:
            raise InputError("A threshold or a one-sided test goes with a contrast alone, not with a reduced design.")
        if alternative == "greater":
            z = self._z(weights, threshold)
            return z, special.ndtr(-z)
        if alternative == "less":
            z = self._z(weights, -threshold)
            return z, special.ndtr(z)
        above, below = self._z(weights, threshold), -self._z(weights, -threshold)
        beyond = np.maximum(above, below)
        if alternative == "within":
            return np.maximum(-beyond, 0), special.ndtr(beyond)
        # The nearer bound counts as negative once the estimate has passed it.
        near = np.copysign(np.minimum(np.abs(above), np.abs(below)), -beyond)
        far = -np.maximum(np.abs(above), np.abs(below))
        width = np.minimum(near - far, _NULL_WIDTH)
        pvalue = _mean_tail(far, far + width) + _mean_tail(near - width, near)
        return np.sign(above - below) * np.maximum(beyond, 0), np.minimum(pvalue, 1)

    @cached_property
    def _null_start(self) -> Floats | None:
        """The null model's nearest to the full fit. Without covariates, the groups' means are as good a start."""
        if not self.data.covariates:
            return None
        projection = np.linalg.lstsq(self.null, self.data.design, rcond=None)[0].astype(float)
        return weighted_sums(self.fit.coefficients, projection)

    def _ratio(self, data: CountData) -> Floats:
        """Twice the log-likelihood that the null design loses, over the variance."""
        null = fit_glm(replace(data, design=self.null), self.dispersion, self._null_start)
        ratio = np.maximum(2 * (self.fit.log_likelihood - null.log_likelihood), 0)
        return ratio if self.variance is None else ratio / np.maximum(self.variance, MIN_VARIANCE)

    def _z(self, weights: Floats, log2fc: float) -> Floats:
        """The normal deviate of the estimate from this fold change, by the signed root of the ratio."""
        offsets = self.data.offsets
        shift = self.data.design @ weights * (log2fc * np.log(2) / (weights @ weights))
        moved = np.broadcast_to(offsets.one_or_all_rows() + shift, offsets.shape)
        ratio = self._ratio(replace(self.data, offsets=Matrix(moved)))
        if self.variance is None:
            size = np.sqrt(ratio)
        else:
            size = -special.ndtri_exp(f_tail(ratio, 1, self.df, log=True) - np.log(2))
        return np.where(_log2fc(self.fit.coefficients, weights) > log2fc, size, -size)


def _log2fc(fitted: Floats, weights: Floats) -> Floats:
    used = np.flatnonzero(weights)
    return np.einsum("gc,c->g", fitted[:, used], weights[used] / np.log(2))


def _mean_tail(start: Floats, end: Floats) -> Floats:
    """The mean of the normal distribution function between two points."""
    first, last = (x * special.ndtr(x) + np.exp(-x * x / 2) / np.sqrt(2 * np.pi) for x in (start, end))
    wide = end - start > 1e-6
    return np.where(wide, np.maximum(last - first, 0) / np.where(wide, end - start, 1), special.ndtr(end))
