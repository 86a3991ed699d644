"""Tests of a DESeq2 fit."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._design import Contrast, Design, Hypothesis
from foldwise._kernels.adjustment import adjust
from foldwise._kernels.negbin import CountData, Solver
from foldwise._kernels.sums import weighted_sums
from foldwise._methods.base import GeneStatistics, Model, wald_test
from foldwise._methods.deseq2.dispersion import MANY_COVARIATES, DispersionPrior, plain_irls
from foldwise._methods.deseq2.divergence import bound, may_have_diverged
from foldwise._methods.deseq2.estimates import Estimates
from foldwise._methods.deseq2.filtering import mean_cutoff
from foldwise._methods.deseq2.outliers import Outliers
from foldwise._methods.deseq2.shrink import PRIORS, SymmetricPrior, shrink_apeglm, shrink_normal
from foldwise._methods.deseq2.trend import Local
from foldwise.errors import InputError

if TYPE_CHECKING:
    from foldwise._methods.deseq2.method import DESeq2

# Keeps the standard error finite where the likelihood is flat.
_MIN_RATIO = 0.01
_RECORDED = {
    "outlier replaced": "outlying counts were replaced and the gene was fitted again",
    "diverged": "the fit diverged, so a weak prior bounded the fold change and the likelihood ratio set its error",
}


@dataclass(frozen=True, eq=False)
class DESeq2Model(Model):
    options: "DESeq2"
    design: Design
    data: CountData
    """The counts as given."""
    all_zero_genes: int
    dispersion_prior: DispersionPrior
    estimates: Estimates
    """After outliers were replaced."""
    outliers: Outliers
    prior: SymmetricPrior | None

    @property
    def genes(self) -> dict[str, np.ndarray[Any, Any]]:
        outliers = {"max_cooks": self.outliers.distance, "replaced": self.outliers.replaced}
        return self.estimates.columns | {"mean": self.mean, "converged": self.estimates.glm.converged} | outliers

    @cached_property
    def mean(self) -> Floats:
        return np.where(self.outliers.emptied, 0, self.estimates.mean)

    def test(self, hypothesis: Hypothesis) -> GeneStatistics:
        question, contrast = hypothesis.question, hypothesis.contrast
        by_likelihood = self._by_likelihood(hypothesis)
        log2fc, error, diverged = self._log2fc(contrast) if len(contrast.weights) == 1 else (None, None, None)
        if by_likelihood or log2fc is None or error is None:
            name, statistic = "likelihood ratio test", self._likelihood_ratio(hypothesis.constraints)
            df = len(self.design.coefficients) - self.design.reduced(hypothesis.constraints).shape[1]
            pvalue = special.chdtrc(df, np.maximum(statistic, 0))
        else:
            name, (statistic, pvalue) = "Wald test", wald_test(log2fc, error, np.inf, hypothesis)
            if question.lfc_threshold and question.alternative == "two-sided":
                statistic = log2fc / error
        emptied, flagged = self.outliers.emptied, self.outliers.flagged & self.options.cooks_filter
        statistic, pvalue = np.where(emptied, 0, statistic), np.where(emptied, 1, np.where(flagged, np.nan, pvalue))
        low = self._too_low(pvalue, question.adjust)
        if log2fc is not None and error is not None:
            if question.shrink == "normal":
                log2fc, error = shrink_normal(self.data, self.estimates, self.design, contrast)
            elif question.shrink == "apeglm":
                log2fc, error = shrink_apeglm(self.data, self.estimates, self.design, contrast, log2fc, error)
            log2fc, error = np.where(emptied, 0, log2fc), np.where(emptied, 0, error)
        padj = adjust(np.where(low, np.nan, pvalue), question.adjust)
        status = {"outlier replaced": self.outliers.replaced} | ({} if diverged is None else {"diverged": diverged})
        status |= {"filtered": low, "outlier": flagged & ~emptied}
        record = self._record(status, question.shrink)
        return GeneStatistics(
            name, statistic, pvalue, log2fc, error, padj, status, mean=self.mean, df=np.inf, record=record
        )

    def _record(self, status: dict[str, Mask], shrink: str | None) -> tuple[str, ...]:
        record = [
            f"In {genes:,} gene{'s' * (genes > 1)}, {what}."
            for reason, what in _RECORDED.items()
            if (genes := int(np.sum(status.get(reason, 0))))
        ]
        if self.options.trend == "parametric" and isinstance(self.dispersion_prior.trend, Local):
            record.insert(0, "The parametric dispersion trend did not fit, so a local one was used.")
        return (*record, f"Fold changes were shrunk with {PRIORS[shrink]}.") if shrink in PRIORS else tuple(record)

    def _by_likelihood(self, hypothesis: Hypothesis) -> bool:
        """Whether the test is of a whole factor or a nested design. Refuses options that do not go with the test."""
        question, contrast = hypothesis.question, hypothesis.contrast
        whole_factor = contrast.levels is None and any(column in self.design.factors for column in contrast.columns)
        needs_wald = question.lfc_threshold > 0 or question.alternative != "two-sided"
        by_likelihood = question.reduced is not None or len(contrast.weights) > 1
        if by_likelihood and needs_wald:
            raise InputError("A likelihood ratio test takes no threshold and has no sides. Drop reduced=.")
        if question.shrink and len(contrast.weights) > 1:
            raise InputError(f"shrink= needs one fold change, but {contrast.label!r} tests several coefficients.")
        if self.prior and (by_likelihood or question.shrink or question.alternative == "within"):
            raise InputError(
                "beta_prior=True gives a Wald test of one shrunken fold change: no likelihood ratio test, shrink= or "
                "alternative='within'."
            )
        return by_likelihood or (whole_factor and not needs_wald and not self.prior)

    def _log2fc(self, contrast: Contrast) -> tuple[Floats, Floats, Mask]:
        """The estimate, its standard error, and whether the plain fit diverged."""
        mean, dispersion, diverged = self.estimates.mean, self.estimates.dispersion, np.zeros(len(self.mean), bool)
        glm, weights = self.estimates.glm, contrast.weights
        log2fc, error = glm.log2fc(weights)
        if self.prior is not None:
            for genes, data in self._fitted_data(~diverged):
                log2fc[genes], error[genes] = self.prior.log2fc(data, mean[genes], dispersion[genes], contrast)
        else:
            for genes, data in self._fitted_data(may_have_diverged(glm, log2fc, error)):
                log2fc[genes], diverged[genes] = bound(data, dispersion[genes], weights, log2fc[genes], error[genes])
        if diverged.any() and len(self.design.coefficients) > 1:
            # So far out, the curvature says nothing of the evidence. This error gives the likelihood ratio's p-value.
            ratio = np.maximum(self._likelihood_ratio(weights, diverged), _MIN_RATIO)
            error[diverged] = np.maximum(error[diverged], np.abs(log2fc[diverged]) / np.sqrt(ratio))
        return np.where(self._all_zero(contrast), 0, log2fc), error, diverged

    def _fitted_data(self, chosen: Mask) -> Iterator[tuple[Positions, CountData]]:
        """The chosen genes with the counts that they were fitted to: first those as given, then the replaced ones."""
        outliers, as_given = self.outliers, chosen.copy()
        as_given[outliers.refitted] = False
        if as_given.any():
            yield np.flatnonzero(as_given), self.data.take(as_given)
        if outliers.new_data is not None and (replaced := chosen[outliers.refitted]).any():
            yield outliers.refitted[replaced], outliers.new_data.take(replaced)

    def _all_zero(self, contrast: Contrast) -> Mask | bool:
        """The genes with no reads in any compared group, whose estimate would only reflect the size factors."""
        compared = _compared_samples(self.design, contrast)
        if compared is None or compared.all() or not compared.any():
            return False
        return weighted_sums(self.data.counts, compared[None].astype(float))[:, 0] == 0

    def _likelihood_ratio(self, constraints: Floats, chosen: Mask | None = None) -> Floats:
        matrix, estimates = self.design.reduced(constraints), self.estimates
        if not matrix.shape[1]:
            raise InputError("The test leaves no coefficient in the model. Keep at least an intercept.")
        reduced = np.zeros(len(self.mean))
        for genes, data in self._fitted_data(reduced == 0 if chosen is None else chosen):
            null, dispersion = replace(data, design=matrix), estimates.dispersion[genes]
            if chosen is None and matrix.shape[1] == 1 and np.ptp(matrix) == 0:
                # R takes the plain mean for a lone intercept.
                reduced[genes] = null.log_likelihood(dispersion, np.log(estimates.mean[genes])[:, None] / matrix[0])
            else:
                solver = plain_irls(matrix, null.covariates >= MANY_COVARIATES) if chosen is None else Solver()
                reduced[genes] = null.fit(dispersion, solver, report="likelihood").log_likelihood
        return 2 * (estimates.glm.log_likelihood - reduced)[slice(None) if chosen is None else chosen]

    def _too_low(self, pvalue: Floats, method: str) -> Mask:
        if not self.options.independent_filter:
            return np.zeros(len(pvalue), dtype=bool)
        return self.mean < mean_cutoff(pvalue, self.mean, self.all_zero_genes, method, self.options.filter_alpha)


def _compared_samples(design: Design, contrast: Contrast) -> Mask | None:
    """The samples of the groups that a contrast compares, however it was written."""
    if contrast.levels is not None:
        return np.isin(design.factors[contrast.columns[0]].codes, contrast.levels)
    weights = contrast.weights[0]
    for term in design.terms:
        own = list(term.coefficients)
        if len(term.columns) == 1 and term.columns[0] in design.factors and not np.delete(weights, own).any():
            codes = design.factors[term.columns[0]].codes
            rows = design.matrix[np.unique(codes, return_index=True)[1]][:, own]
            # The weights on the levels, which add up to zero if they are a comparison.
            system, wanted = np.vstack([rows.T, np.ones(len(rows))]), np.append(weights[own], 0)
            by_level = np.linalg.lstsq(system, wanted, rcond=None)[0]
            if np.allclose(system @ by_level, wanted):
                return (np.abs(by_level) > 1e-9 * np.abs(by_level).max())[codes]
    # R's rule for a numeric contrast.
    return np.count_nonzero(design.matrix[:, weights != 0], axis=1) > 0 if weights.min() < 0 < weights.max() else None
