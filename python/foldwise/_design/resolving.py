"""From what a user wants compared to weights on the coefficients."""

import re
from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_scalar

from foldwise._base.arrays import Floats
from foldwise._design import meaning
from foldwise._design.arithmetic import Vocabulary, parse_combination
from foldwise._design.cells import Axis, Case, axis_of, comparing, is_plain_slope, made_groups_term, where
from foldwise._design.contrast import Contrast, ContrastLike, names_columns, names_levels
from foldwise._design.formula import columns_of, find_term
from foldwise._design.model import Design
from foldwise._design.whole_term import whole_term
from foldwise._io.columns import find_level, matching_name, quoted
from foldwise.errors import InputError, listing


def resolve_contrast(design: Design, contrast: ContrastLike, at: Case | None = None) -> Contrast:
    at = {matching_name(name, design.sheet.columns) or name: value for name, value in (at or {}).items()}
    if isinstance(contrast, str):
        return (
            whole_term(design, contrast, at) if _names_a_term(design, contrast) else _arithmetic(design, contrast, at)
        )
    # A list of three is three contrasts, unless it starts with a column.
    if names_levels(contrast) and (not isinstance(contrast, list) or _names_a_term(design, contrast[0])):
        name, numerator, denominator = list(contrast)
        return _two_sides(design, str(name), numerator, denominator, at)
    if isinstance(contrast, tuple | list) and not all(isinstance(part, Real) for part in contrast):
        if isinstance(contrast, tuple) and all(map(is_scalar, contrast)):
            raise InputError(f"A contrast of two levels is (column, numerator, denominator), not {contrast!r}.")
        parts = [resolve_contrast(design, part, at) for part in contrast]
        if len(parts) == 1:
            return parts[0]
        return Contrast("; ".join(part.label for part in parts), np.vstack([part.weights for part in parts]))
    if at:
        raise InputError("at= goes with a contrast that names a column, not with weights.")
    return _given_weights(design, contrast)


def _names_a_term(design: Design, name: str) -> bool:
    if design.formula is None:
        return False
    if find_term(design, name) or name in design.columns:
        return True
    parts = (part.strip() for part in re.split(r"(?<!:):(?!:)", name))
    return name not in design.coefficients and (
        names_columns(name, design.sheet) or all(find_term(design, x) or names_columns(x, design.sheet) for x in parts)
    )


def _two_sides(design: Design, name: str, numerator: Any, denominator: Any, at: Case) -> Contrast:
    if design.formula is None:
        raise InputError(
            f"With a design matrix, give the contrast as weights on its columns: {listing(design.coefficients)}."
        )
    column, *others = columns_of(design, name)
    made = made_groups_term(design, name if others else column)
    if others and not made:
        raise InputError(
            f"Two levels are compared within one column. Name one of {listing([column, *others])}, and fix the rest "
            "with at=."
        )
    if is_plain_slope(design, column):
        raise InputError(
            f"Column {column!r} was read as numeric, so it has a slope and no levels. To compare {numerator!r} with "
            f"{denominator!r} as groups, write C({quoted(column)}) in the design; for the slope, give {column!r} alone "
            "as the contrast."
        )
    sides = [[side] if is_scalar(side) else list(side) for side in (numerator, denominator)]
    axis = axis_of(design, made.name if made else column)
    if not others and column in design.factors and any(matching_name(x, axis.levels) is None for x in sides[0]):
        axis = axis_of(design, column)
    above, below = ([*dict.fromkeys(find_level(axis.name, axis, level) for level in side)] for side in sides)
    if not (above and below):
        raise InputError("Each side of a contrast needs a group.")
    if both := set(above) & set(below):
        raise InputError(f"The contrast compares {axis.levels[min(both)]!r} with itself.")
    cells: meaning.Cells = {(code,): 1 / len(above) if code in above else -1 / len(below) for code in above + below}
    shown = (", ".join(str(axis.levels[code]) for code in side) for side in (above, below))
    return _of_cells(design, [axis], cells, at, "{}: {} vs {}".format(axis.name, *shown))


def _of_cells(design: Design, axes: list[Axis], cells: meaning.Cells, at: Case, label: str) -> Contrast:
    """A weighted sum of cells. If that is one level against another, it is known as such, for the tests of groups."""
    cases = [
        {k: v for axis, code in zip(axes, cell, strict=True) for k, v in axis.cases[code].items()} for cell in cells
    ]
    weights = comparing(design, cases, np.array([list(cells.values())]), at)
    names, words = tuple(axis.name for axis in axes), meaning.of_cells(axes, cells, at)
    contrast = Contrast(f"{label}{where(at)}", weights, at=at, meaning=words, axes=names, cells=tuple(cells))
    if sorted(cells.values()) != [-1, 1] or not set(names) <= set(design.factors):
        return contrast
    above, below = sorted(cells, key=cells.__getitem__, reverse=True)
    varied, *more = (place for place in range(len(axes)) if above[place] != below[place])
    if more:
        return contrast
    axis, pair = axes[varied], (above[varied], below[varied])
    at = {
        **at,
        **{other.name: other.levels[code] for other, code in zip(axes, above, strict=True) if other is not axis},
    }
    label = f"{axis.name}: {axis.levels[pair[0]]} vs {axis.levels[pair[1]]}{where(at)}"
    return Contrast(label, weights, (axis.name,), pair, at, words, (axis.name,), (pair[:1], pair[1:]))


def _arithmetic(design: Design, text: str, at: Case) -> Contrast:
    if text in design.coefficients and not at:
        return _given_weights(design, {text: 1.0})
    made = [term.name for term in design.terms if made_groups_term(design, term.name)]
    columns = [name for name in design.columns if name in design.factors or not made_groups_term(design, name)]
    axes = {name: axis_of(design, name) for name in [*columns, *made]}
    # A slope has no levels. Its numbers are read only within a cell, to say so.
    named = {
        name: x.levels for name, x in axes.items() if ":" in text or name in made or not is_plain_slope(design, name)
    }
    combination = parse_combination(text, Vocabulary(named, design.coefficients))
    on_coefficients = combination.on_coefficients()
    try:
        names, cells = combination.on_cells()
        if not cells or abs(sum(cells.values())) > 1e-8 * max(map(abs, cells.values())):
            raise InputError(
                f"The weights in the contrast {text!r} must add up to zero and not all be zero, as in 'a - b' or "
                "'a - (b + c) / 2'. Otherwise it would test the level of expression, and not a difference."
            )
        if slopes := [name for name in names if name not in made and is_plain_slope(design, name)]:
            raise InputError(
                f"Column {slopes[0]!r} was read as numeric, so it has a slope and no levels. To compare its values as "
                f"groups, write C({quoted(slopes[0])}) in the design."
            )
        contrast = _of_cells(
            design, [axes[name] for name in names], cells, at, f"{':'.join(names)}: {combination.text}"
        )
    except InputError:
        if on_coefficients is None or at:
            raise
        contrast = _given_weights(design, on_coefficients, combination.text)
    return replace(contrast, label=f"{combination.title} ({contrast.label})") if combination.title else contrast


def _given_weights(design: Design, given: Any, label: str | None = None) -> Contrast:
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
    label = label or "; ".join(_spelled(design, row) for row in weights)
    return weights_contrast(design, label, design.centred(np.ascontiguousarray(weights)))


def weights_contrast(design: Design, label: str, weights: Floats) -> Contrast:
    """A contrast of these weights on the columns of `Design.matrix`, with what they amount to."""
    if len(weights) > 1:
        return Contrast(label, weights)
    columns, cells = meaning.cells_compared(design, weights[0])
    if not cells:
        return Contrast(label, weights, meaning=meaning.of_weights(design, weights[0], _spelled(design, weights[0])))
    words = meaning.of_cells([axis_of(design, column) for column in columns], cells, {})
    return Contrast(label, weights, meaning=words, axes=columns, cells=tuple(cells))


def _spelled(design: Design, weights: Floats) -> str:
    return " ".join(f"{weights[place]:+g} {design.coefficients[place]}" for place in np.flatnonzero(weights))
