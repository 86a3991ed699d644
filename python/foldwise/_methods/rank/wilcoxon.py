"""Rank tests of counts per million."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._design import Design, Hypothesis
from foldwise._kernels.linear import Observations
from foldwise._kernels.sums import Log2, log_cpm, weighted_sums
from foldwise._methods.base import GeneStatistics, Method, Model
from foldwise._methods.rank.plan import Kind, RankPlan, plan_rank_test
from foldwise._study.libraries import Libraries, prepare_libraries
from foldwise._study.study import Study


@dataclass(frozen=True)
class Wilcoxon(Method[Libraries]):
    """Rank tests of TMM-normalised counts per million, as in Li et al. (2022).

    The design picks the test: rank-sum for two groups (R's ``wilcox.test``), signed-rank for pairs, van Elteren for
    blocks, and Kruskal-Wallis for all the levels of a column. With numeric covariates, or factors that cut the
    samples into blocks too small to use, it is the score test of the proportional-odds model.

    The fold change is the log2 ratio of the groups' mean counts per million. If one group is all zeros, half a read
    among its samples is added to both means, so that the ratio is finite and keeps its sign. With covariates
    it is the adjusted difference in log2 counts per million, from least squares.

    An outlier or an unbalanced block can turn a ratio of means against the ranks, so the column ``direction`` holds the
    test's own sign, and with blocks ``adjusted_log2fc`` holds the difference within them.
    """

    def prepare(self, study: Study) -> Libraries:
        study.require_complete("Wilcoxon")
        return prepare_libraries(study)

    def fit(self, prepared: Libraries, design: Design) -> "RankModel":
        design.require_replicates()
        return RankModel(prepared, design)


@dataclass(frozen=True, eq=False)
class RankModel(Model):
    libraries: Libraries
    design: Design

    def test(self, hypothesis: Hypothesis) -> GeneStatistics:
        plan = plan_rank_test(self.design, hypothesis)
        values, sizes = self.libraries.values, self.libraries.sizes
        statistic, pvalue, towards = plan.run(values, sizes, hypothesis.question.alternative)
        if plan.groups.max() > 1:
            return GeneStatistics(plan.kind.value, statistic, pvalue)
        log2fc = self._log2fc(plan) if plan.covariates is None else self._adjusted_log2fc(hypothesis)
        if plan.kind in (Kind.KRUSKAL, Kind.BLOCKED_KRUSKAL):
            # Chi-squared has no sign, so the test of the same two groups gives it.
            signed = replace(plan, kind=Kind.VAN_ELTEREN)
            towards = signed.run(values, sizes, "two-sided")[2]
        # Where ranks balance exactly, rounding must not give a direction.
        extra = {"direction": np.sign(towards.round(9)) + 0.0}
        if plan.kind in (Kind.VAN_ELTEREN, Kind.BLOCKED_KRUSKAL):
            extra["adjusted_log2fc"] = self._adjusted_log2fc(hypothesis)
        return GeneStatistics(plan.kind.value, statistic, pvalue, log2fc, extra=extra)

    def _adjusted_log2fc(self, hypothesis: Hypothesis) -> Floats:
        """A ratio of plain means would hold the covariates' effects, and could point against the test."""
        values, sizes = self.libraries.values, self.libraries.sizes
        transform = None if sizes is None else log_cpm(sizes)
        if self.libraries.study.scale == "linear":
            dense = values.dense()
            transform = Log2(np.full(values.shape[1], 0.5 * dense[dense > 0].min()), np.zeros(values.shape[1]))
        fit = Observations(values, transform, self.design.matrix).fit()
        return fit.contrasts(hypothesis.contrast.weights)[0][:, 0]

    def _log2fc(self, plan: RankPlan) -> Floats:
        values, sizes = self.libraries.values, self.libraries.sizes
        members = np.zeros((2, values.shape[1]))
        members[plan.groups, plan.samples] = 1
        weights = members / members.sum(axis=1, keepdims=True)
        above, below = weighted_sums(values, weights if sizes is None else weights / sizes).T
        if self.libraries.study.scale == "log2":
            return above - below
        if sizes is None:
            # Normalised values have no unit of one read, so the smallest mean of any gene stands in for it.
            means = np.concatenate([above, below])
            half_read = np.full(2, 0.5 * means.min(where=means > 0, initial=1))
        else:
            half_read = 0.5 / (members * sizes).sum(axis=1)
        added = np.where(above == 0, half_read[0], np.where(below == 0, half_read[1], 0))
        return np.log2((above + added) / (below + added))
