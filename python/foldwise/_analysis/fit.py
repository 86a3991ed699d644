"""Fit once, test many times."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from os import PathLike
from typing import Any

import pandas as pd

from foldwise._analysis.comparisons import Comparisons
from foldwise._analysis.result import Result
from foldwise._analysis.tables import gene_table, normalized_table, result_table
from foldwise._base import limits, progress_bar, thread_pool
from foldwise._design import ContrastLike, DesignLike, Hypothesis, Question
from foldwise._methods import MethodLike, as_method, auto
from foldwise._methods.base import Method, Model
from foldwise._methods.limma.limma import Limma
from foldwise._methods.limma.voom import Voom
from foldwise._study.libraries import Prepared, prepare_libraries
from foldwise._study.study import Study
from foldwise._usage.parents import find_parents
from foldwise._usage.usage import Usage, usage_of
from foldwise.errors import InputError, listing


class Fit:
    """A method fitted to a study, ready for any number of tests. Made by `fit`.

    With ``method="auto"`` each test gets the method that suits it, and `method` is the one for the fit's variable.
    """

    def __init__(
        self, study: Study, method: MethodLike = "auto", *, threads: int | None = None, progress: bool | None = None
    ) -> None:
        self.study, self.requested = study, as_method(method)
        self.threads, self.progress = threads, progress
        self._models: dict[Method[Any], Model] = {}
        with thread_pool.using(threads), progress_bar.passes("Fitting", progress):
            if self.requested is None:
                study.design.require_replicates()
                self._libraries = prepare_libraries(study)
                self.prepared: Prepared = self._libraries
            else:
                self.prepared = self.requested.prepare(study)
                self._model(self.requested)

    @cached_property
    def method(self) -> Method[Any]:
        """The method object."""
        design, hypothesis = self.study.design, None
        if len(design.variable) == 1 and design.variable[0] in design.factors:
            column, levels = design.variable[0], design.factors[design.variable[0]].levels
            with suppress(InputError):  # In an interaction, the variable is no question by itself.
                hypothesis = Question((column, *levels) if len(levels) == 2 else column).on(design)
        return self._choose(hypothesis)[0]

    @property
    def model(self) -> Model:
        return self._model(self.method)

    @property
    def coefficients(self) -> list[str]:
        """The names of the design's coefficients, on which a contrast can put weights."""
        return list(self.study.design.coefficients)

    @cached_property
    def genes(self) -> pd.DataFrame:
        """What was estimated for each gene; NaN for those left out."""
        return pd.DataFrame(gene_table(self.prepared, self.model.genes), index=self.study.genes, copy=False)

    @cached_property
    def samples(self) -> pd.DataFrame:
        """What was estimated for each sample."""
        return pd.DataFrame(self.prepared.samples | self.model.samples, index=self.study.samples)

    def test(
        self,
        contrast: ContrastLike | None = None,
        *,
        at: Mapping[str, Any] | None = None,
        reduced: DesignLike | None = None,
        lfc_threshold: float = 0,
        alternative: str = "two-sided",
        shrink: str | None = None,
        adjust: str = "bh",
    ) -> Result:
        """Test one contrast in every gene.

        Parameters
        ----------
        contrast
            ``(column, numerator, denominator)``; a term's name, for all its levels, an interaction or a slope; a
            mapping from `coefficients` to weights; or a list of such contrasts, to test them together.
        at
            Where to compare a column that is part of an interaction, as in ``{"cell": "luminal"}``.
        reduced
            A nested design to test the full one against. A contrast then only picks the fold change to show.
        lfc_threshold
            Test whether the log2 fold change lies beyond this, not merely off zero.
        alternative
            ``"two-sided"``, ``"greater"``, ``"less"``, or ``"within"`` the threshold.
        shrink
            For DESeq2, shrink the fold changes with a ``"normal"`` or an ``"apeglm"`` prior.
        adjust
            The correction for the number of genes; see `foldwise.stats.adjust`.
        """
        self._require_unchanged()
        return self.answer(Question(contrast, at, reduced, lfc_threshold, alternative, shrink, adjust))

    def answer(self, question: Question) -> Result:
        """As `test`, for callers that have just made the fit: it does not look whether the counts have changed."""
        hypothesis = question.on(self.study.design)
        with thread_pool.using(self.threads), progress_bar.passes("Testing", self.progress):
            method, reason = self._choose(hypothesis)
            model = self._model(method)
            outcome = model.test(hypothesis)
            table = result_table(self.prepared, outcome, question.adjust)
        return Result(table, method, reason, outcome.test, hypothesis, self.prepared, model)

    def test_pairs(self, column: str, **options: Any) -> Comparisons:
        """Test every pair of a column's groups, with the options of `test`. See `compare_pairs`."""
        self._require_unchanged()
        return self.answer_pairs(Question(column, **options))

    def answer_pairs(self, question: Question) -> Comparisons:
        """As `test_pairs`, for a question whose contrast is the column."""
        column, design = str(question.contrast), self.study.design
        if column not in design.factors:
            raise InputError(f"Pairs need a column of groups in the design, which has {listing(design.factors)}.")
        levels = design.factors[column].levels
        limits.require_within(len(levels), limits.MAX_PAIRED_GROUPS, "groups for all pairs", f"Column {column!r}")
        return Comparisons.of(
            ("numerator", "denominator"),
            [(above, below) for below, above in combinations(levels, 2)],
            lambda pair: self.answer(replace(question, contrast=(column, *pair))),
        )

    def test_usage(
        self, contrast: ContrastLike, parents: Any = None, *, at: Mapping[str, Any] | None = None, adjust: str = "bh"
    ) -> Usage:
        """Find the exons or transcripts that change otherwise than their gene, as ``diffSplice`` and ``diffSpliceDGE``.

        The fit's rows must be those features, and its method edgeR, voom or limma; ``"auto"`` takes voom.

        Parameters
        ----------
        contrast, at, adjust
            As in `test`. The contrast must be one fold change.
        parents
            Each row's gene: a mapping or Series by row id, a list in the rows' order, a column of the annotation, or
            whatever ``tx2gene=`` takes. By default, what comes before the last colon of ids such as ``gene:001``.
        """
        hypothesis = Question(contrast, at, adjust=adjust).on(self.study.design)
        grouping = find_parents(parents, self.study)
        method = self.requested or (Voom() if self.study.scale == "counts" else Limma())
        reason = None if self.requested else "usage needs a model of the fold changes"
        with thread_pool.using(self.threads):
            self.study.require_unchanged()
            return usage_of(self.prepared, method, self._model(method), hypothesis, grouping, reason)

    def normalized(self) -> pd.DataFrame:
        """The normalised counts of all genes; see `Result.normalized`."""
        return normalized_table(self.prepared)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit to one file, which `load_fit` opens in this and every later version of foldwise."""
        from foldwise._analysis import saving

        saving.save(path, self.study, self.requested)

    def __repr__(self) -> str:
        genes, samples = self.study.values.shape
        return (
            f"<Fit of {self.study.design.formula or 'a design matrix'} to {genes:,} genes x {samples:,} samples by "
            f"{self.method!r}>"
        )

    def _require_unchanged(self) -> None:
        with thread_pool.using(self.threads):
            self.study.require_unchanged()

    def _choose(self, hypothesis: Hypothesis | None) -> tuple[Method[Any], str | None]:
        return auto.choose(self.study) if self.requested is None else (self.requested, None)

    def _model(self, method: Method[Any]) -> Model:
        if method not in self._models:
            with thread_pool.using(self.threads):
                self._models[method] = method.fit(self.prepared, self.study.design)
        return self._models[method]
