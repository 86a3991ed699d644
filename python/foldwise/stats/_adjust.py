"""Corrections for multiple testing."""

import numpy as np
from numpy.typing import ArrayLike

from foldwise._core import adjust as core
from foldwise._matrix import Floats
from foldwise.errors import InputError, require_choice

ADJUSTMENTS = ("bh", "by", "holm", "bonferroni")


def adjust(pvalues: ArrayLike, method: str = "bh") -> Floats:
    """Adjust p-values for the number of genes tested, as R's ``p.adjust`` does.

    Parameters
    ----------
    pvalues
        One for each gene. NaN marks an untested gene: it stays NaN and is not counted.
    method
        ``"bh"`` controls the false discovery rate (Benjamini and Hochberg, 1995), and ``"by"`` does so under any
        dependence (Benjamini and Yekutieli, 2001). ``"holm"`` and ``"bonferroni"`` control the chance of any error.

    Examples
    --------
    >>> adjust([0.01, float("nan"), 0.04])
    array([0.02,  nan, 0.04])
    """
    require_choice("method", method, ADJUSTMENTS)
    values = np.asarray(pvalues, dtype=float)
    if (outside := (values < 0) | (values > 1)).any():
        raise InputError(
            f"P-values lie between 0 and 1, but number {np.argmax(outside) + 1} is {values[outside][0]:g}."
        )
    return core.adjust(values.ravel(), method).reshape(values.shape)
