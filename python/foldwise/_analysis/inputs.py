"""From an entry point's arguments to a study and a question. Each step takes its own keywords out of `options`."""

from dataclasses import replace
from typing import Any

import pandas as pd

from foldwise._analysis.options import AlignOptions, QuestionOptions
from foldwise._base import thread_pool
from foldwise._base.keywords import take
from foldwise._design import ContrastLike, DesignLike, Question
from foldwise._design.settling import settle_design
from foldwise._io.annotation import read_annotation
from foldwise._io.columns import is_numeric
from foldwise._io.experiment import Experiment
from foldwise._io.matching import sheet_of
from foldwise._io.reading import as_experiment
from foldwise._io.reading.options import take_keywords
from foldwise._io.reading.sheet import as_sheet
from foldwise._methods import as_method
from foldwise._study.study import Study, align
from foldwise.errors import InputError


def take_inputs(counts: Any, samples: Any, options: dict[str, Any]) -> tuple[Experiment, pd.DataFrame]:
    """Read the counts, with their annotation, and the sheet."""
    sheet = None if samples is None else as_sheet(samples)
    with thread_pool.using(options.get("threads")):
        experiment = as_experiment(counts, sheet=sheet, **take_keywords(options))
        if (annotation := options.pop("annotation", None)) is not None:
            experiment = replace(experiment, annotation=read_annotation(annotation, experiment.counts.index))
    return experiment, sheet_of(experiment, sheet)


def take_question(contrast: ContrastLike | None, options: dict[str, Any]) -> Question:
    return Question(contrast, **take(options, QuestionOptions))


def take_study(counts: Any, samples: Any, design: DesignLike | None, options: dict[str, Any]) -> Study:
    if design is None:
        raise InputError("Give a design: a formula such as design='~ batch + group', or a matrix.")
    experiment, sheet = take_inputs(counts, samples, options)
    method = as_method(options.get("method", "auto"))
    with thread_pool.using(options.get("threads")):
        return align(
            experiment, sheet, design, modelled=method.modelled_columns if method else (), **take(options, AlignOptions)
        )


def take_comparison(
    counts: Any, samples: Any, contrast: ContrastLike | None, options: dict[str, Any], groups: str | None = None
) -> tuple[Study, Question]:
    """As `take_study`, with what the contrast implies for the design. The column `groups` is never a slope."""
    question = take_question(contrast, options)
    experiment, sheet = take_inputs(counts, samples, options)
    sheet, design, variable = settle_design(sheet, options.pop("design", None), question, options.pop("levels", None))
    if groups in sheet.columns and is_numeric(sheet[groups]):
        sheet = sheet.astype({groups: "category"})
    options["variable"] = options.get("variable") or variable
    return take_study(experiment, sheet, design, options), question
