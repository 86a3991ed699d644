"""Cells of a design, such as mutant at 60 minutes, and the weights on the coefficients that compare them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from foldwise._base.arrays import Floats
from foldwise._base.codes import Factor, determines
from foldwise._design.formula import find_term, rows_at, variable_values
from foldwise._design.groups import Groups
from foldwise._design.model import Design, Term
from foldwise._io.columns import as_factor, find_level
from foldwise.errors import InputError, listing

Case = Mapping[str, Any]
"""A value for each of some columns."""

_ROUNDING = 1e-10


@dataclass(frozen=True)
class Axis(Factor):
    """Groups that a contrast can name: a column's, or those of a term such as ``cut(age, 3)``."""

    name: str
    cases: tuple[Case, ...]
    """For each level, values that put a sample in it."""

    def named(self, code: int) -> str:
        """A level in a sentence. A number or an interval says little without its column."""
        level, column = self.levels[code], ":".join(self.cases[code])
        if isinstance(level, str) and any(map(str.isalpha, level)) and not level.startswith(("(", "[")):
            return level
        return f"{column} {level:g}" if isinstance(level, float) else f"{column} {level}"


def axis_of(design: Design, name: str) -> Axis:
    """The levels of a column, or of a term that makes groups. Those of a numeric column are the numbers in it."""
    if name not in design.columns and (term := made_groups_term(design, name)):
        (groups,) = (
            x for variable, x in variable_values(design, term.columns[0]).items() if variable.name == term.name
        )
        assert isinstance(groups, Groups)
        firsts, values = np.unique(groups.codes, return_index=True)[1], _values(design, term.columns)
        cases = tuple(dict(zip(term.columns, values[first], strict=True)) for first in firsts)
        return Axis(groups.levels, groups.codes, term.name, cases)
    factor = design.factors.get(name) or as_factor(design.sheet[name])
    return Axis(factor.levels, factor.codes, name, tuple({name: level} for level in factor.levels))


def made_groups_term(design: Design, name: str) -> Term | None:
    """The term that makes new groups of columns, if `name` is such a term, or the one column that it reads."""
    named = find_term(design, name)
    reading = [term for term in design.terms if term.columns == (name,)]
    for term in [named] if named else reading if len(reading) == 1 else []:
        if "(" in term.name and term.name not in design.columns:
            values = variable_values(design, term.columns[0]).items()
            if any(x.name == term.name and isinstance(made, Groups) and made.column is None for x, made in values):
                return term
    return None


def is_plain_slope(design: Design, column: str) -> bool:
    """Whether a column is numeric, and in no function."""
    terms = [term for term in design.terms if column in term.columns]
    return column not in design.factors and all(f":{column}:" in f":{term.name}:" for term in terms)


def fixed_values(design: Design, at: Case) -> dict[str, Any]:
    """The values of ``at=``, as the design has them."""
    return {column: _fixed_value(design, column, given) for column, given in at.items()}


def _fixed_value(design: Design, column: str, given: Any) -> Any:
    if column in design.factors:
        return design.factors[column].levels[find_level(column, design.factors[column], given)]
    number = pd.to_numeric(given, errors="coerce") if is_scalar(given) else np.nan
    if not np.isfinite(number):
        raise InputError(f"Column {column!r} is numeric, so at= needs a number for it, not {given!r}.")
    return float(number)


def where(at: Case) -> str:
    return "".join(f", at {column} = {value}" for column, value in at.items())


def comparing(design: Design, cases: Sequence[Case], combinations: Floats, at: Case) -> Floats:
    """The weights on the coefficients for each row of `combinations`, which weighs the cases and adds up to zero.

    A term drops out if the weights cancel within each of its own cells. Any other must be fixed by the cases and `at`.
    """
    varied = list(cases[0])
    margins = [(term, *_margin(cases, combinations, [x for x in term.columns if x in varied])) for term in design.terms]
    margins = [(term, own, weights) for term, own, weights in margins if np.abs(weights).max() > _ROUNDING]
    partners = list(dict.fromkeys(column for term, _, _ in margins for column in term.columns if column not in varied))
    if unfixed := [column for column in partners if column not in at]:
        example = {column: design.factors[column].levels[0] if column in design.factors else 0 for column in partners}
        raise InputError(
            f"In the design, the effect of {listing(varied)} depends on {listing(unfixed)}. Say where to compare, as "
            f"in at={example} (--at {unfixed[0]} {example[unfixed[0]]}), or test the interaction itself."
        )
    if stray := [column for column in at if column not in partners]:
        raise InputError(f"at= names {listing(stray)}, which the design does not cross with {listing(varied)}.")
    _require_not_absorbed(design, cases, combinations)
    fixed, weights = fixed_values(design, at), np.zeros((len(combinations), len(design.coefficients)))
    for term, own, margin in margins:
        needed = np.flatnonzero(np.abs(margin).max(axis=0) > _ROUNDING)
        rows = _term_rows(design, term, [fixed | own[place] for place in needed])
        if not np.isfinite(rows).all():
            raise InputError(f"The design {design.formula!r} has no finite value{where(at)}.")
        weights[:, term.coefficients] = margin[:, needed] @ rows
    weights[np.abs(weights) < 1e-13 * np.abs(weights).max(axis=1, keepdims=True)] = 0
    if not weights.any(axis=1).all():
        raise InputError(
            f"This contrast is zero for every gene, since the design {design.formula!r} has no term for it. "
            f"For a difference between differences, cross {listing(varied)} with '*'."
        )
    return weights


def _margin(cases: Sequence[Case], combinations: Floats, columns: list[str]) -> tuple[list[dict[str, Any]], Floats]:
    """The different cases that these columns make, and the sums of the weights within each."""
    places: dict[tuple[Any, ...], int] = {}
    codes = [places.setdefault(tuple(case[column] for column in columns), len(places)) for case in cases]
    sums = np.zeros((len(places), len(combinations)))
    np.add.at(sums, codes, combinations.T)
    return [dict(zip(columns, values, strict=True)) for values in places], sums.T


def _require_not_absorbed(design: Design, cases: Sequence[Case], combinations: Floats) -> None:
    """In ``~ donor + arm:visit``, the donors have taken up whatever differs between the arms."""
    main = [term.columns[0] for term in design.terms if len(term.columns) == 1 and term.columns[0] in design.factors]
    for column in (column for column in cases[0] if column in design.factors and column not in main):
        finer = [other for other in main if determines(design.factors[other].codes, design.factors[column].codes)]
        if finer and np.abs(_margin(cases, combinations, [column])[1]).max() > _ROUNDING:
            raise InputError(
                f"Each {finer[0]!r} is in one group of {column!r}, so this design compares only within those groups. "
                f"To compare between them, write (1 | {finer[0]}) in place of {finer[0]!r}."
            )


def _term_rows(design: Design, term: Term, cases: list[dict[str, Any]]) -> Floats:
    """A term's part of the matrix in each case: that of a real sample, if each case has one."""
    real = {values: sample for sample, values in enumerate(_values(design, term.columns))}
    samples = [real.get(tuple(case[column] for column in term.columns), -1) for case in cases]
    if min(samples) >= 0:
        return design.matrix[np.ix_(samples, term.coefficients)]
    grouped = [column for column in term.columns if column in design.factors]
    cells = set(_values(design, grouped))
    if grouped and (empty := [case for case in cases if tuple(case[column] for column in grouped) not in cells]):
        values = " and ".join(f"{column} = {empty[0][column]}" for column in grouped)
        raise InputError(f"This contrast cannot be estimated: no sample has {values}.")
    return rows_at(design, cases)[:, term.coefficients]


def _values(design: Design, columns: Sequence[str]) -> list[tuple[Any, ...]]:
    """Each sample's values in these columns."""

    def of(column: str) -> Any:
        factor = design.factors.get(column)
        return design.sheet[column].tolist() if factor is None else [factor.levels[x] for x in factor.codes.tolist()]

    return list(zip(*map(of, columns), strict=True))
