"""Quantile normalisation."""

from typing import Any

import numpy as np
import pandas as pd

from foldwise._checks import numeric_matrix
from foldwise._core.normalize import quantile_normalised
from foldwise._matrix import Matrix
from foldwise.errors import InputError, listing


def quantile(values: Any) -> Any:
    """Give every sample the same distribution (Bolstad et al., 2003), as limma's ``normalizeQuantiles`` does.

    Parameters
    ----------
    values
        Genes x samples, usually on a log scale. Equal values stay equal, and missing values stay missing.

    Examples
    --------
    >>> quantile([[1.0, 30.0], [2.0, 10.0], [3.0, 20.0]])
    array([[ 5.5, 16.5],
           [11. ,  5.5],
           [16.5, 11. ]])
    """
    labelled = isinstance(values, pd.DataFrame)
    matrix = numeric_matrix(values, "values") if labelled else Matrix.of(values)
    if not all(matrix.shape):
        raise InputError(f"There is nothing to normalise: {matrix.shape[0]} genes and {matrix.shape[1]} samples.")
    genes, samples = values.axes if labelled else map(pd.RangeIndex, matrix.shape)
    if (infinite := np.isinf(matrix.dense()).any(axis=0)).any():
        raise InputError(f"Values must be finite or missing, and are not in {listing(samples[infinite])}.")
    normalised = quantile_normalised(matrix)
    return pd.DataFrame(normalised, genes, samples, copy=False) if labelled else normalised
