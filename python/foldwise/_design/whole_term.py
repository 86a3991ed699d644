"""The contrast of a whole term: all levels of a factor, a slope, a curve or an interaction."""

import re
from itertools import product
from math import prod

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._design import meaning
from foldwise._design.cells import Axis, Case, axis_of, comparing, is_plain_slope, made_groups_term, where
from foldwise._design.contrast import Contrast, names_columns
from foldwise._design.formula import columns_of, find_term, variable_values
from foldwise._design.groups import Groups
from foldwise._design.model import Design, Term
from foldwise.errors import InputError, listing


def whole_term(design: Design, name: str, at: Case) -> Contrast:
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
    combinations = steps[0][1]
    for _, weights in steps[1:]:
        combinations = np.kron(combinations, weights).astype(float)
    return comparing(design, cases, combinations, at)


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
