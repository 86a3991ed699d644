"""A design given as an R-style formula."""

import ast
import re
from functools import lru_cache, partial
from math import prod
from typing import Any

import numpy as np
import pandas as pd
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.transforms import TRANSFORMS

from foldwise._design.matrix import checked, require_size
from foldwise._design.model import Design, Factor, Term
from foldwise._design.random import checked_random, random_columns, split_random
from foldwise._io.columns import (
    as_factor,
    is_numeric,
    quoted,
    require_columns,
    require_complete,
    require_distinct_levels,
)
from foldwise.errors import InputError, listing, notify

_R_NAMES = {"factor": TRANSFORMS["C"]}
_MODULES = ("np", "contr")
_AS_GROUPS = re.compile(r"(?:C|factor)\((\w+|`[^`]+`)[,)]")


class InertFormula(str):
    """A formula from a file that may hold code. It can be shown, and is never evaluated."""

    def __str__(self) -> str:
        return self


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


def formula_columns(design: object) -> list[str]:
    """The columns of the sheet that a formula reads. A matrix reads none."""
    if not isinstance(design, str):
        return []
    fixed = [column for columns in _parse(design)[1].values() for column in columns]
    return list(dict.fromkeys([*fixed, *random_columns(split_random(design)[1])]))


def from_formula(text: str, sheet: pd.DataFrame) -> Design:
    if isinstance(text, InertFormula):
        raise InputError(f"This needs the saved formula {text!r}, which may hold code. Fit again from the counts.")
    formula, reads = _parse(text)
    used = formula_columns(split_random(text)[0])
    require_columns(sheet, used)
    # The expressions that stand for the groups of a column, and that column.
    as_groups = {name: name for name in used if name in reads and not is_numeric(sheet[name])}
    as_groups |= {expression: found[1].strip("`") for expression in reads if (found := _AS_GROUPS.match(expression))}
    grouped = set(as_groups.values())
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
            data[name] = column.to_numpy(dtype=np.int64 if name in grouped and column.dtype.kind in "iu" else float)
        else:
            require_distinct_levels(column, factor)
            data[name] = pd.Categorical.from_codes(factor.codes, factor.levels)
        factors[name] = factor
    # Crossed factors could fill the memory, so the fewest coefficients that they can have are counted first.
    widths = {expression: len(factors[name].levels) - 1 for expression, name in as_groups.items()}
    require_size(sum(prod(widths.get(part.expr, 1) for part in term.factors) for term in formula))
    table = pd.DataFrame(data, index=pd.RangeIndex(len(sheet)))
    matrix = _evaluated(text, formula, table, output="numpy", na_action="ignore")
    spec = matrix.model_spec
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
        matrix=checked(np.array(matrix, dtype=float), tuple(spec.column_names), sheet),
        coefficients=tuple(spec.column_names),
        sheet=sheet,
        centres=np.zeros(matrix.shape[1]),
        formula=text.strip(),
        terms=tuple(term for term in terms if term.columns),
        factors={name: factor for name, factor in factors.items() if name in grouped},
        variable=(),
        evaluate=partial(_rows_of, text, spec, table.dtypes),
        random=checked_random(split_random(text)[1], sheet),
    )


def _evaluated(text: str, spec: Any, table: pd.DataFrame, **options: str) -> Any:
    try:
        with np.errstate(all="ignore"):
            return spec.get_model_matrix(table, context=_R_NAMES, **options)
    except (FormulaicError, ValueError, TypeError) as error:
        raise InputError(f"The design {text!r} cannot be evaluated: {error}") from error


def _rows_of(text: str, spec: Any, types: pd.Series, samples: pd.DataFrame) -> Any:
    """Formulaic tells groups from numbers by a column's type, so that must be as it was."""
    return _evaluated(text, spec, samples.astype(types))


@lru_cache(maxsize=64)
def _parse(text: str) -> tuple[SimpleFormula, dict[str, tuple[str, ...]]]:
    """The formula, and the columns that each of its factors reads."""
    try:
        formula = Formula(re.sub(r"`[^`]*`|\^|\bas\.factor\(", _from_r, split_random(text)[0]))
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
            f"numeric: one slope. If they are codes of groups, write C({quoted(name)}) in the design."
        )
