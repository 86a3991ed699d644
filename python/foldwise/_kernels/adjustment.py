"""Corrections for multiple testing."""

import numpy as np
from numpy.typing import ArrayLike

from foldwise._base.arrays import Floats
from foldwise._core import adjust as core
from foldwise._kernels.pi0 import null_share
from foldwise.errors import InputError, require_choice

ADJUSTMENTS = ("bh", "by", "holm", "bonferroni", "qvalue")


def adjust(pvalues: ArrayLike, method: str = "bh") -> Floats:
    """Adjust p-values for the number of genes tested, as R's ``p.adjust`` does.

    Parameters
    ----------
    pvalues
        One for each gene. NaN marks an untested gene: it stays NaN and is not counted.
    method
        ``"bh"`` controls the false discovery rate (Benjamini and Hochberg, 1995), and ``"by"`` does so under any
        dependence (Benjamini and Yekutieli, 2001). ``"holm"`` and ``"bonferroni"`` control the chance of any error.
        ``"qvalue"`` gives `qvalue`.

    Returns
    -------
    ndarray
        The adjusted values, in the shape of `pvalues`.

    Examples
    --------
    >>> adjust([0.01, float("nan"), 0.04])
    array([0.02,  nan, 0.04])
    """
    require_choice("method", method, ADJUSTMENTS)
    values = _checked(pvalues)
    if method == "qvalue":
        return null_share(values) * adjust(values)
    return core.adjust(values.ravel(), method).reshape(values.shape)


def qvalue(pvalues: ArrayLike) -> Floats:
    """Storey's q-values, as R's ``qvalue``: the BH values times `pi0` (Storey and Tibshirani, 2003).

    Parameters
    ----------
    pvalues
        One for each gene, or NaN if it is untested.

    Returns
    -------
    ndarray
        The q-values, in the shape of `pvalues`.

    Examples
    --------
    >>> qvalue([0.01, 0.04])
    array([0.02, 0.04])
    """
    return adjust(pvalues, "qvalue")


def pi0(pvalues: ArrayLike) -> float:
    """The share of genes that do not differ, as R's ``pi0est`` (Storey and Tibshirani, 2003). NaN is not counted.

    It is one, so that q-values are BH values, where the list cannot support an estimate: with fewer than 200 p-values,
    or if they stop short of 0.95 or fall away towards one, as they do after selection.

    Parameters
    ----------
    pvalues
        One for each gene.

    Returns
    -------
    float
        The share, up to one.

    Examples
    --------
    >>> round(pi0([0.0] * 500 + [(rank + 0.5) / 500 for rank in range(500)]), 2)
    0.5
    """
    return null_share(_checked(pvalues))


def _checked(pvalues: ArrayLike) -> Floats:
    try:
        values = np.asarray(pvalues, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"P-values must be numbers: {error}") from error
    if (outside := (values < 0) | (values > 1)).any():
        raise InputError(
            f"P-values lie between 0 and 1, but number {np.argmax(outside) + 1} is {values[outside][0]:g}."
        )
    return values
