"""From what a user wants compared to weights on the coefficients."""

import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import product
from math import prod
from numbers import Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_scalar

from foldwise._base.arrays import Floats, Mask, Positions
from foldwise._base.codes import combined
from foldwise._design import meaning
from foldwise._design.arithmetic import Vocabulary, parse_combination
from foldwise._design.cells import Axis, Case, axis_of, comparing, is_plain_slope, made_groups_term, where
from foldwise._design.formula import columns_of, find_term, variable_values
from foldwise._design.groups import Groups
from foldwise._design.model import Design, Term
from foldwise._io.columns import find_level, matching_name, quoted
from foldwise.errors import InputError, listing

ContrastLike: TypeAlias = str | Sequence[Any] | Mapping[str, float] | pd.Series | pd.DataFrame | np.ndarray[Any, Any]


@dataclass(frozen=True, eq=False)
class Contrast:
    label: str
    weights: Floats
    """A row for each combination of the coefficients of `Design.matrix`."""
    columns: tuple[str, ...] = ()
    """The columns of the sheet, where two of their levels or their whole term are compared. Otherwise empty."""
    levels: tuple[int, int] | None = None
    """The codes of the numerator and the denominator, where two levels are compared."""
    at: Case = field(default_factory=dict)
    meaning: str | None = None
    """Follows "A positive log2 fold change means". None for several rows."""
    axes: tuple[str, ...] = ()
    """The columns or terms whose groups are compared, however the contrast was written."""
    cells: tuple[tuple[int, ...], ...] | None = None
    """The compared groups, each as a code for each axis. None for all that there are."""

    def about(self, design: Design) -> tuple[str, ...]:
        """The columns of the sheet that the contrast goes by, or else the design's variable."""
        own = self.columns or [column for name in self.axes for column in columns_of(design, name)]
        return tuple(dict.fromkeys([*own, *self.at])) or design.variable

    def samples(self, design: Design) -> Mask:
        """The samples that are compared. The others only inform the variances and the other terms."""
        return self.groups(design)[0] >= 0

    def group_sizes(self, design: Design) -> dict[str, int]:
        """How many samples each compared group has. It is empty where the contrast compares no groups."""
        codes, names = self.groups(design)
        return dict(zip(names, np.bincount(codes[codes >= 0], minlength=len(names)).tolist(), strict=False))

    def describe_samples(self, design: Design) -> str:
        """Such as ``12: 4 b, 4 a, 4 in other groups (c)``."""
        total, within = len(design.matrix), self._within(design)
        parts = [f"{size} {name}" for name, size in self.group_sizes(design).items()]
        parts = (
            [textwrap.shorten(", ".join(parts), 200)] if parts else [f"{within.sum()} compared"] * (not within.all())
        )
        if (others := within & ~self.samples(design)).any():
            axes = [axis_of(design, name) for name in self.axes]
            cells = sorted(set(zip(*(axis.codes[others].tolist() for axis in axes), strict=True)))
            names = textwrap.shorten(", ".join(_cell_name(axes, cell) for cell in cells), 100)
            parts.append(f"{others.sum()} in other groups ({names})")
        if not within.all():
            parts.append(
                f"{(~within).sum()} at other values of {' or '.join(x for x in self.at if x in design.factors)}"
            )
        return f"{total}: {', '.join(parts)}" if parts else str(total)

    def _within(self, design: Design) -> Mask:
        within = np.ones(len(design.matrix), dtype=bool)
        for name, value in self.at.items():
            if factor := design.factors.get(name):
                within &= factor.codes == find_level(name, factor, value)
        return within

    def groups(self, design: Design) -> tuple[Positions, list[str]]:
        """Each sample's place among the compared groups, or -1; and their names."""
        axes, within = [axis_of(design, name) for name in self.axes], self._within(design)
        if not axes:
            return np.where(within, 0, -1), []
        joint = combined((axis.codes for axis in axes), len(within))
        present = [tuple(int(axis.codes[x]) for axis in axes) for x in np.unique(joint, return_index=True)[1]]
        places = {cell: place for place, cell in enumerate(self.cells or present)}
        codes = np.array([places.get(cell, -1) for cell in present])[joint]
        return np.where(within, codes, -1), [_cell_name(axes, cell) for cell in places]


def _cell_name(axes: Sequence[Axis], cell: tuple[int, ...]) -> str:
    if len(axes) == 1:
        return axes[0].named(cell[0])
    return ":".join(str(axis.levels[code]) for axis, code in zip(axes, cell, strict=True))


def is_pair(contrast: object) -> bool:
    """Whether this is ``(column, numerator, denominator)``, each of them one name."""
    return names_levels(contrast) and all(map(is_scalar, contrast))  # type: ignore[call-overload]


def names_levels(contrast: object) -> bool:
    """Whether this is ``(column, numerator, denominator)``, where either may be a list of groups."""
    return (
        isinstance(contrast, tuple | list)
        and len(contrast) == 3
        and isinstance(contrast[0], str)
        and all(is_scalar(x) or (is_list_like(x) and not isinstance(x, Mapping | pd.DataFrame)) for x in contrast)
        and (isinstance(contrast, tuple) or not any(map(is_pair, contrast)))
        and all(is_scalar(x) or all(map(is_scalar, x)) for x in contrast)
    )


def names_columns(name: str, sheet: pd.DataFrame) -> bool:
    """Whether this is a column of the sheet, or several that colons join."""
    parts = [name] if matching_name(name, sheet.columns) else [part.strip(" `") for part in name.split(":")]
    return all(matching_name(part, sheet.columns) is not None for part in parts)


def resolve_contrast(design: Design, contrast: ContrastLike, at: Case | None = None) -> Contrast:
    at = {matching_name(name, design.sheet.columns) or name: value for name, value in (at or {}).items()}
    if isinstance(contrast, str):
        return (
            _whole_term(design, contrast, at) if names_a_term(design, contrast) else _arithmetic(design, contrast, at)
        )
    if names_levels(contrast) and not (isinstance(contrast, list) and _are_contrasts(design, contrast)):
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


def names_a_term(design: Design, name: str) -> bool:
    if design.formula is None:
        return False
    if find_term(design, name) or name in design.columns:
        return True
    parts = (part.strip() for part in re.split(r"(?<!:):(?!:)", name))
    return name not in design.coefficients and (
        names_columns(name, design.sheet) or all(find_term(design, x) or names_columns(x, design.sheet) for x in parts)
    )


def _are_contrasts(design: Design, parts: list[Any]) -> bool:
    """Whether a list of three is three contrasts, and not a column with two of its levels."""
    if not all(isinstance(part, str) for part in parts):
        return False
    return not names_a_term(design, parts[0]) or all(
        names_a_term(design, part) and part in design.columns and parts[0] not in design.factors for part in parts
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
    cells = {(code,): 1 / len(above) for code in above} | {(code,): -1 / len(below) for code in below}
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


def _whole_term(design: Design, name: str, at: Case) -> Contrast:
    columns, named = columns_of(design, name), find_term(design, name)
    name = named.name if named else ":".join(columns) if names_columns(name, design.sheet) else name
    involved = [term for term in design.terms if set(columns) <= set(term.columns)]
    if not involved:
        raise InputError(
            f"The design {design.formula!r} has no term {name!r}. Its terms are "
            f"{listing(term.name for term in design.terms)}."
        )
    made = made_groups_term(design, name)
    numbers = [] if made else [column for column in columns if column not in design.factors]
    axes = [axis_of(design, x) for x in ([made.name] if made else columns) if x not in numbers]
    own = [named] if named and name not in design.columns else involved
    coefficients = [place for term in own for place in term.coefficients]
    nesting = [] if made else _nesting(design, columns, len(coefficients), axes)
    is_highest = not at and all(len(term.columns) == len(columns) for term in involved)
    # Other codings than the usual one have coefficients that are not differences from the first level.
    is_usual = not any(re.search(r"\[([SHD]\.|\.[LQC]\])", design.coefficients[place]) for place in coefficients)
    if is_highest and (nesting or (numbers and is_usual and not _lacking(design, columns))):
        weights = np.eye(len(design.coefficients))[coefficients]
    else:
        nesting, weights = [], _differences(design, axes, numbers, at)
    if nesting:
        detail = f"any effect within the levels of {', '.join(nesting)}"
    elif len(axes) + len(numbers) > 1:
        detail = "interaction"
    elif axes:
        detail = f"{axes[0].levels[1]} vs {axes[0].levels[0]}" if len(axes[0].levels) == 2 else "all levels"
    else:
        detail = "slope" if len(weights) == 1 else "any change"
    words = _term_meaning(own, axes, numbers, at) if len(weights) == 1 else None
    plain = () if made and set(columns) & set(design.factors) else columns
    return Contrast(f"{name}: {detail}{where(at)}", weights, plain, None, at, words, tuple(x.name for x in axes))


def _lacking(design: Design, columns: tuple[str, ...]) -> list[str]:
    """The factors without which the term is not in the design, so that its own coefficients hold lower effects too."""
    terms = {frozenset(term.columns) for term in design.terms}
    return [column for column in columns if column in design.factors and frozenset(columns) - {column} not in terms]


def _nesting(design: Design, columns: tuple[str, ...], coefficients: int, axes: list[Axis]) -> list[str]:
    """The factors within whose levels a term is nested, as `batch` is in ``~ batch + batch:group``."""
    terms = {frozenset(term.columns) for term in design.terms}
    has_lower_term = any(frozenset(columns) - {column} in terms for column in columns)
    exceeds_interaction = coefficients > prod(len(axis.levels) - 1 for axis in axes)
    return _lacking(design, columns) if has_lower_term and exceeds_interaction else []


def _term_meaning(terms: list[Term], axes: list[Axis], numbers: list[str], at: Case) -> str:
    if numbers or len(axes) > 2:
        simplest = min(terms, key=lambda term: len(term.columns)).name.split(":")
        spelled = [next((part for part in simplest if "(" in part and number in part), number) for number in numbers]
        return meaning.of_slope(list(dict.fromkeys(spelled)), axes, at)
    return meaning.of_cells(axes, {cell: (-1) ** cell.count(0) for cell in product([1, 0], repeat=len(axes))}, at)


def _differences(design: Design, axes: list[Axis], numbers: list[str], at: Case) -> Floats:
    """Each level against the first, or one unit of a number; in an interaction, differences of those differences."""
    steps = [(x.cases, np.column_stack([-np.ones(len(x.levels) - 1), np.eye(len(x.levels) - 1)])) for x in axes]
    steps += [_unit_steps(design, column) for column in numbers]
    cases = [{k: v for case in parts for k, v in case.items()} for parts in product(*(cases for cases, _ in steps))]
    return comparing(design, cases, reduce(np.kron, (weights for _, weights in steps)), at)


def _unit_steps(design: Design, column: str) -> tuple[tuple[Case, ...], Floats]:
    """Values of a numeric column, and the sums of them that move one of its functions by one, and the others not."""
    if is_plain_slope(design, column):
        return ({column: 0.0}, {column: 1.0}), np.array([[-1.0, 1.0]])
    values = variable_values(design, column)
    if any(len(variable.columns) > 1 for variable in values):
        raise InputError(
            f"{column!r} is combined with other columns in the design, so it has no slope of its own. Give weights on "
            f"{listing(design.coefficients)}."
        )
    numbers, firsts = np.unique(design.sheet[column].to_numpy(dtype=float), return_index=True)
    functions = [x.coded(full=False)[1][x.codes] if isinstance(x, Groups) else x for x in values.values()]
    basis = np.hstack(functions)[firsts]
    centred = basis - basis.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return tuple({column: number} for number in numbers.tolist()), np.linalg.pinv(centred / lengths) / lengths[:, None]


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
