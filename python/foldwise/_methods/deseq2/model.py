"""Tests of a DESeq2 fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from foldwise._base.arrays import Floats, Mask
from foldwise._design import Contrast, Design, Hypothesis
from foldwise._kernels.adjustment import adjust
from foldwise._kernels.negbin import CountData
from foldwise._kernels.sums import weighted_sums
from foldwise._methods.base import GeneStatistics, Model, wald_test
from foldwise._methods.deseq2.dispersion import Shrinkage, plain_scoring
from foldwise._methods.deseq2.estimates import Estimates
from foldwise._methods.deseq2.filtering import mean_cutoff
from foldwise._methods.deseq2.outliers import Outliers
from foldwise._methods.deseq2.shrink import SymmetricPrior, shrink_apeglm, shrink_normal
from foldwise.errors import InputError

if TYPE_CHECKING:
    from foldwise._methods.deseq2.method import DESeq2


@dataclass(frozen=True, eq=False)
class DESeq2Model(Model):
    options: "DESeq2"
    design: Design
    data: CountData
    """The counts as given."""
    all_zero_genes: int
    shrinkage: Shrinkage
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
        log2fc, error = self._log2fc(contrast) if len(contrast.weights) == 1 else (None, None)
        if by_likelihood or log2fc is None or error is None:
            name, (statistic, pvalue) = "likelihood ratio test", self._likelihood_ratio(hypothesis.constraints)
        else:
            name, (statistic, pvalue) = "Wald test", wald_test(log2fc, error, np.inf, hypothesis)
            if question.lfc_threshold and question.alternative == "two-sided":
                statistic = log2fc / error
        emptied, flagged = self.outliers.emptied, self.outliers.flagged & self.options.cooks_filter
        pvalue = np.where(emptied, 1, np.where(flagged, np.nan, pvalue))
        low = self._too_low(pvalue, question.adjust)
        if log2fc is not None and error is not None:
            if question.shrink == "normal":
                log2fc, error = shrink_normal(self.data, self.estimates, self.design, contrast)
            elif question.shrink == "apeglm":
                log2fc, error = shrink_apeglm(self.data, self.estimates, self.design, contrast, log2fc, error)
            log2fc, error = np.where(emptied, 0, log2fc), np.where(emptied, 0, error)
        padj = adjust(np.where(low, np.nan, pvalue), question.adjust)
        status = {"outlier replaced": self.outliers.replaced, "filtered": low, "outlier": flagged & ~emptied}
        return GeneStatistics(
            name, np.where(emptied, 0, statistic), pvalue, log2fc, error, padj, status, mean=self.mean
        )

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

    def _log2fc(self, contrast: Contrast) -> tuple[Floats, Floats]:
        estimates, outliers = self.estimates, self.outliers
        if self.prior is None:
            log2fc, error = estimates.glm.log2fc(contrast.weights)
        else:
            log2fc, error = self.prior.log2fc(self.data, estimates.mean, estimates.dispersion, contrast)
            if outliers.new_data is not None:
                genes = outliers.refitted
                log2fc[genes], error[genes] = self.prior.log2fc(
                    outliers.new_data, estimates.mean[genes], estimates.dispersion[genes], contrast
                )
        return np.where(self._unread(contrast), 0, log2fc), error

    def _unread(self, contrast: Contrast) -> Mask | bool:
        """The genes with no reads in either compared group, whose estimate would only reflect the size factors."""
        if contrast.levels is None:
            return False
        compared = np.isin(self.design.factors[contrast.columns[0]].codes, contrast.levels)
        return not compared.all() and weighted_sums(self.data.counts, compared[None].astype(float))[:, 0] == 0

    def _likelihood_ratio(self, constraints: Floats) -> tuple[Floats, Floats]:
        matrix, estimates, outliers = self.design.reduced(constraints), self.estimates, self.outliers
        if not matrix.shape[1]:
            raise InputError("The test leaves no coefficient in the model. Keep at least an intercept.")

        def null(data: CountData, mean: Floats, dispersion: Floats) -> Floats:
            data = replace(data, design=matrix)
            if matrix.shape[1] == 1 and np.ptp(matrix) == 0:
                # R takes the plain mean for a lone intercept.
                return data.log_likelihood(dispersion, np.log(mean)[:, None] / matrix[0])
            return data.fit(dispersion, plain_scoring(matrix)).log_likelihood

        reduced = null(self.data, estimates.mean, estimates.dispersion)
        if outliers.new_data is not None:
            genes = outliers.refitted
            reduced[genes] = null(outliers.new_data, estimates.mean[genes], estimates.dispersion[genes])
        statistic = 2 * (estimates.glm.log_likelihood - reduced)
        return statistic, special.chdtrc(len(self.design.coefficients) - matrix.shape[1], np.maximum(statistic, 0))

    def _too_low(self, pvalue: Floats, method: str) -> Mask:
        if not self.options.independent_filter:
            return np.zeros(len(pvalue), dtype=bool)
        return self.mean < mean_cutoff(pvalue, self.mean, self.all_zero_genes, method, self.options.filter_alpha)
