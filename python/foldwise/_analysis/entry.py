"""The calls that start an analysis: from the user's arguments to a fit, or to a result."""

from dataclasses import fields, replace
from os import PathLike
from typing import Any, Unpack

import pandas as pd

from foldwise._analysis.comparisons import Comparisons
from foldwise._analysis.fit import Fit
from foldwise._analysis.result import Result
from foldwise._base import thread_pool
from foldwise._design import ContrastLike, DesignLike, Question
from foldwise._design.contrast import is_pair
from foldwise._io.columns import (
    as_factor,
    is_numeric,
    quoted,
    require_columns,
    require_complete,
    require_distinct_levels,
)
from foldwise._io.experiment import Experiment
from foldwise._io.matching import match_samples, sheet_of
from foldwise._io.reading import as_experiment
from foldwise._io.reading.options import Keywords, take_keywords
from foldwise._methods import MethodLike
from foldwise._study.study import align
from foldwise.errors import InputError, listing, notify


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
    with thread_pool.using(threads):
        experiment, sheet = take_inputs(counts, samples, {**reading, "scale": scale})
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
    experiment, sheet = take_inputs(counts, samples, options)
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
    experiment, sheet = take_inputs(counts, samples, options)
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
    from foldwise._analysis import saving

    with thread_pool.using(threads):
        study, method = saving.load(path)
    return Fit(study, method or "auto", threads=threads, progress=progress)


def take_inputs(counts: Any, samples: Any, options: dict[str, Any]) -> tuple[Experiment, pd.DataFrame]:
    """Read the counts and the sheet, taking the options for that out of `options`."""
    reading = take_keywords(options)
    with thread_pool.using(options.get("threads")):
        experiment = as_experiment(counts, **reading)
    return experiment, sheet_of(experiment, samples)
