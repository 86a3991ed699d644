"""SciPy's ``mannwhitneyu``."""

from functools import partial
from math import prod
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, special

# Bound now, so that it stays SciPy's own after `scipy.stats.mannwhitneyu = fw.dropin.mannwhitneyu`.
from scipy.stats import mannwhitneyu as scipy_mannwhitneyu

from foldwise._base.arrays import Floats, Mask, Matrix
from foldwise._kernels.scores import u_distribution, u_statistics
from foldwise.errors import InputError

# SciPy's "auto" is exact if a sample has no more values than this, and none tie.
_MAX_FOR_EXACT = 8
# Before 1.18, SciPy's correction for continuity gave a constant gene a two-sided p-value of one, and not NaN.
_ONE_IF_CONSTANT = np.lib.NumpyVersion(scipy.__version__) < "1.18.0.dev0"


class _Pair(NamedTuple):
    statistic: Any
    pvalue: Any


class MannwhitneyuResult(_Pair):
    """Unpacks as the statistic and the p-value."""

    zstatistic: Any
    """Only with ``method="asymptotic"``."""


def mannwhitneyu(
    x: ArrayLike,
    y: ArrayLike,
    use_continuity: bool = True,
    alternative: str = "two-sided",
    axis: int | tuple[int, ...] | None = 0,
    method: Any = "auto",
    *,
    nan_policy: str = "propagate",
    keepdims: bool = False,
) -> MannwhitneyuResult:
    """The Mann-Whitney U test, with the arguments and results of ``scipy.stats.mannwhitneyu``.

    Calls that leave nothing to speed up go to SciPy itself, so they get its errors and warnings: empty samples, shapes
    or options that it refuses, and a ``PermutationMethod``. For R's rules and for sparse matrices, see
    `foldwise.stats.rank_sum`.

    Parameters
    ----------
    x, y
        The two samples, which broadcast against each other except along `axis`.
    use_continuity
        Whether the normal approximation corrects for continuity.
    alternative
        ``"two-sided"``, or ``"greater"`` or ``"less"`` for `x` against `y`.
    axis, keepdims
        The axis or axes of the observations, and whether the result keeps them with length one.
    method
        ``"asymptotic"``, ``"exact"``, or ``"auto"``: exact if a sample has at most 8 values and none tie.
    nan_policy
        ``"propagate"``, ``"omit"`` or ``"raise"``.

    Returns
    -------
    MannwhitneyuResult
        The ``statistic`` U of `x` and the ``pvalue``; with ``method="asymptotic"``, the ``zstatistic`` too.

    Examples
    --------
    >>> float(mannwhitneyu([7, 8, 9], [1, 2, 3]).pvalue)
    0.1
    """
    if sparse.issparse(x) or sparse.issparse(y):
        raise InputError("Like SciPy's, mannwhitneyu takes no sparse matrices. foldwise.stats.rank_sum does.")
    by_scipy = partial(scipy_mannwhitneyu, use_continuity=use_continuity, alternative=alternative, method=method)
    samples = [np.atleast_1d(sample if np.ma.isMaskedArray(sample) else np.asarray(sample)) for sample in (x, y)]
    known = (
        use_continuity in (True, False)
        and str(alternative).lower() in ("two-sided", "greater", "less")
        and str(method).lower() in ("auto", "exact", "asymptotic")
        and nan_policy in ("propagate", "omit", "raise")
        and all(sample.size and sample.dtype.kind in "biuf" for sample in samples)
    )
    if not known or (layout := _as_rows(samples, axis, keepdims)) is None:
        theirs = by_scipy(x, y, axis=axis, nan_policy=nan_policy, keepdims=keepdims)
        return _result(theirs.statistic, theirs.pvalue, getattr(theirs, "zstatistic", theirs.pvalue), method)

    (first, second), shape = layout
    found = u_statistics((_present(first), _present(second)))
    u, variance, tied, sizes = found.u, found.variance, found.tied, [found.first_size, found.second_size]
    incomplete = sizes[0] + sizes[1] < first.shape[1] + second.shape[1]
    spoiled = np.zeros(len(u), bool)
    if incomplete.any() and nan_policy != "omit":
        for rows in (first, second):
            spoiled |= np.isnan(np.ma.filled(rows, 0)).any(axis=1)
        if nan_policy == "raise" and spoiled.any():
            raise InputError("The input contains nan values")
    if (emptied := (sizes[0] * sizes[1] == 0) & ~spoiled).any():
        row = np.argmax(emptied) if len(shape) == 0 else np.flatnonzero(emptied)[:1]
        by_scipy(first[row], second[row], axis=-1, nan_policy=nan_policy)  # For its warning.
    u[spoiled | emptied] = np.nan

    exact = np.full(len(u), method.lower() == "exact")
    if method.lower() == "auto":
        # SciPy chooses once for the whole array, unless missing values make it go slice by slice.
        exact = (np.minimum(*sizes) <= _MAX_FOR_EXACT) & ~((tied > 0) if incomplete.any() else tied.any())
    pvalue, z = _pvalues(u, variance, sizes, exact & ~np.isnan(u), alternative.lower(), use_continuity)
    common = np.result_type(*samples)
    dtype = np.promote_types(common, np.float32) if common.kind == "f" else np.dtype(float)
    u, pvalue, z = (column.astype(dtype).reshape(shape)[()] for column in (u, pvalue, z))
    return _result(u, pvalue, z, method)


def _result(u: Any, pvalue: Any, z: Any, method: Any) -> MannwhitneyuResult:
    result = MannwhitneyuResult(u, pvalue)
    if str(method).lower() == "asymptotic":
        result.zstatistic = z
    return result


def _as_rows(samples: list[Any], axis: Any, keepdims: bool) -> tuple[list[Any], tuple[int, ...]] | None:
    """Both samples with a row for each test, and the shape of the result. None if they or the axes do not fit."""
    ndim = max(sample.ndim for sample in samples)
    aligned = [sample.reshape((1,) * (ndim - sample.ndim) + sample.shape) for sample in samples]
    try:
        axes = tuple(range(ndim)) if axis is None else tuple(np.atleast_1d(axis))
        moved = [np.moveaxis(sample, axes, range(-len(axes), 0)) for sample in aligned]
        tests = np.broadcast_shapes(*(sample.shape[: ndim - len(axes)] for sample in moved))
    except (TypeError, ValueError):
        return None

    def spread(values: NDArray[Any]) -> NDArray[Any]:
        return np.broadcast_to(values, tests + values.shape[len(tests) :]).reshape(prod(tests), -1)

    rows = [
        np.ma.array(spread(sample.data), mask=spread(sample.mask)) if np.ma.is_masked(sample) else spread(sample)
        for sample in moved
    ]
    return rows, np.expand_dims(np.broadcast_to(0, tests), axes).shape if keepdims else tests


def _present(rows: Any) -> Matrix:
    """The kernel leaves out NaN, so masked values become NaN."""
    return Matrix.of(rows.astype(float).filled(np.nan) if np.ma.is_masked(rows) else rows)


def _pvalues(
    u: Floats, variance: Floats, sizes: list[Floats], exact: Mask, alternative: str, continuity: bool
) -> tuple[Floats, Floats]:
    """The p-values, and the z statistics of the normal approximation."""
    most = sizes[0] * sizes[1]
    side = {"greater": 1, "less": -1}.get(alternative, np.sign(u - most / 2))
    upper = most / 2 + side * (u - most / 2)
    with np.errstate(divide="ignore", invalid="ignore"):
        z = (u - most / 2 - 0.5 * continuity * side) / np.sqrt(variance)
    tail = special.ndtr(-side * z)
    if continuity and _ONE_IF_CONSTANT:
        tail[(variance == 0) & ~np.isnan(u)] = 1
    # Missing values give the tests different sizes, and each pair of sizes has its own table.
    pairs = sizes[0] + 1j * sizes[1]
    for pair in np.unique(pairs[exact]):
        chosen = exact & (pairs == pair)
        below = most[chosen] - np.floor(upper[chosen])
        tail[chosen] = u_distribution(int(pair.real), int(pair.imag))[below.astype(np.intp)]
    return np.minimum(2 * tail if alternative == "two-sided" else tail, 1), z
