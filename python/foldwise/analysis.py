"""Fit once, test many times."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from functools import cached_property
from typing import Any

import pandas as pd

from foldwise import _progress, _threads
from foldwise.design import ContrastLike, DesignLike, Hypothesis, Question
from foldwise.design.columns import is_numeric, quoted, require_columns
from foldwise.design.contrast import is_pair
from foldwise.errors import InputError, notify
from foldwise.experiment import Experiment
from foldwise.libraries import Prepared, prepare_libraries
from foldwise.methods import MethodLike, as_method, auto
from foldwise.methods.base import Method, Model
from foldwise.reading import as_experiment, as_sheet
from foldwise.result import Result, gene_table, result_table
from foldwise.study import Study, align


class Fit:
    """A method fitted to a study, ready for any number of tests. Made by `fit`.

    With ``method="auto"`` each test gets the method that suits it, and `method` is the one for the fit's variable.
    """

    def __init__(
        self, study: Study, method: MethodLike = "auto", *, threads: int | None = None, progress: bool | None = None
    ) -> None:
        self.study, self.threads, self.requested = study, threads, as_method(method)
        self._models: dict[Method[Any], Model] = {}
        with _threads.using(threads), _progress.bar(2, "step", progress) as advance:
            if self.requested is None:
                study.design.require_replicates()
                self._libraries = prepare_libraries(study)
                self.prepared: Prepared = self._libraries
            else:
                self.prepared = self.requested.prepare(study)
                advance(1)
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
        with _threads.using(self.threads):
            method, reason = self._choose(hypothesis)
            model = self._model(method)
            outcome = model.test(hypothesis)
            table = result_table(self.prepared, outcome, question.adjust)
        return Result(table, method, reason, outcome.test, hypothesis, self.prepared, model)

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
    tx2gene: Any = None,
    threads: int | None = None,
    progress: bool | None = None,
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
    tx2gene
        For transcript quantifications, the map to genes.
    threads, progress
        All cores, and a bar on long work in a terminal or notebook, by default.
    """
    if design is None:
        raise InputError("Give a design: a formula such as design='~ batch + group', or a matrix.")
    with _threads.using(threads):
        experiment, sheet = _inputs(counts, samples, tx2gene)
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
    counts: Any, samples: Any, contrast: ContrastLike | None, *, design: DesignLike | None = None, **options: Any
) -> tuple[Fit, Question]:
    """Split the arguments of `compare` into a fit and the question for it."""
    question = Question(
        contrast, **{field.name: options.pop(field.name) for field in fields(Question) if field.name in options}
    )
    with _threads.using(options.get("threads")):
        experiment, sheet = _inputs(counts, samples, options.pop("tx2gene", None))
    name = (
        contrast
        if isinstance(contrast, str)
        else next(iter(contrast))
        if contrast is not None and is_pair(contrast)
        else None
    )
    if design is None:
        if not isinstance(name, str):
            raise InputError(
                "Give a design, or a contrast that names a column, such as ('group', 'treated', 'control')."
            )
        columns = [*([name] if name in sheet.columns else name.split(":")), *(question.at or {})]
        require_columns(sheet, columns)
        design = "~ " + " * ".join(map(quoted, columns))
    if is_pair(contrast) and name in sheet.columns and is_numeric(sheet[name]):
        notify(
            f"Column {name!r} holds numbers, and was read as groups since the contrast names two of them. For a "
            f"slope, give {name!r} alone as the contrast."
        )
        sheet = sheet.astype({name: "category"})
    if isinstance(name, str) and (is_pair(contrast) or "[" not in name):
        options.setdefault("variable", name)
    return fit(experiment, sheet, design, **options), question


def _inputs(counts: Any, samples: Any, tx2gene: Any) -> tuple[Experiment, pd.DataFrame]:
    experiment = as_experiment(counts, tx2gene=tx2gene)
    if samples is None and experiment.samples is None:
        raise InputError("Give a sample sheet: a table with a row for each sample, and a column for its group.")
    return experiment, as_sheet(experiment.samples if samples is None else samples)
