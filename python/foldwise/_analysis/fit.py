"""Fit once, test many times."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

import pandas as pd

from foldwise._analysis.comparisons import Comparisons
from foldwise._analysis.options import QuestionOptions
from foldwise._analysis.plans import read_plans
from foldwise._analysis.result import Result
from foldwise._analysis.tables import gene_table, normalized_table, result_table
from foldwise._analysis.testing import run_test
from foldwise._base import limits, progress_bar, thread_pool
from foldwise._base.keywords import spelled_out
from foldwise._design import ContrastLike, Design, Question
from foldwise._io.columns import find_column
from foldwise._io.experiment import Experiment
from foldwise._methods import MethodLike, as_method, auto
from foldwise._methods.base import Model
from foldwise._study.libraries import Prepared
from foldwise._study.replicates import find_pseudoreplicates
from foldwise._study.study import Study
from foldwise.errors import InputError, listing, require_choice

if TYPE_CHECKING:
    from foldwise._study.hidden import Hidden, HiddenFactors
    from foldwise._usage.usage import Usage


class Fit:
    """A method fitted to a study, ready for any number of tests. Made by `fit` and `load_fit`.

    Attributes
    ----------
    method
        The method object.
    reason
        Why ``method="auto"`` chose it; None if the user did.

    Examples
    --------
    >>> import foldwise as fw
    >>> fitted = fw.fit("examples/counts.csv", "examples/samples.csv", "~ batch + group")
    >>> fitted.method.name, fitted.genes.shape[0], fitted.samples.shape[0]
    ('Steady', 2000, 12)
    """

    def __init__(
        self,
        study: Study,
        method: MethodLike = "auto",
        *,
        hidden: int | Literal["auto"] | None = None,
        hidden_method: Literal["sva", "ruv"] = "sva",
        independent: bool = False,
        threads: int | None = None,
        progress: bool | None = None,
    ) -> None:
        require_choice("independent", independent, [False, True])
        named = as_method(method)
        self.reason: str | None
        self.method, self.reason = auto.choose(study) if named is None else (named, None)
        self.method.require_takes(study)
        self.study, self.independent, self.threads, self.progress = study, independent, threads, progress
        self.search: Hidden | None = None
        if hidden:
            from foldwise._study import hidden as factors

            self.search = factors.Hidden(hidden_method, hidden)

    def run(self) -> Self:
        """Do the fitting now, which the first test would do otherwise."""
        _ = self.model
        return self

    @cached_property
    def hidden(self) -> "HiddenFactors | None":
        """What ``hidden=`` found. Its ``table`` is samples x factors."""
        with self._working("Finding hidden factors"):
            return self.search.estimate(self.study) if self.search else None

    @cached_property
    def design(self) -> Design:
        """The design that was fitted: the study's, with any hidden factors."""
        return self.study.design if self.hidden is None else self.hidden.added_to(self.study.design)

    @cached_property
    def prepared(self) -> Prepared:
        study = replace(self.study, design=self.design)
        with self._working("Normalising"):
            return self.method.prepare(study)

    @cached_property
    def model(self) -> Model:
        prepared = self.prepared
        with self._working("Fitting"):
            return self.method.fit(prepared, self.design)

    @property
    def coefficients(self) -> list[str]:
        """The names of the design's coefficients, on which a contrast can put weights."""
        return list(self.design.coefficients)

    @cached_property
    def genes(self) -> pd.DataFrame:
        """What was estimated for each gene; NaN for those left out."""
        return pd.DataFrame(gene_table(self.prepared, self.model.genes), index=self.study.genes, copy=False)

    @cached_property
    def samples(self) -> pd.DataFrame:
        """What was estimated for each sample, hidden factors included."""
        table = pd.DataFrame(self.prepared.samples | self.model.samples, index=self.study.samples)
        return table if self.hidden is None else table.join(self.hidden.table)

    @property
    def experiment(self) -> Experiment:
        """The counts, lengths, annotation and sample sheet that were fitted, as `fit` takes them."""
        study = self.study
        counts, lengths = (
            None if values is None else pd.DataFrame(values, study.genes, study.samples, copy=True)
            for values in (study.values.dense(), study.lengths)
        )
        return Experiment(counts, lengths, study.annotation, study.design.sheet.copy())

    @spelled_out
    def test(self, contrast: ContrastLike | None = None, **options: Unpack[QuestionOptions]) -> Result:
        """Test one contrast in every gene, as R's ``results``, ``glmQLFTest`` or ``topTable``.

        Parameters
        ----------
        contrast
            ``(column, numerator, denominator)``, where a list stands for the mean of its groups; arithmetic on levels,
            cells or coefficients, as in ``makeContrasts``; a term's name, for all its levels, an interaction or a
            slope; a mapping from `coefficients` to weights; or a list of contrasts, to test them together.

        Returns
        -------
        Result
            A table with a row for each gene. Print it for a summary.

        Examples
        --------
        >>> import foldwise as fw
        >>> fitted = fw.fit("examples/counts.csv", "examples/samples.csv", "~ batch + group")
        >>> fitted.test("treated - control").table.shape[0]
        2000
        """
        self._require_unchanged()
        return self.answer(Question(contrast, **options))

    def answer(self, question: Question) -> Result:
        """As `test`, for callers that have just made the fit: it does not look whether the counts have changed."""
        hypothesis = question.on(self.study.design)
        if self.reason and not self.independent:
            with thread_pool.using(self.threads):
                if finding := find_pseudoreplicates(self.study, hypothesis.contrast):
                    raise InputError(finding)
        if self.hidden is not None:
            hypothesis = self.hidden.extend(question).on(self.design)
        model = self.model
        with self._working("Testing"):
            statistics = run_test(self.method, self.prepared, model, hypothesis)
        table = result_table(self.prepared, statistics, question.adjust)
        return Result(
            table,
            self.method,
            self.reason,
            statistics.test,
            hypothesis,
            self.prepared,
            model,
            hidden=self.hidden,
            independent=self.independent or bool(self.reason),
            record=statistics.record,
            adjustments=statistics.facts,
        )

    @spelled_out
    def test_many(
        self, contrasts: Any, *, adjust_across: bool = False, **options: Unpack[QuestionOptions]
    ) -> Comparisons:
        """Test several contrasts, each by itself.

        Parameters
        ----------
        contrasts, adjust_across
            As for `compare_many`.

        Returns
        -------
        Comparisons
            A result for each name.

        Examples
        --------
        >>> import foldwise as fw
        >>> fitted = fw.fit("examples/counts.csv", "examples/samples.csv", "~ batch + group")
        >>> list(fitted.test_many({"treatment": "treated - control", "batch": "b - a"}))
        ['treatment', 'batch']
        """
        self._require_unchanged()
        plans, design = read_plans(contrasts), self.study.design

        def pose(name: str) -> tuple[Fit, Question]:
            plan = plans[name]
            if plan.exclude_column or plan.design(design.sheet, design.formula) != design.formula:
                raise InputError("It asks for another design or other samples than the fit has. Use compare_many.")
            return self, Question(plan.contrast, **options)

        return Comparisons.of(("contrast",), plans, pose, adjust_across, skip=False)

    @spelled_out
    def test_pairs(
        self, column: str, *, adjust_across: bool = False, **options: Unpack[QuestionOptions]
    ) -> Comparisons:
        """Test every pair of a column's groups.

        Parameters
        ----------
        column
            The column of the sample sheet.
        adjust_across
            Adjust the p-values of all the pairs together.

        Returns
        -------
        Comparisons
            By ``(numerator, denominator)``; see `compare_pairs`.

        Examples
        --------
        >>> import foldwise as fw
        >>> list(fw.fit("examples/counts.csv", "examples/samples.csv", "~ group").test_pairs("group"))
        [('treated', 'control')]
        """
        self._require_unchanged()
        return self.answer_pairs(Question(column, **options), adjust_across)

    def answer_pairs(self, question: Question, adjust_across: bool = False) -> Comparisons:
        """As `test_pairs`, for a question whose contrast is the column."""
        design = self.study.design
        column = find_column(design.sheet, str(question.contrast))
        if column not in design.factors:
            raise InputError(f"Pairs need a column of groups in the design, which has {listing(design.factors)}.")
        levels = design.factors[column].levels
        limits.require_within(len(levels), limits.MAX_PAIRED_GROUPS, "groups for all pairs", f"Column {column!r}")
        self.run()
        return Comparisons.of(
            ("numerator", "denominator"),
            [(above, below) for below, above in combinations(levels, 2)],
            lambda pair: (self, replace(question, contrast=(column, *pair))),
            adjust_across,
        )

    def test_usage(
        self, contrast: ContrastLike, parents: Any = None, *, at: Mapping[str, Any] | None = None, adjust: str = "bh"
    ) -> "Usage":
        """Find the exons or transcripts that change otherwise than their gene, as ``diffSplice`` and ``diffSpliceDGE``.

        The fit's rows must be those features, and its method edgeR, voom or limma; ``"auto"`` takes voom.

        Parameters
        ----------
        contrast, at, adjust
            As in `test`. The contrast must be one fold change.
        parents
            Each row's gene: a mapping or Series by row id, a list in the rows' order, a column of the annotation, or
            whatever ``tx2gene=`` takes. By default, what comes before the last colon of ids such as ``gene:001``.

        Returns
        -------
        Usage
            A table of the features, and one of their genes.

        Examples
        --------
        >>> import foldwise as fw
        >>> fitted = fw.fit("examples/exons.csv", "examples/samples.csv", "~ group", method="voom")
        >>> fitted.test_usage(("group", "treated", "control")).table.shape[0]
        690
        """
        from foldwise._usage.parents import find_parents
        from foldwise._usage.usage import usage_of

        self._require_unchanged()
        question = Question(contrast, at, adjust=adjust)
        hypothesis = (question if self.hidden is None else self.hidden.extend(question)).on(self.design)
        grouping = find_parents(parents, self.study)
        fit = self._refitted("voom" if self.study.scale == "counts" else "limma") if self.reason else self
        reason = self.reason and "usage needs a linear model with one variance for each feature"
        with thread_pool.using(self.threads):
            return usage_of(fit.prepared, fit.method, fit.model, hypothesis, grouping, reason)

    def variance_shares(self) -> pd.DataFrame:
        """The share of each gene's variance that each term explains, as variancePartition (Hoffman and Schadt, 2016).

        They come from `Mixed`, whatever the fit's method. ``fw.plot.variance_shares`` draws them.

        Returns
        -------
        pandas.DataFrame
            The tested genes x terms, with a column ``residual``. Each row sums to 1.

        Examples
        --------
        >>> import foldwise as fw
        >>> list(fw.fit("examples/counts.csv", "examples/samples.csv", "~ group + (1 | batch)").variance_shares())
        ['group', 'batch', 'residual']
        """
        self._require_unchanged()
        fit = self if self.method.takes_random_effects else self._refitted("mixed")
        with self._working("Fitting"):
            return pd.DataFrame(fit.model.variance_shares(), self.study.genes[fit.prepared.kept])

    def normalized(self) -> pd.DataFrame:
        """The counts of all genes as the method normalised them, genes x samples."""
        return normalized_table(self.prepared)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit to one file, which `load_fit` opens in this and every later version of foldwise."""
        from foldwise._analysis import saving

        saving.save(path, self.study, None if self.reason else self.method, self.search, self.independent)

    def __repr__(self) -> str:
        genes, samples = self.study.values.shape
        return (
            f"<Fit of {self.study.design.formula or 'a design matrix'} to {genes:,} genes x {samples:,} samples by "
            f"{self.method!r}>"
        )

    def _refitted(self, method: MethodLike) -> "Fit":
        return Fit(replace(self.study, design=self.design), method, threads=self.threads, progress=self.progress)

    def _require_unchanged(self) -> None:
        with thread_pool.using(self.threads):
            self.study.require_unchanged()

    @contextmanager
    def _working(self, label: str) -> Iterator[None]:
        with thread_pool.using(self.threads), progress_bar.passes(label, self.progress):
            yield
