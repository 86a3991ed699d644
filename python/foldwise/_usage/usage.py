"""Differential usage: the exons or transcripts that change otherwise than their gene."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from foldwise._analysis.feature_result import FeatureResult
from foldwise._analysis.tables import result_table
from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._design import Hypothesis
from foldwise._io.reading.grouping import Grouping
from foldwise._kernels.adjustment import adjust
from foldwise._methods.base import GeneStatistics, Method, Model
from foldwise._study.libraries import Prepared
from foldwise._usage.statistics import usage_tests
from foldwise.errors import InputError, require_choice, require_rate


@dataclass(frozen=True, eq=False, repr=False)
class Usage(FeatureResult):
    """The result of `Fit.test_usage`. Print it for a summary.

    Attributes
    ----------
    table
        A row for each feature, with the usual columns and its gene as ``parent``. ``log2fc`` is the feature's change
        relative to its gene's.
    gene_table
        A row for each gene: ``statistic``, ``pvalue`` and ``padj`` of the joint test of its features; ``simes_pvalue``
        and ``simes_padj``; the number of ``features`` that took part; and ``overall_log2fc``, the change that they
        are measured against.

    Examples
    --------
    >>> import foldwise as fw
    >>> fit = fw.fit("examples/exons.csv", "examples/samples.csv", "~ batch + group", method="voom")
    >>> fit.test_usage(("group", "treated", "control")).test
    'moderated t test of usage'
    """

    gene_table: pd.DataFrame

    def significant_genes(self, fdr: float = 0.05, *, test: str = "simes") -> pd.DataFrame:
        """The genes called at `fdr`, best first: by ``"simes"``, best for one odd feature, or ``"f"``, for many.

        Parameters
        ----------
        fdr
            The bound on the adjusted p-value.
        test
            ``"simes"`` or ``"f"``.

        Returns
        -------
        DataFrame
            Those rows of `gene_table`.

        Examples
        --------
        >>> import foldwise as fw
        >>> fit = fw.fit("examples/exons.csv", "examples/samples.csv", "~ batch + group", method="voom")
        >>> len(fit.test_usage(("group", "treated", "control")).significant_genes(test="f")) > 10
        True
        """
        require_choice("test", test, ["simes", "f"])
        require_rate("fdr", fdr, or_one=True)
        padj, pvalue = ("simes_padj", "simes_pvalue") if test == "simes" else ("padj", "pvalue")
        return self.gene_table[self.gene_table[padj] < fdr].sort_values([padj, pvalue], kind="stable")

    def facts(self, fdr: float = 0.05) -> list[tuple[str, str]]:
        facts, table = super().facts(fdr), self.gene_table
        simes, joint = ((table[column] < fdr).sum() for column in ("simes_padj", "padj"))
        text = (
            f"{table['padj'].count():,} of {len(table):,} tested; called: {simes:,} by Simes' rule, {joint:,} jointly"
        )
        facts.insert(len(facts) - len(self.hints), ("Genes", text))
        return facts


def usage_of(
    prepared: Prepared, method: Method[Any], model: Model, hypothesis: Hypothesis, parents: Grouping, reason: str | None
) -> Usage:
    """Test the features that the fit kept."""
    if len(hypothesis.constraints) > 1:
        raise InputError(
            f"Usage needs one fold change, but {hypothesis.contrast.label!r} tests several coefficients. Name two "
            "groups, as in ('group', 'treated', 'control')."
        )
    if (features := model.features(hypothesis.contrast.weights[0])) is None:
        raise InputError(
            "Usage needs a fit by method='voom', 'limma' or 'edger' (with any test but the exact one), not "
            f"{method.name}."
        )
    codes, count = parents.codes[prepared.kept], len(parents.genes)
    orphans, usable = codes == count, features.usable
    # A feature with no gene is a family of one.
    codes = np.where(orphans, count + np.cumsum(orphans) - 1, codes)
    sizes = np.bincount(codes[usable], minlength=count + orphans.sum())
    rows, tested = usable & (sizes[codes] > 1), sizes[:count] > 1
    if not rows.any():
        raise InputError(
            f"No gene has two features among the {len(codes):,} that passed the filter, so there is no usage to test. "
            "parents= must give the same gene for the exons or transcripts of that gene."
        )
    own, joint, simes = usage_tests(features, codes, rows)
    correction = hypothesis.question.adjust
    status = {"only feature": ~rows, "no parent": orphans, "too many missing values": ~usable}
    values = (_spread(column, rows) for column in (own.statistic, own.pvalue, own.log2fc, own.log2fc_se))
    statistic, pvalue, log2fc, error = values
    table = result_table(
        prepared, GeneStatistics(own.test, statistic, pvalue, log2fc, error, status=status), correction
    )
    table["parent"] = (parents.genes.insert(count, np.nan) if count in parents.codes else parents.genes)[parents.codes]
    genes = _gene_table(prepared, parents, sizes[:count], joint, _spread(simes, tested), correction)
    return Usage(table, method, reason, own.test, hypothesis, prepared, model, "feature", genes)


def _spread(values: Floats | None, chosen: Mask) -> Floats:
    spread = np.full(len(chosen), np.nan)
    if values is not None:
        spread[chosen] = values
    return spread


def _gene_table(
    prepared: Prepared, parents: Grouping, sizes: Positions, joint: GeneStatistics, simes: Floats, correction: str
) -> pd.DataFrame:
    tested = sizes > 1
    pvalue = _spread(joint.pvalue, tested)
    statuses = pd.Index(["filtered", "only feature", "ok", "no convergence"])
    columns = {
        "mean": parents.sum(prepared.mean[:, None])[:, 0],
        "statistic": _spread(joint.statistic, tested),
        "pvalue": pvalue,
        "padj": adjust(pvalue, correction),
        "simes_pvalue": simes,
        "simes_padj": adjust(simes, correction),
        "status": statuses.values.take(np.minimum(sizes, 2) + (tested & np.isnan(pvalue))),
        "features": sizes,
        "overall_log2fc": _spread(joint.log2fc, tested),
    }
    if parents.annotation is not None:
        columns |= {name: column.array for name, column in parents.annotation.items()}
    return pd.DataFrame(columns, index=parents.genes.rename("gene"), copy=False)
