"""A model's test, with what every method shares after it: adaptive shrinkage, and the choice of genes to show."""

from dataclasses import replace
from typing import Any

import numpy as np

from foldwise._base import special
from foldwise._base.arrays import Floats, Mask
from foldwise._design import Hypothesis, Question
from foldwise._methods.base import GeneStatistics, Method, Model
from foldwise._study.libraries import Prepared
from foldwise.errors import InputError


def run_test(method: Method[Any], prepared: Prepared, model: Model, hypothesis: Hypothesis) -> GeneStatistics:
    shrunk = hypothesis.question.shrink == "ash"
    statistics = _shrunken(method, model, hypothesis) if shrunk else model.test(hypothesis)
    chosen = prepared.study.of_interest
    return statistics if chosen is None else _only(chosen[prepared.kept], statistics, method)


def shown_genes(prepared: Prepared) -> Mask:
    """The genes that a result has values for."""
    return prepared.kept if prepared.study.of_interest is None else prepared.kept & prepared.study.of_interest


def _shrunken(method: Method[Any], model: Model, hypothesis: Hypothesis) -> GeneStatistics:
    from foldwise._kernels.ash import ASH_SENTENCE, adaptive_shrinkage

    contrast = hypothesis.contrast
    if len(contrast.weights) > 1:
        raise InputError(f"shrink='ash' needs one fold change, but {contrast.label!r} tests several.")
    if method.own_adjustment:
        raise InputError(f"shrink='ash' needs standard errors or p-values, and {method.name} gives neither.")
    question = replace(hypothesis.question, shrink=None)
    tested = model.test(replace(hypothesis, question=question))
    assert tested.log2fc is not None
    errors, df = tested.log2fc_se, np.inf if tested.df is None else tested.df
    if errors is None:
        plain = model.test(
            Hypothesis(Question(question.contrast, question.at, question.reduced), contrast, contrast.weights)
        )
        errors, df = _implied_errors(tested.log2fc, plain.pvalue), np.inf
    posterior = adaptive_shrinkage(tested.log2fc, errors, df)
    extra = tested.extra | {"unshrunk_log2fc": tested.log2fc, "lfsr": posterior.lfsr, "svalue": posterior.svalue}
    record = (*tested.record, ASH_SENTENCE)
    return replace(tested, log2fc=posterior.mean, log2fc_se=posterior.sd, extra=extra, record=record)


def _implied_errors(log2fc: Floats, pvalue: Floats) -> Floats:
    """The standard errors with which a z test would give these p-values. Where either is null, the typical one."""
    z = -special.ndtri(np.maximum(pvalue, np.finfo(float).tiny) / 2)
    defined = (z > 0) & (log2fc != 0)
    errors = np.abs(log2fc) / np.where(defined, z, np.nan)
    typical = np.nanmedian(errors) if np.isfinite(errors).any() else np.nan
    return np.where(defined | np.isnan(pvalue), errors, np.maximum(typical, np.abs(log2fc)))


def _only(shown: Mask, statistics: GeneStatistics, method: Method[Any]) -> GeneStatistics:
    """The other genes helped to estimate these, and are neither shown nor counted in the adjustment."""

    def blanked(values: Floats | None) -> Any:
        return None if values is None else np.where(shown, values, False if values.dtype == bool else np.nan)

    columns = {name: blanked(getattr(statistics, name)) for name in ("statistic", "pvalue", "log2fc", "log2fc_se")}
    # A filter that a method applies for the sake of the adjustment does not hold for genes that were asked for.
    status = statistics.status | {"filtered": ~shown}
    return replace(
        statistics,
        **columns,
        padj=blanked(statistics.padj) if method.own_adjustment else None,
        status=status,
        extra={name: blanked(values) for name, values in statistics.extra.items()},
        record=(*statistics.record, f"Only {shown.sum():,} genes of interest, chosen beforehand, were then tested."),
    )
