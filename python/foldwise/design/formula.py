"""Building a design from a formula or a matrix, and refusing those that cannot be fitted."""

import ast
import re
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.transforms import TRANSFORMS
from numpy.typing import ArrayLike

from foldwise._matrix import Floats
from foldwise.design.columns import (
    as_factor,
    is_numeric,
    quoted,
    require_columns,
    require_complete,
    require_distinct_levels,
)
from foldwise.design.model import Design, Factor, Term
from foldwise.errors import InputError, listing, notify

DesignLike: TypeAlias = str | pd.DataFrame | ArrayLike

MOST_COEFFICIENTS = 4000
_R_NAMES = {"factor": TRANSFORMS["C"]}
_MODULES = ("np", "contr")
_AS_GROUPS = re.compile(r"(?:C|factor)\((\w+|`[^`]+`)[,)]")
# An eigenvalue of the columns' correlations below this would leave the per-gene systems under five digits.
_SINGULAR = 1e-11
# A column whose mean is this many standard deviations from zero is centred.
_FAR = 30


class InertFormula(str):
    """A formula from a file that may hold code. It can be shown, and is never evaluated."""

    def __str__(self) -> str:
        return self


def build_design(design: DesignLike, sheet: pd.DataFrame, variable: str | None = None) -> Design:
    """The checked design of these samples. `variable` defaults to the formula's last term."""
    built = from_formula(design, sheet) if isinstance(design, str) else from_matrix(design, sheet)
    built = _centred(built)
    _require_full_rank(built)
    if built.formula is None:
        return built
    last = built.terms[-1].columns if built.terms else ()
    return replace(built, variable=last if variable is None else columns_of(built, variable))


def columns_of(design: Design, name: str) -> tuple[str, ...]:
    """The columns that a term's name, a column's, or several joined by colons stand for."""
    known = {term.name: term.columns for term in design.terms} | {column: (column,) for column in design.columns}
    parts = [name] if name in known else [part.strip(" `") for part in str(name).split(":")]
    for part in parts:
        if part not in known:
            require_columns(design.sheet, [part])
            raise InputError(
                f"{part!r} is not in the design {design.formula!r}. Add it: '{design.formula} + {quoted(part)}'."
            )
    return tuple(column for part in parts for column in known[part])


def formula_columns(design: DesignLike | None) -> list[str]:
    """The columns of the sheet that a formula reads. A matrix reads none."""
    reads = _parse(design)[1] if isinstance(design, str) else {}
    return list(dict.fromkeys(column for columns in reads.values() for column in columns))


def from_formula(text: str, sheet: pd.DataFrame) -> Design:
    if isinstance(text, InertFormula):
        raise InputError(f"This needs the saved formula {text!r}, which may hold code. Fit again from the counts.")
    formula, reads = _parse(text)
    used = formula_columns(text)
    require_columns(sheet, used)
    wrapped = {found[1].strip("`") for expression in reads if (found := _AS_GROUPS.match(expression))}
    data: dict[str, Any] = {}
    factors: dict[str, Factor] = {}
    for name in used:
        column = sheet[name]
        require_complete(column)
        factor = as_factor(column)
        if len(factor.levels) < 2:
            raise InputError(
                f"Column {name!r} is {factor.levels[0]!r} in every sample, so it has nothing to compare. Drop it from "
                "the design."
            )
        if is_numeric(column):
            # Whole numbers keep their names as levels. In arithmetic they would overflow.
            data[name] = column.to_numpy(dtype=np.int64 if name in wrapped and column.dtype.kind in "iu" else float)
        else:
            require_distinct_levels(column, factor)
            _require_size(len(factor.levels))
            data[name] = pd.Categorical.from_codes(factor.codes, factor.levels)
        factors[name] = factor
    try:
        with np.errstate(all="ignore"):
            table = pd.DataFrame(data, index=pd.RangeIndex(len(sheet)))
            matrix = formula.get_model_matrix(table, context=_R_NAMES, output="numpy", na_action="ignore")
    except (FormulaicError, ValueError, TypeError) as error:
        raise InputError(f"The design {text!r} cannot be evaluated: {error}") from error
    spec = matrix.model_spec
    grouped = wrapped | {name for name in used if name in reads and not is_numeric(sheet[name])}
    for name in used:
        if name in reads and name not in grouped:
            _notify_if_codes(name, factors[name])
    terms = (
        Term(
            str(term),
            tuple(dict.fromkeys(column for part in term.factors for column in reads[part.expr])),
            tuple(indices),
        )
        for term, indices in spec.term_indices.items()
    )
    return Design(
        matrix=_checked(np.array(matrix, dtype=float), tuple(spec.column_names), sheet),
        coefficients=tuple(spec.column_names),
        sheet=sheet,
        centres=np.zeros(matrix.shape[1]),
        formula=text.strip(),
        terms=tuple(term for term in terms if term.columns),
        factors={name: factor for name, factor in factors.items() if name in grouped},
        variable=(),
        evaluate=_Rows(spec),
    )


def from_matrix(given: pd.DataFrame | ArrayLike, sheet: pd.DataFrame) -> Design:
    if isinstance(given, pd.DataFrame) and not isinstance(given.index, pd.RangeIndex):
        rows = given.index.astype(str)
        if rows.has_duplicates:
            raise InputError(f"The design matrix has more than one row for {listing(rows[rows.duplicated()])}.")
        positions = rows.get_indexer(sheet.index.astype(str))
        if (positions < 0).any():
            raise InputError(f"The design matrix has no row for {listing(sheet.index[positions < 0])}.")
        given = given.iloc[positions]
    try:
        matrix = np.array(given, dtype=float)
    except (ValueError, TypeError) as error:
        raise InputError(f"A design matrix must hold numbers, and a formula needs a sample sheet: {error}") from error
    if matrix.ndim != 2 or len(matrix) != len(sheet):
        raise InputError(
            f"The design matrix needs a row for each of the {len(sheet)} samples, but has shape {matrix.shape}."
        )
    names = (
        tuple(map(str, given.columns))
        if isinstance(given, pd.DataFrame)
        else tuple(f"x{i}" for i in range(matrix.shape[1]))
    )
    return Design(_checked(matrix, names, sheet), names, sheet, np.zeros(len(names)), None, (), {}, (), None)


class _Rows:
    def __init__(self, spec: Any) -> None:
        self.spec = spec

    def __call__(self, samples: pd.DataFrame) -> Any:
        return self.spec.get_model_matrix(samples, context=_R_NAMES)


@lru_cache(maxsize=64)
def _parse(text: str) -> tuple[SimpleFormula, dict[str, tuple[str, ...]]]:
    """The formula, and the columns that each of its factors reads."""
    try:
        formula = Formula(re.sub(r"`[^`]*`|\^|\bas\.factor\(", _from_r, text))
    except (FormulaicError, SyntaxError) as error:
        raise InputError(f"The design {text!r} is not a valid formula: {str(error).splitlines()[0]}") from error
    if not isinstance(formula, SimpleFormula):
        raise InputError(f"The design {text!r} should have nothing left of '~' and no '|', as in '~ batch + group'.")
    return formula, {part.expr: _columns_read(part) for term in formula for part in term.factors}


def _from_r(found: re.Match[str]) -> str:
    """R's spellings, outside backticks. In Python, ``^`` would be exclusive or."""
    return {"^": "**", "as.factor(": "factor("}.get(found[0], found[0])


def _columns_read(part: Any) -> tuple[str, ...]:
    if part.eval_method.value == "lookup":
        return (part.expr,)
    # Formulaic's own list of variables misses those inside transforms that keep state, such as scale().
    quoted_names = re.findall(r"`([^`]*)`", part.expr)
    nodes = list(ast.walk(ast.parse(re.sub(r"`[^`]*`", "0", part.expr).strip(), mode="eval")))
    functions = [node.func for node in nodes if isinstance(node, ast.Call)]
    names = (node.id for node in nodes if isinstance(node, ast.Name) and node not in functions)
    return tuple(sorted({*quoted_names, *(name for name in names if name not in _MODULES)}))


def _notify_if_codes(name: str, factor: Factor) -> None:
    """Speak up for whole numbers that mostly repeat, as groups and donors do, or that count up as codes do."""
    levels = np.array(factor.levels)
    like_codes = len(levels) <= 0.6 * len(factor.codes) or np.ptp(levels) < 1.2 * len(levels)
    if (levels % 1 == 0).all() and 2 < len(levels) < len(factor.codes) and like_codes:
        notify(
            f"Column {name!r} holds the numbers {listing((f'{level:g}' for level in levels), 4)}, and was read as "
            "numeric: one slope. "
            f"If they are codes of groups, write C({quoted(name)}) in the design."
        )


def _require_size(coefficients: int) -> None:
    if not 0 < coefficients <= MOST_COEFFICIENTS:
        raise InputError(
            f"A design can have from 1 to {MOST_COEFFICIENTS:,} coefficients, and this one has {coefficients:,}."
        )


def _checked(matrix: Floats, names: tuple[str, ...], sheet: pd.DataFrame) -> Floats:
    _require_size(len(names))
    samples, columns = np.nonzero(~np.isfinite(matrix))
    if len(samples):
        raise InputError(
            f"The design has no finite value of {names[columns[0]]!r} for "
            f"{listing(sheet.index[samples[columns == columns[0]]])}."
        )
    return np.ascontiguousarray(matrix)


def _centred(design: Design) -> Design:
    means, spreads = design.matrix.mean(axis=0), design.matrix.std(axis=0)
    far = (np.abs(means) > _FAR * spreads) & (spreads > 0) & design.matrix.all(axis=0)
    if design.intercept is None or not far.any():
        return design
    return replace(design, matrix=design.matrix - means * far, centres=means * far)


def _require_full_rank(design: Design) -> None:
    lengths = np.linalg.norm(design.matrix, axis=0)
    if not lengths.all():
        raise InputError(
            f"No sample informs {listing(np.array(design.coefficients)[lengths == 0])}: that combination of levels "
            "does not occur. "
            "Drop the interaction, or join its columns into one column of groups."
        )
    scaled = design.matrix / lengths
    eigenvalues, directions = np.linalg.eigh(scaled.T @ scaled)
    if eigenvalues[0] > _SINGULAR:
        return
    involved = set(np.flatnonzero(np.abs(directions[:, eigenvalues <= _SINGULAR]).max(axis=1) > 1e-5).tolist())
    terms = [term for term in design.terms if involved & set(term.coefficients)]
    names = [term.name for term in terms] or [design.coefficients[i] for i in sorted(involved)]
    message = (
        f"The design is confounded: the effects of {listing(names)} cannot be told apart, since one follows from the "
        "others. Drop one."
    )
    finest = max(terms, key=lambda term: len(term.coefficients), default=None)
    if finest and len(terms) > 1 and len(finest.coefficients) > 2 and len(finest.columns) == 1:
        donor = finest.columns[0]
        if donor in design.factors and len(design.factors[donor].levels) < len(design.matrix):
            message += (
                f" If {donor!r} marks repeated samples of one donor, drop it and use Voom(block={donor!r}), or "
                f"--method voom --block {donor}."
            )
    raise InputError(message)
