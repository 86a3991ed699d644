"""From a method's arrays, which cover the kept genes, to tables with a row for every gene."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Mask
from foldwise._methods.base import GeneStatistics
from foldwise._study.libraries import Prepared


def normalized_table(prepared: Prepared) -> pd.DataFrame:
    prepared.study.require_unchanged()
    return pd.DataFrame(prepared.normalized(), prepared.study.genes, prepared.study.samples, copy=False)


def gene_table(prepared: Prepared, columns: dict[str, Any]) -> dict[str, Any]:
    """Spread columns of the kept genes over all genes, after the mean. None stands for a column of NaN."""
    table, kept = {"mean": prepared.mean.copy()}, np.flatnonzero(prepared.kept)
    for name, values in columns.items():
        if name not in table:
            table[name] = np.full(len(prepared.kept), False if values is not None and values.dtype == bool else np.nan)
        if values is not None:
            table[name][kept] = values
    return table


def result_table(prepared: Prepared, outcome: GeneStatistics, adjust: str) -> pd.DataFrame:
    padj = outcome.adjusted(adjust)
    usual = {name: getattr(outcome, name) for name in ("log2fc", "log2fc_se", "statistic", "pvalue")} | {"padj": padj}
    columns = gene_table(prepared, usual)
    columns["status"] = _status(prepared, {"no convergence": np.isnan(padj)} | outcome.status)
    columns |= gene_table(prepared, outcome.extra | ({} if outcome.mean is None else {"mean": outcome.mean}))
    if (annotation := prepared.study.annotation) is not None:
        columns |= {name: column.array for name, column in annotation.items() if name not in columns}
    return pd.DataFrame(columns, index=prepared.study.genes, copy=False)


def _status(prepared: Prepared, reasons: dict[str, Mask]) -> Any:
    names = ["ok", "filtered", "all zeros", *reasons]
    left_out, unread = ~prepared.kept, (prepared.mean == 0) & (prepared.study.scale != "log2")
    codes = left_out.astype(np.intp) + (left_out & unread)
    kept = np.flatnonzero(prepared.kept)
    for code, affected in enumerate(reasons.values(), start=3):
        codes[kept[affected]] = code
    return pd.Index(names).values.take(codes)
