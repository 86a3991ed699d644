"""Quantile normalisation."""

from typing import Any

import numpy as np

from foldwise._kernels.size_factors import quantile_normalised
from foldwise.errors import InputError, listing
from foldwise.normalize._table import Table


def quantile(values: Any) -> Any:
    """Give every sample the same distribution (Bolstad et al., 2003), as limma's ``normalizeQuantiles`` does.

    Parameters
    ----------
    values
        Genes x samples, usually on a log scale. Equal values stay equal, and missing values stay missing.

    Returns
    -------
    DataFrame or ndarray
        Genes x samples, labelled if the input was.

    Examples
    --------
    >>> import foldwise as fw
    >>> fw.normalize.quantile([[1.0, 30.0], [2.0, 10.0], [3.0, 20.0]])
    array([[ 5.5, 16.5],
           [11. ,  5.5],
           [16.5, 11. ]])
    """
    table = Table(values)
    if not all(table.values.shape):
        raise InputError(f"There is nothing to normalise: {len(table.genes)} genes and {len(table.samples)} samples.")
    if (infinite := np.isinf(table.values.dense()).any(axis=0)).any():
        raise InputError(f"Values must be finite or missing, and are not in {listing(table.samples[infinite])}.")
    return table.by_cell(quantile_normalised(table.values))
