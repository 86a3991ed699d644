"""Fit once, test many times."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields, replace
from functools import cached_property
from itertools import combinations
from os import PathLike
from typing import Any, Unpack

import pandas as pd

from foldwise import _progress, _threads, limits
from foldwise._matching import match_samples, sheet_of
from foldwise.comparisons import Comparisons
from foldwise.design import ContrastLike, DesignLike, Hypothesis, Question
from foldwise.design.columns import (
    as_factor,
    is_numeric,
    quoted,
    require_columns,
    require_complete,
    require_distinct_levels,
)
from foldwise.design.contrast import is_pair
from foldwise.errors import InputError, listing, notify
from foldwise.experiment import Experiment
from foldwise.libraries import Prepared, prepare_libraries
from foldwise.methods import MethodLike, as_method, auto
from foldwise.methods.base import Method, Model
from foldwise.methods.limma import Limma
from foldwise.methods.voom import Voom
from foldwise.reading import as_experiment
from foldwise.reading.options import Keywords
from foldwise.result import Result, gene_table, normalized_table, result_table
from foldwise.study import Study, align
from foldwise.subgene.parents import find_parents
from foldwise.subgene.usage import Usage, usage_of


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
        with _threads.using(threads), _progress.passes("Fitting", progress):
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
        return self.answer(Question(contrast, at, reduced, lfc_threshold, alternative, shrink, adjust))

    def answer(self, question: Question) -> Result:
        """As `test`, with the arguments in one object."""
        hypothesis = question.on(self.study.design)
        with _threads.using(self.threads), _progress.passes("Testing", self.progress):
            method, reason = self._choose(hypothesis)
            model = self._model(method)
            outcome = model.test(hypothesis)
            table = result_table(self.prepared, outcome, question.adjust)
        return Result(table, method, reason, outcome.test, hypothesis, self.prepared, model)

    def test_pairs(self, column: str, **options: Any) -> Comparisons:
        """Test every pair of a column's groups, with the options of `test`. See `compare_pairs`."""
        return self.answer_pairs(Question(column, **options))

    def answer_pairs(self, question: Question) -> Comparisons:
        """As `test_pairs`, for a question whose contrast is the column."""
        column, design = str(question.contrast), self.study.design
        if column not in design.factors:
            raise InputError(f"Pairs need a column of groups in the design, which has {listing(design.factors)}.")
        levels = design.factors[column].levels
        limits.require_within(len(levels), limits.MOST_PAIRED_GROUPS, "groups for all pairs", f"Column {column!r}")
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
        hypothesis, grouping = (
            Question(contrast, at, adjust=adjust).on(self.study.design),
            find_parents(parents, self.study),
        )
        method = self.requested or (Voom() if self.study.scale == "counts" else Limma())
        reason = None if self.requested else "usage needs a model of the fold changes"
        with _threads.using(self.threads):
            return usage_of(self.prepared, method, self._model(method), hypothesis, grouping, reason)

    def normalized(self) -> pd.DataFrame:
        """The normalised counts of all genes; see `Result.normalized`."""
        return normalized_table(self.prepared)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fit to one file, which `load_fit` opens in this and every later version of foldwise."""
        from foldwise import saving

        saving.save(path, self.study, self.requested)

    def __repr__(self) -> str:
        genes, samples = self.study.values.shape
        return (
            f"<Fit of {self.study.design.formula or 'a design matrix'} to {genes:,} genes x {samples:,} samples by "
            f"{self.method!r}>"
        )

    def _choose(self, hypothesis: Hypothesis | None) -> tuple[Method[Any], str | None]:
        return auto.choose(self._libraries, hypothesis) if self.requested is None else (self.requested, None)

    def _model(self, method: Method[Any]) -> Model:
        if method not in self._models:
            with _threads.using(self.threads):
                self._models[method] = method.fit(self.prepared, self.study.design)
        return self._models[method]


def fit(
    counts: Any,
    samples: Any = None,
    design: DesignLike | None = None,
    *,
    method: MethodLike = "auto",
    variable: str | None = None,
    keep: Any = "auto",
    lengths: Any = None,
    factors: Any = None,
    scale: str = "counts",
    threads: int | None = None,
    progress: bool | None = None,
    **reading: Unpack[Keywords],
) -> Fit:
    """Fit a design to every gene, to test contrasts afterwards.

    Parameters
    ----------
    counts
        A DataFrame in either orientation, an `Experiment`, AnnData, a path, or an array of genes x samples.
    samples
        The sample sheet, indexed by sample, or its path. It says which samples are used, and is matched by name.
    design
        An R-style formula such as ``"~ batch + group"``, or a design matrix.
    method
        A method object, its lower-case name, or ``"auto"``: a rank test in large groups, and voom otherwise.
    variable
        The term that the study is about, whose groups the gene filter goes by. By default the design's last.
    keep
        The genes to test: ``"auto"`` for the method's own rule, ``"all"``, a mask, or a list of ids.
    lengths, factors
        Effective lengths for each gene and sample; or what to divide the counts by, for each sample or for each gene
        and sample, in place of estimated factors.
    scale
        ``"counts"``, or ``"linear"`` or ``"log2"`` for values that are already normalised.
    threads, progress
        All cores, and a bar on long work in a terminal or notebook, by default.
    **reading
        The options of `read_experiment`, such as ``tx2gene=`` and ``layer=``.
    """
    if design is None:
        raise InputError("Give a design: a formula such as design='~ batch + group', or a matrix.")
    if unknown := reading.keys() - Keywords.__annotations__.keys():
        raise TypeError(f"There is no option {listing(unknown)}.")
    with _threads.using(threads):
        experiment, sheet = _inputs(counts, samples, {**reading, "scale": scale})
        study = align(
            experiment, sheet, design, variable=variable, keep=keep, lengths=lengths, factors=factors, scale=scale
        )
    return Fit(study, method, threads=threads, progress=progress)


def compare(
    counts: Any,
    samples: Any = None,
    contrast: ContrastLike | None = None,
    *,
    design: DesignLike | None = None,
    **options: Any,
) -> Result:
    """Find the genes that differ: `fit` followed by `Fit.test`, with the options of both.

    The design defaults to the contrast's column.

    Examples
    --------
    >>> result = compare("examples/counts.csv", "examples/samples.csv", ("group", "treated", "control"))
    >>> len(result.table)
    2000
    """
    fitted, question = fit_for(counts, samples, contrast, design=design, **options)
    return fitted.answer(question)


def fit_for(
    counts: Any,
    samples: Any,
    contrast: ContrastLike | None,
    *,
    design: DesignLike | None = None,
    groups: str | None = None,
    **options: Any,
) -> tuple[Fit, Question]:
    """Split the arguments of `compare` into a fit and the question for it. Column `groups` is never a slope."""
    question = take_question(contrast, options)
    experiment, sheet = _inputs(counts, samples, options)
    sheet, design, variable = settle_design(sheet, design, question)
    if groups in sheet.columns and is_numeric(sheet[groups]):
        sheet = sheet.astype({groups: "category"})
    options.setdefault("variable", variable)
    return fit(experiment, sheet, design, **options), question


def take_question(contrast: ContrastLike | None, options: dict[str, Any]) -> Question:
    """Take the options of `Fit.test` out of `options`."""
    return Question(
        contrast, **{field.name: options.pop(field.name) for field in fields(Question) if field.name in options}
    )


def settle_design(
    sheet: pd.DataFrame, design: DesignLike | None, question: Question
) -> tuple[pd.DataFrame, DesignLike, str | None]:
    """The sheet, the design and the variable, with what the contrast implies for each."""
    contrast = question.contrast
    name = next(iter(contrast)) if contrast is not None and is_pair(contrast) else contrast
    if design is None:
        if not isinstance(name, str):
            raise InputError(
                "Give a design, or a contrast that names a column, such as ('group', 'treated', 'control')."
            )
        columns = [*([name] if name in sheet.columns else name.split(":")), *(question.at or {})]
        require_columns(sheet, columns)
        design = "~ " + " * ".join(map(quoted, columns))
    if is_pair(contrast) and str(name) in sheet.columns and is_numeric(sheet[name]):
        notify(
            f"Column {name!r} holds numbers, and was read as groups since the contrast names two of them. For a "
            f"slope, give {name!r} alone as the contrast."
        )
        sheet = sheet.astype({name: "category"})
    names_a_term = isinstance(name, str) and (name in sheet.columns or ("[" not in name and name != "Intercept"))
    return sheet, design, str(name) if names_a_term else None


def compare_pairs(counts: Any, samples: Any = None, *, column: str, **options: Any) -> Comparisons:
    """Compare every pair of a column's groups, from one fit. Takes the options of `compare`.

    The keys are ``(numerator, denominator)``, where the denominator comes first in sorted order.
    """
    fitted, question = fit_for(counts, samples, column, groups=column, **options)
    return fitted.answer_pairs(question)


def compare_each(
    counts: Any, samples: Any = None, contrast: ContrastLike | None = None, *, by: str, **options: Any
) -> Comparisons:
    """Run `compare` apart for each value of the column `by`, such as each cell type of a `pseudobulk`.

    A value whose samples are too few for the comparison is named with the reason, and the others are tested.
    """
    experiment, sheet = _inputs(counts, samples, options)
    require_columns(sheet, [by])
    require_complete(sheet[by])
    table, columns = match_samples(experiment.counts, sheet)
    factor = as_factor(sheet[by])
    require_distinct_levels(sheet[by], factor)

    def test(level: Any) -> Result:
        chosen = factor.codes == factor.levels.index(level)
        subset = replace(experiment, counts=table.iloc[:, columns[chosen]].set_axis(sheet.index[chosen], axis=1))
        return compare(subset, sheet[chosen], contrast, **options)

    return Comparisons.of((by,), factor.levels, test)


def load_fit(path: str | PathLike[str], *, threads: int | None = None, progress: bool | None = None) -> Fit:
    """Open what `Fit.save` wrote, to test more contrasts. No code in the file is run."""
    from foldwise import saving

    with _threads.using(threads):
        study, method = saving.load(path)
    return Fit(study, method or "auto", threads=threads, progress=progress)


def _inputs(counts: Any, samples: Any, options: dict[str, Any]) -> tuple[Experiment, pd.DataFrame]:
    """Read the counts and the sheet, taking the options for that out of `options`."""
    reading = {name: options.pop(name) for name in Keywords.__annotations__ if name in options}
    if options.get("scale", "counts") != "counts":
        reading.setdefault("layer", "X")
    with _threads.using(options.get("threads")):
        experiment = as_experiment(counts, **reading)
    return experiment, sheet_of(experiment, samples)
