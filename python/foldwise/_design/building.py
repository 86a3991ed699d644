"""Building a design from a formula or a matrix, and refusing those that cannot be fitted."""

from contextlib import suppress
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foldwise._design.formula import columns_of, from_formula
from foldwise._design.matrix import from_matrix
from foldwise._design.model import Design
from foldwise.errors import InputError, listing

DesignLike: TypeAlias = str | pd.DataFrame | ArrayLike

# An eigenvalue of the columns' correlations below this would leave the per-gene systems under five digits.
_SINGULAR = 1e-11
# A column whose mean is this many standard deviations from zero is centred.
_FAR = 30


def build_design(design: DesignLike, sheet: pd.DataFrame, variable: str | None = None) -> Design:
    """The checked design of these samples. `variable` defaults to the formula's last term."""
    built = _centred(unchecked_design(design, sheet))
    _require_full_rank(built)
    if built.formula is None:
        return built
    last = built.terms[-1].columns if built.terms else ()
    return replace(built, variable=last if variable is None else columns_of(built, variable))


def unchecked_design(design: DesignLike, sheet: pd.DataFrame) -> Design:
    """The design as it is written, which may be confounded."""
    return from_formula(design, sheet) if isinstance(design, str) else from_matrix(design, sheet)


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
                f" If {donor!r} marks repeated samples of one donor, drop it and use Voom(block={donor!r}), or "
                f"--method voom --block {donor}."
            )
    raise InputError(message)
