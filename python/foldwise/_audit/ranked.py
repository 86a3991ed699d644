"""Rank tests of many shuffles. No rank depends on the labels, so the genes are ranked once."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from foldwise._analysis.result import Result
from foldwise._base.arrays import Floats, Positions
from foldwise._kernels import scores as core
from foldwise._methods.rank.plan import Kind, RankPlan, plan_rank_test
from foldwise._methods.rank.wilcoxon import Wilcoxon
from foldwise._study.libraries import Libraries


@dataclass(frozen=True, eq=False)
class Ranked:
    plan: RankPlan
    scores: Any
    groups: Positions
    """The real group of every sample of the study, or -1 if it is not compared."""
    alternative: str

    @classmethod
    def of(cls, result: Result) -> Self | None:
        """None unless the result is of a rank test whose statistic is a sum of scores."""
        libraries = result.prepared
        if type(result.method) is not Wilcoxon or not isinstance(libraries, Libraries):
            return None
        plan = plan_rank_test(result.design, result.hypothesis)
        values, sizes = plan.chosen(libraries.values, libraries.sizes)
        if plan.covariates is not None:
            scores: Any = plan.covariates.residuals(values, sizes)
        elif plan.kind is Kind.SIGNED_RANK:
            scores = core.pair_scores(values, sizes)
        elif plan.kind in (Kind.RANK_SUM, Kind.VAN_ELTEREN):
            scores = core.group_scores(values, sizes, plan.groups.tolist(), plan.block_sizes)
        else:
            return None
        groups = np.full(len(result.design.matrix), -1)
        groups[plan.samples] = plan.groups
        return cls(plan, scores, groups, result.hypothesis.question.alternative)

    def pvalues(self, orders: Positions) -> Iterable[Floats]:
        """For each shuffle, the p-values of the kept genes."""
        plan, labellings = self.plan, self.groups[orders[:, self.plan.samples]]
        if plan.covariates is not None:
            return (plan.covariates.test_residuals(self.scores, groups, self.alternative)[1] for groups in labellings)
        weights, sizes = (labellings == 0).astype(float), np.bincount(plan.groups).tolist()
        if plan.kind is Kind.SIGNED_RANK:
            weights, sizes = 2 * weights[:, : sizes[0]] - 1, sizes[:1]
        return core.pvalues(self.scores, weights, [] if plan.kind is Kind.VAN_ELTEREN else sizes, self.alternative).T
