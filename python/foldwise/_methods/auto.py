"""The default: a rank test where it has the power, and elsewhere voom, or limma for values that are not counts."""

from typing import Any

import numpy as np

from foldwise._design import Hypothesis
from foldwise._methods.base import Method
from foldwise._methods.limma.limma import Limma
from foldwise._methods.limma.voom import Voom
from foldwise._methods.rank.plan import Kind, NoRankTestError, plan_rank_test
from foldwise._methods.rank.wilcoxon import Wilcoxon
from foldwise._study.libraries import Libraries

MIN_FOR_RANKS = 8
_FDR = 0.05


def choose(libraries: Libraries, hypothesis: Hypothesis | None) -> tuple[Method[Any], str]:
    """The method for this question, which can be fitted to these libraries, and the reason for it."""
    if np.isnan(libraries.study.totals).any():
        return Limma(trend=True), "no other method takes missing values"
    has_power, reason = _rank_test_has_power(libraries, hypothesis)
    if has_power:
        return Wilcoxon(), reason
    return Voom() if libraries.study.scale == "counts" else Limma(trend=True), reason


def _rank_test_has_power(libraries: Libraries, hypothesis: Hypothesis | None) -> tuple[bool, str]:
    if hypothesis is None:
        return False, "the design names no groups for a rank test to compare"
    try:
        plan = plan_rank_test(libraries.study.design, hypothesis)
    except NoRankTestError as error:
        return False, error.reason
    smallest, genes = int(np.bincount(plan.groups).min()), int(libraries.kept.sum())
    samples = (
        f"{smallest} pairs"
        if plan.kind is Kind.SIGNED_RANK
        else f"{smallest} sample{'s' * (smallest > 1)} in the smallest group"
    )
    if smallest < MIN_FOR_RANKS:
        return False, f"with {samples}, a rank test has too little power"
    if plan.best_pvalue(hypothesis.question.alternative) * genes >= _FDR:
        return False, f"with {samples}, a rank test would miss even a knocked-out gene among {genes:,}"
    return True, f"with {samples}, a rank test has the power it needs, and withstands outliers"
