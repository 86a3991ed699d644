"""A design given as a matrix, and what the matrix of any design must satisfy."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from foldwise._base.arrays import Floats
from foldwise._design.model import Design
from foldwise.errors import InputError, listing

MAX_COEFFICIENTS = 4000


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
    return Design(checked(matrix, names, sheet), names, sheet, np.zeros(len(names)), None, (), {}, ())


def require_size(coefficients: int) -> None:
    if not 0 < coefficients <= MAX_COEFFICIENTS:
        raise InputError(
            f"A design can have from 1 to {MAX_COEFFICIENTS:,} coefficients, and this one needs {coefficients:,}."
        )


def checked(matrix: Floats, names: tuple[str, ...], sheet: pd.DataFrame) -> Floats:
    require_size(len(names))
    samples, columns = np.nonzero(~np.isfinite(matrix))
    if len(samples):
        raise InputError(
            f"The design has no finite value of {names[columns[0]]!r} for "
            f"{listing(sheet.index[samples[columns == columns[0]]])}."
        )
    return np.ascontiguousarray(matrix)
