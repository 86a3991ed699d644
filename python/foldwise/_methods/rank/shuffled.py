"""Rank tests of many shuffles. No rank depends on the labels, so the genes are ranked once."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._kernels import scores
from foldwise._methods.rank.plan import Kind, RankPlan
from foldwise._study.libraries import Libraries


def shuffled_tests(
    libraries: Libraries, plan: RankPlan, alternative: str
) -> Callable[[Positions], Iterable[Floats]] | None:
    """None unless the test's statistic is a sum of scores."""
    values, sizes = plan.chosen(libraries.values, libraries.sizes)
    if plan.covariates is not None:
        scored: Any = plan.covariates.residuals(values, sizes)
    elif plan.kind is Kind.SIGNED_RANK:
        scored = scores.pair_scores(values, sizes)
    elif plan.kind in (Kind.RANK_SUM, Kind.VAN_ELTEREN):
        scored = scores.group_scores(values, sizes, plan.groups.tolist(), plan.block_sizes)
    else:
        return None
    return partial(_pvalues, plan, scored, alternative)


def _pvalues(plan: RankPlan, scored: Any, alternative: str, orders: Positions) -> Iterable[Floats]:
    """For each shuffle, the p-values of the kept genes."""
    real = np.full(orders.shape[1], -1)
    real[plan.samples] = plan.groups
    labellings = real[orders[:, plan.samples]]
    if plan.covariates is not None:
        return (plan.covariates.test_residuals(scored, groups, alternative)[1] for groups in labellings)
    weights, sizes = (labellings == 0).astype(float), np.bincount(plan.groups).tolist()
    if plan.kind is Kind.SIGNED_RANK:
        weights, sizes = 2 * weights[:, : sizes[0]] - 1, sizes[:1]
    return scores.pvalues(scored, weights, [] if plan.kind is Kind.VAN_ELTEREN else sizes, alternative).T
