"""What a contrast implies for the sample sheet and the design, before anything is fitted."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
from pandas.api.types import is_scalar

from foldwise._design.arithmetic import Vocabulary, parse_combination
from foldwise._design.building import DesignLike
from foldwise._design.contrast import names_columns, names_levels
from foldwise._design.formula import formula_columns, parsed
from foldwise._design.hypothesis import Question
from foldwise._io.columns import (
    as_factor,
    declare_levels,
    find_column,
    find_level,
    is_numeric,
    missing_cells,
    quoted,
)
from foldwise._io.labels import is_number
from foldwise.errors import InputError, notify

_MAX_LEVELS = 4000

Named = dict[str, list[Any]]
"""The columns that a contrast names, each with those of its levels that it names."""


def settle_design(
    sheet: pd.DataFrame,
    design: DesignLike | None,
    question: Question,
    levels: Mapping[str, Sequence[Any]] | None = None,
) -> tuple[pd.DataFrame, DesignLike, str | None]:
    """The sheet, the design and the variable. With no design, the columns that the contrast names are crossed."""
    sheet = declare_levels(sheet, levels)
    if not isinstance(design, str | None):
        return sheet, design, None
    named = _named(sheet, design, question.contrast)
    if design is None:
        if not named:
            raise InputError(
                "Give a design, or a contrast that names a column, such as ('group', 'treated', 'control')."
            )
        columns = [*named, *(find_column(sheet, name) for name in question.at or {})]
        design = "~ " + " * ".join(map(quoted, dict.fromkeys(columns)))
    formula = parsed(design, sheet)
    in_calls = {column for variable in formula.variables if variable.tree for column in variable.columns}
    for name, own in named.items():
        if own and name in formula.columns and not (name in in_calls and is_numeric(sheet[name])):
            sheet = _as_groups(sheet, name, own)
    contrast = question.contrast
    if isinstance(contrast, str) and not named:
        # Perhaps a term such as ns(hour, df=3), or else coefficients.
        with suppress(InputError):
            if parsed(contrast, sheet).terms in [(term,) for term in formula.terms]:
                return sheet, design, contrast
    # A column with a colon in its name cannot be told from two.
    is_clear = len(named) == 1 or not any(":" in name for name in named)
    return sheet, design, ":".join(named) if named and is_clear else None


def _named(sheet: pd.DataFrame, design: str | None, contrast: Any) -> Named:
    if names_levels(contrast) and (isinstance(contrast, tuple) or names_columns(contrast[0], sheet)):
        name, *sides = contrast
        if design is not None and not names_columns(name, sheet):
            return {}
        if ":" in name and name not in sheet.columns:
            return _named(sheet, design, name)
        return {find_column(sheet, name): [x for side in sides for x in ([side] if is_scalar(side) else side)]}
    if isinstance(contrast, list):
        parts = [_named(sheet, design, part) for part in contrast]
        return {name: [x for part in parts for x in part.get(name, [])] for part in parts for name in part}
    if not isinstance(contrast, str):
        return {}
    if names_columns(contrast, sheet):
        with suppress(InputError):
            return {find_column(sheet, contrast): []}
        return {find_column(sheet, part.strip(" `")): [] for part in contrast.split(":")}
    if design is not None:
        # The design may have coefficients of these names. If not, resolving the contrast says what is wrong.
        with suppress(InputError):
            return _named_by_arithmetic(sheet, formula_columns(design, sheet), contrast)
        return {}
    if not any(sign in contrast for sign in "+-\N{MINUS SIGN}"):
        with suppress(InputError):
            return _named_by_arithmetic(sheet, list(sheet.columns), contrast)
        return {find_column(sheet, part.strip(" `")): [] for part in contrast.split(":")}
    return _named_by_arithmetic(sheet, list(sheet.columns), contrast)


def _named_by_arithmetic(sheet: pd.DataFrame, columns: list[str], text: str) -> Named:
    levels = {}
    for name in columns:
        # Such as a column of lists, or a name that two columns have.
        with suppress(TypeError, AttributeError, KeyError):
            if isinstance(name, str) and sheet[name].nunique() <= _MAX_LEVELS:
                levels[name] = as_factor(sheet[name].dropna()).levels
    names, cells = parse_combination(text, Vocabulary(levels)).on_cells()
    return {name: [levels[name][cell[place]] for cell in cells] for place, name in enumerate(names)}


def _as_groups(sheet: pd.DataFrame, name: str, levels: list[Any]) -> pd.DataFrame:
    """A column whose levels a contrast names holds groups, and those are levels even if one is called ``None``."""
    column = sheet[name]
    if is_numeric(column):
        notify(
            f"Column {name!r} holds numbers, and was read as groups since the contrast names some of them. For a "
            f"slope, give {name!r} alone as the contrast."
        )
        sheet = sheet.copy()
        sheet[name] = column.astype("category")
        return sheet
    factor, absent = as_factor(column.dropna()), missing_cells(column.dropna())
    wanted = {find_level(name, factor, level) for level in levels}
    real = set(factor.codes[~absent].tolist())
    if wanted <= real and not any(is_number(str(level)) for level in factor.levels):
        return sheet
    return declare_levels(sheet, {name: [factor.levels[code] for code in sorted(real | wanted)]})
