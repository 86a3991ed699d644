"""A design given as an R-style formula."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from foldwise._base.arrays import Floats
from foldwise._base.codes import Factor
from foldwise._design.coding import term_blocks
from foldwise._design.evaluation import Evaluator, Value
from foldwise._design.groups import Groups
from foldwise._design.matrix import checked
from foldwise._design.model import Design, Term
from foldwise._design.random import RandomTerm, checked_random, random_columns, split_random
from foldwise._design.syntax import Formula, Variable, columns_read, parse_formula, term_name
from foldwise._io.columns import (
    as_factor,
    find_column,
    is_numeric,
    matching_name,
    missing_cells,
    quoted,
    require_columns,
    require_complete,
    require_distinct_levels,
    require_no_word_among_numbers,
)
from foldwise.errors import InputError, listing, notify

INTERCEPT = "Intercept"
_MEASUREMENT = re.compile(r"(?<![a-z])(age|years?|weight|height|bmi|rin|pmi)(?![a-z])", re.IGNORECASE)


def parsed(text: str, sheet: pd.DataFrame) -> Formula:
    return parse_formula(text, tuple(sheet.columns))


def formula_columns(design: object, sheet: pd.DataFrame | None = None) -> list[str]:
    """The columns that a formula reads, as the sheet spells them if it is given. A matrix reads none."""
    if not isinstance(design, str):
        return []
    known = () if sheet is None else tuple(sheet.columns)
    random = (matching_name(name, known) or name for name in random_columns(split_random(design)[1]))
    return list(dict.fromkeys([*parse_formula(design, known).columns, *random]))


def from_formula(text: str, sheet: pd.DataFrame) -> Design:
    formula = parsed(text, sheet)
    require_columns(sheet, formula.columns)
    for name in formula.columns:
        require_complete(sheet[name])
    evaluator = _evaluator(formula, sheet)
    values = {variable: evaluator.value(variable) for variable in formula.variables}
    factors = _factors(evaluator.columns, values)
    _check_columns(sheet, evaluator.columns, values, factors)
    names, terms, matrix = _matrix(formula, values, len(sheet), len(sheet))
    return Design(
        matrix=checked(matrix, names, sheet),
        coefficients=names,
        sheet=sheet,
        centres=np.zeros(len(names)),
        formula=text.strip(),
        terms=terms,
        factors=factors,
        variable=(),
        random=checked_random(random_terms(text, sheet), sheet),
    )


def random_terms(text: str, sheet: pd.DataFrame) -> tuple[RandomTerm, ...]:
    def spelled(names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(find_column(sheet, name) for name in names)

    return tuple(replace(x, grouping=spelled(x.grouping), slopes=spelled(x.slopes)) for x in split_random(text)[1])


def variable_values(design: Design, column: str) -> dict[Variable, Value]:
    """The values, in the study's samples, of the variables that read this column."""
    formula = parsed(str(design.formula), design.sheet)
    evaluator = _evaluator(formula, design.sheet)
    return {variable: evaluator.value(variable) for variable in formula.variables if column in variable.columns}


def rows_at(design: Design, cases: Sequence[Mapping[str, Any]]) -> Floats:
    """The rows of `Design.matrix` for made-up samples: the first real one, with each case's values."""
    formula, samples = parsed(str(design.formula), design.sheet), len(design.matrix)
    evaluator = _evaluator(formula, design.sheet, cases)
    values = {variable: evaluator.value(variable) for variable in formula.variables}
    names, _, matrix = _matrix(formula, values, samples + len(cases), samples)
    # The design may lack empty columns of the formula's, and have more that were added to it, such as hidden factors.
    places = pd.Index(names).get_indexer(design.coefficients)
    known, rows = np.vsplit(np.where(places < 0, 0, matrix[:, places] - design.centres), [samples])
    own = np.isin(range(len(places)), design.coefficients_of(formula.columns))
    if not np.allclose(known[:, own], design.matrix[:, own], rtol=1e-7):
        raise InputError(f"The formula {design.formula!r} does not give the design that was saved. Fit again.")
    return rows


def columns_of(design: Design, name: str) -> tuple[str, ...]:
    """The columns that a term's name, a column's, or several joined by colons stand for."""
    if term := find_term(design, name):
        return term.columns
    whole = matching_name(name, design.sheet.columns) is not None
    parts = [name] if whole else [part.strip(" `") for part in str(name).split(":")]
    columns: list[str] = []
    for part in parts:
        if term := find_term(design, part):
            columns += term.columns
        elif (column := find_column(design.sheet, part)) in design.columns:
            columns.append(column)
        else:
            raise InputError(
                f"{column!r} is not in the design {design.formula!r}. Add it: '{design.formula} + {quoted(column)}'."
            )
    return tuple(dict.fromkeys(columns))


def find_term(design: Design, name: str) -> Term | None:
    """The term of this name, however its calls are spaced."""
    terms = {term.name: term for term in design.terms}
    if name not in terms and "(" in name:
        with suppress(InputError):
            name = " + ".join(map(term_name, parsed(name, design.sheet).terms))
    return terms.get(name)


def without_constant_terms(design: Any, sheet: pd.DataFrame, keep: Collection[str] = ()) -> Any:
    """The formula without the covariates that are the same in all these samples, but for the columns in `keep`."""
    if not isinstance(design, str):
        return design
    formula = parsed(design, sheet)
    require_columns(sheet, formula.columns)
    covariates = (sheet[name] for name in formula.columns if name not in keep)
    constant = [x.name for x in covariates if len(as_factor(x[~missing_cells(x)]).levels) < 2]
    if not constant:
        return design
    left = ([x.source for x in term if not set(x.columns) <= set(constant)] for term in formula.terms)
    terms = [*["0"] * (not formula.intercept), *(":".join(term) for term in left if term), *split_random(design)[1]]
    shorter = f"~ {' + '.join(dict.fromkeys(map(str, terms))) or 1}"
    notify(f"Left out of the design, since it is the same in all these samples: {listing(constant)}.")
    return shorter


def looks_like_codes(column: pd.Series) -> bool:
    """Whether these are whole numbers that count up as codes do, or that repeat as groups and donors do."""
    if not is_numeric(column) or _MEASUREMENT.search(str(column.name)):
        return False
    numbers, repeats = np.unique(column.dropna().to_numpy(dtype=float), return_counts=True)
    if (numbers % 1).any() or not 2 < len(numbers) < repeats.sum():
        return False
    count_up = np.ptp(numbers) < 1.2 * len(numbers) and (numbers[0] <= 1 or repeats.max() <= 4)
    even = np.median(repeats) > 1 and np.mean(repeats == np.median(repeats)) >= 0.7
    return bool(count_up or even or (len(numbers) <= 6 and repeats.mean() >= 2))


def _factors(columns: Mapping[str, Any], values: Mapping[Variable, Value]) -> dict[str, Factor]:
    """The columns that are read as groups, in the order that the formula gives their levels."""
    factors: dict[str, Factor] = {}
    for variable, value in values.items():
        if isinstance(value, Groups) and value.column is not None:
            factors.setdefault(value.column, Factor(value.levels, value.codes))
        elif isinstance(value, Groups) and variable.name.startswith(("interaction(", "paste")):
            factors = {name: Groups.of(columns[name]) for name in variable.columns} | factors
    return {name: factors.get(name, x) for name, x in columns.items() if name in factors or isinstance(x, Groups)}


def _evaluator(formula: Formula, sheet: pd.DataFrame, cases: Sequence[Mapping[str, Any]] = ()) -> Evaluator:
    require_columns(sheet, formula.columns)
    columns: dict[str, Any] = {}
    for name in formula.columns:
        column = sheet[name]
        if is_numeric(column):
            # Whole numbers keep their names as levels.
            numbers = column.to_numpy(dtype=np.int64 if column.dtype.kind in "iu" else float)
            columns[name] = np.append(numbers, [case.get(name, numbers[0]) for case in cases]) if cases else numbers
        else:
            factor = as_factor(column)
            more = [factor.levels.index(case[name]) if name in case else factor.codes[0] for case in cases]
            columns[name] = Groups(factor.levels, np.append(factor.codes, more).astype(np.intp), name)
    return Evaluator(columns, len(sheet))


def _check_columns(
    sheet: pd.DataFrame, columns: Mapping[str, Any], values: Mapping[Variable, Value], factors: Mapping[str, Factor]
) -> None:
    bare = {variable.columns[0] for variable in values if variable.tree is None}
    for name, column in columns.items():
        levels = column.levels if isinstance(column, Groups) else np.unique(column).tolist()
        if len(levels) < 2:
            raise InputError(
                f"Column {name!r} is {levels[0]!r} in every sample, so it has nothing to compare. Drop it from the "
                "design."
            )
        if isinstance(column, Groups):
            require_distinct_levels(sheet[name], column)
        if name in bare and isinstance(column, Groups):
            require_no_word_among_numbers(sheet[name])
        elif name in bare and name not in factors and looks_like_codes(sheet[name]):
            notify(
                f"Column {name!r} holds the numbers {listing((f'{level:g}' for level in levels), 4)}, and was read as "
                f"numeric: one slope. If they are codes of groups, write C({quoted(name)}) in the design."
            )
    for variable, value in values.items():
        if isinstance(value, Groups) and (value.codes < 0).any():
            raise InputError(f"The term {variable.source} puts {listing(sheet.index[value.codes < 0])} in no group.")
        if isinstance(value, Groups) and len(value.levels) < 2:
            raise InputError(f"The term {variable.source} is {value.levels[0]!r} in every sample.")


def _matrix(
    formula: Formula, values: Mapping[Variable, Value], samples: int, fitted: int
) -> tuple[tuple[str, ...], tuple[Term, ...], Floats]:
    names, terms, blocks = [INTERCEPT] * formula.intercept, [], [np.ones((samples, int(formula.intercept)))]
    for term, (own, block) in zip(formula.terms, term_blocks(formula, values, fitted), strict=True):
        if own:
            terms.append(Term(term_name(term), columns_read(term), tuple(range(len(names), len(names) + len(own)))))
            names += own
            blocks.append(block)
    return tuple(names), tuple(terms), np.hstack(blocks)
