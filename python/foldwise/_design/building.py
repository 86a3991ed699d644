"""Building a design from a formula or a matrix, and refusing those that cannot be fitted."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foldwise._base.arrays import Floats
from foldwise._design.formula import columns_of, from_formula, random_terms
from foldwise._design.matrix import from_matrix
from foldwise._design.model import Design, Term
from foldwise._io.columns import as_factor, is_numeric, missing_cells, quoted
from foldwise.errors import InputError, listing, muted, notify

DesignLike: TypeAlias = str | pd.DataFrame | ArrayLike

# An eigenvalue of the columns' correlations below this would leave the per-gene systems under five digits.
_SINGULAR = 1e-11
# A column whose mean is this many standard deviations from zero is centred.
_FAR = 30
# Nested donors give a coefficient for each donor in each group. Far more than that are factors crossed by mistake.
_MAX_COEFFICIENTS_A_SAMPLE = 12


def build_design(design: DesignLike, sheet: pd.DataFrame, variable: str | None = None) -> Design:
    """The checked design of these samples. `variable` defaults to the formula's last term."""
    built = unchecked_design(design, sheet)
    if built.formula is not None:
        last = built.terms[-1].columns if built.terms else ()
        built = _without_empty_cells(replace(built, variable=last if variable is None else columns_of(built, variable)))
    built = _centred(built)
    _require_full_rank(built)
    return built


def saved_design(
    sheet: pd.DataFrame,
    *,
    matrix: Floats,
    centres: Floats,
    coefficients: Sequence[str],
    formula: str | None,
    terms: Sequence[Term],
    factors: Collection[str],
    variable: Sequence[str],
    sorted_levels: bool,
) -> Design:
    """A design as it was stored, even if its formula would now be refused or read otherwise.

    With `sorted_levels`, groups are in the plain order of their text, and a word such as ``N/A`` is a group.
    """
    if sorted_levels:
        sheet = sheet.copy()
        for name, column in sheet.items():
            if not is_numeric(column) and column.notna().all() and (name in factors or missing_cells(column).any()):
                sheet[name] = _sorted_groups(column)
    design = build_design(pd.DataFrame(matrix, columns=list(coefficients)), sheet)
    for term in terms:
        known = set(term.columns) <= set(sheet.columns) and set(term.coefficients) <= set(range(len(coefficients)))
        if not (known and term.columns and isinstance(term.name, str)):
            raise ValueError(f"the term {term.name} does not fit the design")
    groups = {name: as_factor(sheet[name]) for name in factors}
    if formula is not None:
        # The formula may give the levels another order.
        with suppress(InputError), muted():
            groups |= {name: x for name, x in from_formula(formula, sheet).factors.items() if name in groups}
    return replace(
        design,
        matrix=np.ascontiguousarray(matrix, dtype=float),
        centres=np.asarray(centres, dtype=float).reshape(len(coefficients)),
        formula=formula,
        terms=tuple(terms),
        factors=groups,
        variable=tuple(variable),
        random=() if formula is None or sorted_levels else random_terms(formula, sheet),
    )


def _sorted_groups(column: pd.Series) -> pd.Categorical:
    cells = column.tolist()
    if any(isinstance(cell, str) for cell in cells):
        cells = [str(cell).strip() for cell in cells]
    return pd.Categorical(cells, sorted(set(cells)), ordered=True)


def unchecked_design(design: DesignLike, sheet: pd.DataFrame) -> Design:
    """The design as it is written, which may be confounded."""
    return from_formula(design, sheet) if isinstance(design, str) else from_matrix(design, sheet)


def _without_empty_cells(design: Design) -> Design:
    """Drop the coefficients that an interaction has too many of because some combinations of levels do not occur.

    That is how donors within groups of unequal size are fitted. A crossing that the study is about must be whole.
    """
    if len(design.coefficients) > _MAX_COEFFICIENTS_A_SAMPLE * len(design.matrix):
        return design
    dropped: list[int] = []
    terms = {frozenset(term.columns) for term in design.terms}
    for term in design.terms:
        columns, grouped = frozenset(term.columns), [column for column in term.columns if column in design.factors]
        is_crossed = all(columns - {column} in terms for column in columns)
        if len(grouped) < 2 or (is_crossed and columns >= set(design.variable)):
            continue
        if design.groups(grouped).max() + 1 < np.prod([len(design.factors[column].levels) for column in grouped]):
            lower = [place for other in design.terms if set(other.columns) < columns for place in other.coefficients]
            mean = [] if design.intercept is None else [design.intercept]
            dropped += _dependent(design, mean + lower, term.coefficients)
    if dropped:
        notify(
            f"Left out of the design, since some combinations of levels do not occur: "
            f"{listing(design.coefficients[place] for place in dropped)}."
        )
    return design.without(set(dropped))


def _dependent(design: Design, given: list[int], candidates: Sequence[int]) -> list[int]:
    """The candidates whose columns follow from the given ones and from earlier candidates, by Gram-Schmidt."""
    rows = np.unique(design.matrix[:, [*given, *candidates]], axis=0)
    basis, rank, dependent = np.zeros((min(rows.shape), len(rows))), 0, []
    for place, column in zip([*given, *candidates], rows.T, strict=True):
        rest = column - basis[:rank].T @ (basis[:rank] @ column)
        if np.linalg.norm(rest) > 1e-7 * np.linalg.norm(column):
            basis[rank], rank = rest / np.linalg.norm(rest), rank + 1
        elif place in candidates:
            dependent.append(place)
    return dependent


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
            "does not occur. Drop the interaction, or join its columns into one column of groups."
        )
    scaled = design.matrix / lengths
    correlations = scaled.T @ scaled
    with suppress(np.linalg.LinAlgError):
        # This succeeds just if every eigenvalue is above the limit, and is far quicker than finding them.
        np.linalg.cholesky(correlations - _SINGULAR * np.eye(len(lengths)))
        return
    eigenvalues, directions = np.linalg.eigh(correlations)
    singular = eigenvalues <= max(_SINGULAR, eigenvalues[0])
    involved = set(np.flatnonzero(np.abs(directions[:, singular]).max(axis=1) > 1e-5).tolist())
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
                f" If {donor!r} marks repeated samples of one donor, write (1 | {quoted(donor)}) in its place, or drop "
                f"it and use Voom(block={donor!r}) (--method voom --block {donor})."
            )
    raise InputError(message)
