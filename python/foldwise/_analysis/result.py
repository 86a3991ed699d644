"""The result of one test."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import pandas as pd

from foldwise._analysis.options import SetOptions
from foldwise._analysis.summary import Facts, calls_text, genes_text, printed, question_text
from foldwise._analysis.tables import normalized_table
from foldwise._base.keywords import spelled_out
from foldwise._design import Design, Hypothesis
from foldwise._io.writing import table_format, write_table
from foldwise._methods.base import Method, Model
from foldwise._study.checks import sample_warnings
from foldwise._study.hints import omitted_columns
from foldwise._study.libraries import Prepared
from foldwise._study.replicates import find_pseudoreplicates
from foldwise.errors import InputError, listing, require_rate

if TYPE_CHECKING:
    from foldwise._sets import SetResult
    from foldwise._study.hidden import HiddenFactors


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

    Examples
    --------
    >>> import foldwise as fw
    >>> result = fw.compare("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> list(result.table.columns[:7])
    ['mean', 'log2fc', 'log2fc_se', 'statistic', 'pvalue', 'padj', 'status']
    """

    table: pd.DataFrame
    method: Method[Any]
    reason: str | None
    test: str
    hypothesis: Hypothesis
    prepared: Prepared
    model: Model
    _: KW_ONLY
    hidden: "HiddenFactors | None" = None
    independent: bool = False
    """Whether the samples were declared, or already found, to be independent replicates."""
    record: tuple[str, ...] = ()
    adjustments: tuple[tuple[str, str], ...] = ()
    """What the test did to the data, as lines of the summary."""

    @property
    def design(self) -> Design:
        return self.prepared.study.design

    @cached_property
    def hints(self) -> list[str]:
        """What looks wrong with the samples, and the columns of the sheet that the design should perhaps have."""
        contrast, modelled = self.hypothesis.contrast, self.method.modelled_columns
        repeats = None if self.independent else find_pseudoreplicates(self.prepared.study, contrast, modelled)
        checks = [*sample_warnings(self.prepared, contrast), *omitted_columns(self.prepared, contrast, modelled)]
        return [repeats, *checks] if repeats else checks

    def significant(self, fdr: float = 0.05, *, min_log2fc: float = 0) -> pd.DataFrame:
        """The genes that are called, best first.

        Parameters
        ----------
        fdr
            A gene is called when its ``padj`` is below this.
        min_log2fc
            Also drop those with a smaller fold change either way. That is a filter and no test: to control the false
            discovery rate at a fold change, test with ``lfc_threshold=``.

        Returns
        -------
        pandas.DataFrame
            Those rows of `table`.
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
        """The tested genes from most up to most down, for GSEA.

        Parameters
        ----------
        by
            Name them by a column of the annotation, such as ``"gene_name"``. Of genes that share a name, the one with
            the smallest p-value stays.

        Returns
        -------
        pandas.Series
            ``-log10(pvalue)`` with the fold change's sign. NOISeq and SAM, whose p-values are missing or coarse, give
            their statistic.
        """
        question = self.hypothesis.question
        if len(self.hypothesis.constraints) > 1 or question.alternative != "two-sided":
            raise InputError("A ranked list needs a two-sided test of one fold change.")
        if by is not None and by not in self.table:
            raise InputError(f"The result has no column {by!r} to name genes by. It has {listing(self.table, 20)}.")
        by_statistic = bool(self.method.own_adjustment)
        table = self.table.dropna(subset=["padj" if by_statistic else "pvalue", "log2fc", *([by] if by else [])])
        strength = table["statistic"].abs()
        if not by_statistic:
            # P-values too small for a float are all zero, so their statistics order them.
            underflown = strength.where(table["pvalue"] == 0).rank(pct=True).fillna(0)
            strength = underflown - np.log10(table["pvalue"].clip(lower=np.finfo(float).smallest_subnormal))
        scores = (np.sign(table["log2fc"]) * strength + 0.0).set_axis(table[by] if by else table.index)
        scores = scores.iloc[np.argsort(-strength.to_numpy(), kind="stable")]
        return scores[~scores.index.duplicated()].sort_values(ascending=False, kind="stable").rename("score")

    @spelled_out
    def test_sets(self, sets: Any, **options: Unpack[SetOptions]) -> "SetResult":
        """Find the gene sets, such as pathways, that stand out in this comparison.

        Parameters
        ----------
        sets
            What `read_gene_sets` gives or takes.

        Returns
        -------
        SetResult
            A table with a row for each set. Print it for a summary.

        Examples
        --------
        >>> import foldwise as fw
        >>> result = fw.compare("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
        >>> list(result.test_sets("examples/sets.gmt").table.columns[:5])
        ['size', 'direction', 'statistic', 'pvalue', 'padj']
        """
        from foldwise._sets import test_sets

        return test_sets(self, sets, **options)

    def normalized(self) -> pd.DataFrame:
        """The counts of all genes as the method normalised them, genes x samples. Their row means are ``mean``."""
        return normalized_table(self.prepared)

    def write(self, path: str | PathLike[str]) -> None:
        """Write `table` as CSV, TSV, Parquet or xlsx, by the name's ending, or `ranked` as ``.rnk``."""
        write_table(self.ranked() if table_format(path) == ".rnk" else self.table, path)

    def write_ranked(self, path: str | PathLike[str], *, by: str | None = None) -> None:
        """Write `ranked`, as to a ``.rnk`` file."""
        write_table(self.ranked(by), path)

    def report(
        self, path: str | PathLike[str], *, fdr: float = 0.05, title: str | None = None, sets: Any = None
    ) -> None:
        """Write one HTML file to explore offline: the finding, the samples' quality, plots, the table and methods.

        Parameters
        ----------
        path
            The file.
        fdr
            Genes are called at this rate.
        title
            By default the contrast.
        sets
            Gene sets to test and show, or what `test_sets` gave.
        """
        from foldwise._report.comparison import write_report

        write_report({self.hypothesis.contrast.label: self}, path, fdr, title, sets)

    def summary(self, fdr: float = 0.05) -> str:
        """The method and what it adjusted, the samples, the genes up, down and untested, and what to check."""
        return printed(self.facts(fdr))

    def facts(self, fdr: float = 0.05) -> Facts:
        """The lines of `summary`, each as a title and a text."""
        require_rate("fdr", fdr, or_one=True)
        question, contrast = self.hypothesis.question, self.hypothesis.contrast
        why = f". Chosen because {self.reason}." if self.reason else ""
        return [
            ("Contrast", question_text(contrast.label, question)),
            *([("Sign", f"A positive log2 fold change means {contrast.meaning}.")] if contrast.meaning else []),
            ("Design", self.design.formula or f"a matrix of {len(self.design.coefficients)} columns"),
            *(self.hidden.facts if self.hidden else ()),
            ("Method", f"{self.method.name}, {self.test}{why}"),
            *self.adjustments,
            ("Samples", contrast.describe_samples(self.design)),
            ("Genes", genes_text(self.table)),
            ("Calls", calls_text(self.table, fdr, question.adjust, len(self.hypothesis.constraints) == 1)),
            *(("Check", hint) for hint in self.hints),
        ]

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from foldwise._report.notebook import display

        return display(self.facts(), self.significant(), "The calls, best first")
