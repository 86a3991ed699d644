"""From what a user wants compared to weights on the coefficients."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from foldwise._base.arrays import Floats
from foldwise._design.formula import columns_of
from foldwise._design.model import Design, Term
from foldwise._io.columns import find_level, quoted
from foldwise.errors import InputError, listing

ContrastLike: TypeAlias = str | Sequence[Any] | Mapping[str, float] | pd.Series | pd.DataFrame | np.ndarray[Any, Any]


@dataclass(frozen=True, eq=False)
class Contrast:
    label: str
    weights: Floats
    """A row for each combination of the coefficients of `Design.matrix`."""
    columns: tuple[str, ...] = ()
    """The columns of the sheet that are compared. Empty where weights were given."""
    levels: tuple[int, int] | None = None
    """The codes of the numerator and the denominator, where two levels are compared."""
    at: Mapping[str, Any] = field(default_factory=dict)


def is_pair(contrast: object) -> bool:
    """Whether this is ``(column, numerator, denominator)``."""
    return (
        isinstance(contrast, tuple | list)
        and len(contrast) == 3
        and isinstance(contrast[0], str)
        and all(map(is_scalar, contrast))
    )


def resolve_contrast(design: Design, contrast: ContrastLike, at: Mapping[str, Any] | None = None) -> Contrast:
    if isinstance(contrast, str) and _names_a_term(design, contrast):
        return _whole_term(design, contrast, dict(at or {}))
    if is_pair(contrast):
        column, numerator, denominator = list(contrast)
        return _two_levels(design, str(column), numerator, denominator, dict(at or {}))
    if isinstance(contrast, tuple | list) and not all(isinstance(part, Real) for part in contrast):
        if isinstance(contrast, tuple) and all(map(is_scalar, contrast)):
            raise InputError(f"A contrast of two levels is (column, numerator, denominator), not {contrast!r}.")
        parts = [resolve_contrast(design, part, at) for part in contrast]
        return Contrast("; ".join(part.label for part in parts), np.vstack([part.weights for part in parts]))
    if at:
        raise InputError("at= goes with a contrast that names a column, not with weights.")
    return _given_weights(design, {contrast: 1.0} if isinstance(contrast, str) else contrast)


def _names_a_term(design: Design, name: str) -> bool:
    is_term = name in design.columns or any(term.name == name for term in design.terms)
    return design.formula is not None and (is_term or name not in design.coefficients)


def _two_levels(design: Design, name: str, numerator: object, denominator: object, at: dict[str, Any]) -> Contrast:
    if design.formula is None:
        raise InputError(
            f"With a design matrix, give the contrast as weights on its columns: {listing(design.coefficients)}."
        )
    column, *others = columns_of(design, name)
    if others:
        raise InputError(
            f"Two levels are compared within one column. Name one of {listing([column, *others])}, and fix the rest "
            "with at=."
        )
    if column not in design.factors:
        raise InputError(
            f"Column {column!r} was read as numeric, so it has a slope and no levels. To compare {numerator!r} with "
            f"{denominator!r} as groups, write C({quoted(column)}) in the design; for the slope, give {column!r} alone "
            "as the contrast."
        )
    factor = design.factors[column]
    above, below = find_level(column, factor, numerator), find_level(column, factor, denominator)
    if above == below:
        raise InputError(f"The contrast compares {numerator!r} with itself.")
    rows = _rows(design, {column: [factor.levels[above], factor.levels[below]]}, at)
    label = f"{column}: {factor.levels[above]} vs {factor.levels[below]}{_where(at)}"
    return Contrast(label, rows[:1] - rows[1:], (column,), (above, below), at)


def _whole_term(design: Design, name: str, at: dict[str, Any]) -> Contrast:
    columns = columns_of(design, name)
    involved = [term for term in design.terms if set(columns) <= set(term.columns)]
    if not involved:
        raise InputError(
            f"The design {design.formula!r} has no term {name!r}. Its terms are "
            f"{listing(term.name for term in design.terms)}."
        )
    # Where no lower term takes the mean and the main effects out, a term's own coefficients hold those too.
    terms = {frozenset(term.columns) for term in design.terms}
    over = [column for column in columns if frozenset(columns) - {column} in terms]
    lacking = [column for column in columns if column in design.factors and column not in over]
    own = not at and all(len(term.columns) == len(columns) for term in involved) and bool(over or not lacking)
    if own:
        named = [term for term in involved if term.name == name and name not in design.columns]
        weights = np.eye(len(design.coefficients))[[i for term in named or involved for i in term.coefficients]]
    else:
        weights = _differences(design, columns, involved, at)
    if len(columns) > 1:
        detail = f"any effect within the levels of {', '.join(lacking)}" if own and lacking else "interaction"
    elif factor := design.factors.get(columns[0]):
        detail = f"{factor.levels[1]} vs {factor.levels[0]}" if len(factor.levels) == 2 else "all levels"
    else:
        detail = "slope"
    return Contrast(f"{name}: {detail}{_where(at)}", weights, columns, None, at)


def _differences(design: Design, columns: tuple[str, ...], terms: list[Term], at: dict[str, Any]) -> Floats:
    """Each level against the first, or one unit of a number; in an interaction, differences of those differences."""
    values: dict[str, list[Any]] = {}
    for column in columns:
        values[column] = list(design.factors[column].levels) if column in design.factors else [0.0, 1.0]
        if column not in design.factors and any(column not in term.name.replace("`", "").split(":") for term in terms):
            raise InputError(
                f"{column!r} is transformed in the design, so it has no one slope. Give weights on "
                f"{listing(design.coefficients)}."
            )
    rows = _rows(design, values, at).reshape(*map(len, values.values()), -1)
    for axis in range(len(columns)):
        first, rest = np.split(rows, [1], axis)
        rows = rest - first
    return rows.reshape(-1, len(design.coefficients))


def _where(at: Mapping[str, Any]) -> str:
    return "".join(f", at {column} = {value}" for column, value in at.items())


def _rows(design: Design, varied: dict[str, list[Any]], at: Mapping[str, Any]) -> Floats:
    """For each combination of the varied values, the part of the matrix's row that those columns decide."""
    terms = [term for term in design.terms if set(varied) <= set(term.columns)]
    partners = list(dict.fromkeys(column for term in terms for column in term.columns if column not in varied))
    if unfixed := [column for column in partners if column not in at]:
        example = {column: design.factors[column].levels[0] if column in design.factors else 0 for column in partners}
        raise InputError(
            f"In the design, the effect of {listing(varied)} depends on {listing(unfixed)}. Say where to compare, as "
            f"in at={example} (--at {unfixed[0]} {example[unfixed[0]]}), or test the interaction itself."
        )
    if stray := [column for column in at if column not in partners]:
        raise InputError(f"at= names {listing(stray)}, which the design does not cross with {listing(varied)}.")
    fixed = {column: _value(design, column, at[column]) for column in partners}
    cases = [fixed | dict(zip(varied, values, strict=True)) for values in product(*varied.values())]
    decided = np.isin(range(len(design.coefficients)), [i for term in terms for i in term.coefficients])
    rows = np.where(decided, _rows_with(design, cases), 0)
    if not np.isfinite(rows).all():
        raise InputError(f"The design {design.formula!r} has no finite value{_where(at)}.")
    return rows


def _value(design: Design, column: str, given: Any) -> Any:
    if column in design.factors:
        return design.factors[column].levels[find_level(column, design.factors[column], given)]
    number = pd.to_numeric(given, errors="coerce") if is_scalar(given) else np.nan
    if not np.isfinite(number):
        raise InputError(f"Column {column!r} is numeric, so at= needs a number for it, not {given!r}.")
    return float(number)


def _rows_with(design: Design, cases: list[dict[str, Any]]) -> Floats:
    """The row of a sample with each case's values: a real one if each has one, or else the first sample, altered."""
    columns = {column: design.sheet[column].tolist() for column in design.columns if column not in design.factors}
    columns |= {column: [factor.levels[code] for code in factor.codes] for column, factor in design.factors.items()}
    real = {values: sample for sample, values in enumerate(zip(*(columns[name] for name in cases[0]), strict=True))}
    if all(tuple(case.values()) in real for case in cases):
        return design.matrix[[real[tuple(case.values())] for case in cases]] + design.centres
    if design.evaluate is not None:
        table = {name: [*values, *(case.get(name, values[0]) for case in cases)] for name, values in columns.items()}
        known, rows = np.vsplit(np.asarray(design.evaluate(pd.DataFrame(table)), dtype=float), [len(design.matrix)])
        # A term such as I(age - age.mean()) means something else once a sample is added.
        if np.allclose(known, design.matrix + design.centres, rtol=1e-9):
            return rows
    raise InputError(f"This design cannot be evaluated at {cases[0]}. Give weights on {listing(design.coefficients)}.")


def _given_weights(design: Design, given: Any) -> Contrast:
    """Weights by name or in order; in a table, as in limma, each column is a contrast."""
    names = list(design.coefficients)
    if isinstance(given, Mapping | pd.Series | pd.DataFrame):
        table = given if isinstance(given, pd.DataFrame) else pd.Series(given).to_frame()
        if unknown := [name for name in table.index if name not in names]:
            raise InputError(f"The design has no coefficient {listing(unknown)}. It has {listing(names, 20)}.")
        given = table.reindex(names, fill_value=0)
    try:
        weights = np.atleast_2d(np.asarray(given, dtype=float).T)
    except (TypeError, ValueError) as error:
        raise InputError(f"A contrast's weights must be numbers: {error}") from error
    fitting = weights.size and weights.shape[1:] == (len(names),)
    if not (fitting and np.isfinite(weights).all() and weights.any(axis=1).all()):
        raise InputError(
            f"A contrast needs a finite weight, not all zero, for each of the {len(names)} coefficients: "
            f"{listing(names, 20)}."
        )
    label = "; ".join(" ".join(f"{row[i]:+g} {names[i]}" for i in np.flatnonzero(row)) for row in weights)
    return Contrast(label, design.centred(np.ascontiguousarray(weights)))
