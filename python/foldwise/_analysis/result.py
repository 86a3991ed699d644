"""The result of one test."""

import textwrap
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from foldwise._analysis.tables import normalized_table
from foldwise._design import Design, Hypothesis
from foldwise._design.hints import omitted_columns
from foldwise._io.writing import write_table
from foldwise._methods.base import Method, Model
from foldwise._methods.noiseq import NOISeq
from foldwise._methods.sam import SAM
from foldwise._study.libraries import Prepared
from foldwise.errors import InputError, listing, require_rate


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A table with a row for each input gene, and how it came about. Print it for a summary.

    Attributes
    ----------
    table
        ``mean`` (normalised count), ``log2fc``, ``log2fc_se``, ``statistic``, ``pvalue``, ``padj`` and ``status``,
        which is ``"ok"`` or says why a value is missing; then the method's own columns and the genes' annotation.
    method
        The method object that ran.
    reason
        Why ``method="auto"`` chose it; None if the user did.
    test
        The name of the test.
    """

    table: pd.DataFrame
    method: Method[Any]
    reason: str | None
    test: str
    hypothesis: Hypothesis
    prepared: Prepared
    model: Model

    @property
    def design(self) -> Design:
        return self.prepared.study.design

    @cached_property
    def hints(self) -> list[str]:
        """Advice on columns of the sample sheet that the design leaves out."""
        return omitted_columns(self.design, self.hypothesis.contrast, self.method.modelled_columns)

    def significant(self, fdr: float = 0.05, *, min_log2fc: float = 0) -> pd.DataFrame:
        """The genes with ``padj`` below `fdr`, best first.

        `min_log2fc` also drops those with a smaller fold change either way. That is a filter and no test: to control
        the false discovery rate at a fold change, test with ``lfc_threshold=``.
        """
        require_rate("fdr", fdr, or_one=True)
        called = self.table["padj"] < fdr
        if min_log2fc:
            if len(self.hypothesis.contrast.weights) > 1:
                raise InputError(
                    f"min_log2fc needs one fold change, but {self.hypothesis.contrast.label!r} tests several."
                )
            called &= self.table["log2fc"].abs() >= min_log2fc
        return self.table[called].sort_values(["padj", "pvalue"], kind="stable")

    def ranked(self, by: str | None = None) -> pd.Series:
        """The tested genes from most up to most down, for GSEA: ``-log10(pvalue)`` with the test's sign.

        NOISeq and SAM, whose p-values are missing or coarse, give their statistic.

        `by` names them by a column of the annotation, such as ``"gene_name"``; of genes that share a name, the one with
        the smallest p-value stays. `write_table` writes the list to a ``.rnk`` file.
        """
        question = self.hypothesis.question
        if len(self.hypothesis.constraints) > 1 or question.alternative != "two-sided":
            raise InputError("A ranked list needs a two-sided test of one fold change.")
        if by is not None and by not in self.table:
            raise InputError(f"The result has no column {by!r} to name genes by. It has {listing(self.table, 20)}.")
        by_statistic = isinstance(self.method, NOISeq | SAM)
        table = self.table.dropna(subset=["padj" if by_statistic else "pvalue", "log2fc", *([by] if by else [])])
        strength = table["statistic"].abs()
        if not by_statistic:
            # P-values too small for a float are all zero, so their statistics order them.
            underflown = strength.where(table["pvalue"] == 0).rank(pct=True).fillna(0)
            strength = underflown - np.log10(table["pvalue"].clip(lower=np.finfo(float).smallest_subnormal))
        scores = (directions(table) * strength + 0.0).set_axis(table[by] if by else table.index)
        scores = scores.iloc[np.argsort(-strength.to_numpy(), kind="stable")]
        return scores[~scores.index.duplicated()].sort_values(ascending=False, kind="stable").rename("score")

    def normalized(self) -> pd.DataFrame:
        """The counts of all genes as the method normalised them, genes x samples. Their row means are ``mean``."""
        return normalized_table(self.prepared)

    def write(self, path: str | PathLike[str]) -> None:
        """Write `table` as CSV, TSV, Parquet or xlsx, by the name's ending; see `write_table`."""
        write_table(self.table, path)

    def report(self, path: str | PathLike[str], *, fdr: float = 0.05) -> None:
        """Write one HTML file that works offline: the finding, the samples' quality, plots, the table and methods."""
        from foldwise._report.comparison import comparison_page

        comparison_page(self, fdr).write(path)

    def summary(self, fdr: float = 0.05) -> str:
        """The method and why, the samples, the genes up, down and untested, and advice on the design."""
        return "\n".join(f"{title:9}{text}" for title, text in self.facts(fdr))

    def facts(self, fdr: float = 0.05) -> list[tuple[str, str]]:
        """The lines of `summary`, each as a title and a text."""
        question = self.hypothesis.question
        options = [
            f"{name}={value!r}"
            for name in ("lfc_threshold", "alternative", "shrink", "adjust")
            if (value := getattr(question, name)) != getattr(type(question), name)
        ]
        if question.reduced is not None and question.contrast is not None:
            options.append(f"testing the design against {question.reduced_name}")
        why = f". Chosen because {self.reason}." if self.reason else ""
        return [
            ("Contrast", ", ".join([self.hypothesis.contrast.label, *options])),
            ("Design", self.design.formula or f"a matrix of {len(self.design.coefficients)} columns"),
            ("Method", f"{type(self.method).__name__}, {self.test}{why}"),
            ("Samples", self._samples()),
            ("Genes", self._genes()),
            ("Calls", self._calls(fdr)),
            *(("Check", hint) for hint in self.hints),
        ]

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from foldwise._report.notebook import display

        return display(self.facts(), self.significant(), "The calls, best first")

    def _samples(self) -> str:
        contrast, total = self.hypothesis.contrast, len(self.design.matrix)
        if len(contrast.columns) != 1 or contrast.columns[0] not in self.design.factors:
            return str(total)
        factor = self.design.factors[contrast.columns[0]]
        sizes, codes = np.bincount(factor.codes), contrast.levels or range(len(factor.levels))
        others = total - sizes[list(codes)].sum()
        groups = [f"{sizes[code]} {factor.levels[code]}" for code in codes]
        groups += [f"{others} in other groups"] if others else []
        return f"{total}: {textwrap.shorten(', '.join(groups), 200)}"

    def _genes(self) -> str:
        untested = self.table["status"][self.table["padj"].isna()].value_counts()
        reasons = ", ".join(f"{count:,} {status}" for status, count in untested.items())
        tested = f"{len(self.table) - untested.sum():,} of {len(self.table):,} tested"
        return f"{tested}; untested: {reasons}" if reasons else tested

    def _calls(self, fdr: float) -> str:
        calls = self.significant(fdr)
        rate = "family-wise error" if self.hypothesis.question.adjust in ("holm", "bonferroni") else "FDR"
        text, signs = f"{len(calls):,} at {rate} {100 * fdr:g}%", directions(calls)
        if len(self.hypothesis.constraints) > 1:
            return text
        text += f": {(signs > 0).sum():,} up, {(signs < 0).sum():,} down"
        if against := (signs * calls["log2fc"] < 0).sum():
            text += f". In {against:,}, an outlier or a block turns log2fc the other way: go by the column 'direction'."
        return text


def directions(table: pd.DataFrame) -> pd.Series:
    """1 where the test finds a gene higher, and -1 where lower. A rank test's sign need not be the fold change's."""
    return table["direction"] if "direction" in table else np.sign(table["log2fc"])
