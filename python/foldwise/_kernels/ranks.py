"""Rank tests along one axis of an array."""

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special

from foldwise._base import thread_pool
from foldwise._base.arrays import Floats, Matrix
from foldwise._base.sparse import Compressed
from foldwise._core import ranks as core
from foldwise.errors import InputError, require_choice

_ALTERNATIVES = ("two-sided", "greater", "less")


class RankTest(NamedTuple):
    """A statistic and a p-value for each gene. Both are NaN for a gene with a NaN; one that does not vary has p = 1.

    Examples
    --------
    >>> import foldwise as fw
    >>> statistic, pvalue = fw.stats.rank_sum([5, 7, 9], [1, 2, 3])
    >>> round(float(pvalue), 3)
    0.1
    """

    statistic: Floats
    pvalue: Floats


def rank_sum(
    x: ArrayLike,
    y: ArrayLike,
    *,
    alternative: str = "two-sided",
    exact: bool | None = None,
    continuity: bool = True,
    axis: int = -1,
    threads: int | None = None,
) -> RankTest:
    """The Wilcoxon rank-sum (Mann-Whitney) test of each gene, as R's ``wilcox.test(x, y)``. The statistic is U of `x`.

    Parameters
    ----------
    x, y
        The two groups, genes x samples, of any numeric type and memory order, dense or sparse. Values are compared as
        float64, as in R, so integers beyond 2**53 may tie.
    alternative
        ``"two-sided"``, or ``"greater"`` or ``"less"`` for `x` against `y`.
    exact
        Whether p-values are exact, given each gene's ties. By default they are below 50 samples a group. Past 200
        samples in all, genes with ties always get the normal approximation.
    continuity
        Whether the normal approximation corrects for continuity.
    axis
        The axis of samples.
    threads
        How many to use. By default, all that the process may.

    Returns
    -------
    RankTest
        Each gene's ``statistic`` and ``pvalue``.

    Examples
    --------
    >>> rank_sum([[7, 8, 9], [0, 0, 0]], [[1, 2, 3], [0, 0, 0]])
    RankTest(statistic=array([9. , 4.5]), pvalue=array([0.1, 1. ]))
    """
    require_choice("alternative", alternative, _ALTERNATIVES)
    parts, shape = _as_rows([x, y], axis)
    with thread_pool.using(threads):
        if isinstance(parts[0], Matrix):
            found = core.rank_sum((parts[0], parts[1]), None, alternative, exact, continuity)
        else:
            found = core.sparse_pair(_joined(parts), parts[0].shape[1], alternative, exact, continuity)
    return _shaped(found.statistic, found.pvalue, shape=shape)


def signed_rank(
    x: ArrayLike,
    y: ArrayLike | None = None,
    *,
    alternative: str = "two-sided",
    exact: bool | None = None,
    continuity: bool = True,
    axis: int = -1,
    threads: int | None = None,
) -> RankTest:
    """The Wilcoxon signed-rank test of ``x - y`` for each gene, as R's ``wilcox.test(x, y, paired = TRUE)``.

    The statistic is the sum of the positive ranks. Pairs that do not differ take the lowest ranks in the exact test
    (Pratt, 1959), and are dropped in the normal approximation.

    Parameters
    ----------
    x, y
        The pairs' two sides, genes x samples, dense or sparse. Without `y`, `x` holds the differences.
    alternative, exact, continuity, axis, threads
        As in `rank_sum`.

    Returns
    -------
    RankTest
        Each gene's ``statistic`` and ``pvalue``.

    Examples
    --------
    >>> signed_rank([[5, 7, 9, 11]], [[4, 5, 6, 7]])
    RankTest(statistic=array([10.]), pvalue=array([0.125]))
    """
    require_choice("alternative", alternative, _ALTERNATIVES)
    if y is None:
        y = sparse.coo_array(np.shape(x)) if sparse.issparse(x) else np.broadcast_to(0.0, np.shape(x))
    (first, second), shape = _as_rows([x, y], axis)
    if first.shape != second.shape:
        raise InputError(f"Pairs need as many samples in x as in y, not {first.shape[1]} and {second.shape[1]}.")
    with thread_pool.using(threads):
        if isinstance(first, Matrix):
            found = core.signed_rank((first, second), None, alternative, exact, continuity)
        else:
            found = core.sparse_pair(_joined([first, second]), None, alternative, exact, continuity)
    return _shaped(found.statistic, found.pvalue, shape=shape)


def kruskal(*groups: ArrayLike, axis: int = -1, threads: int | None = None) -> RankTest:
    """The Kruskal-Wallis test of two groups or more for each gene, as R's ``kruskal.test``.

    Parameters
    ----------
    groups
        Each genes x samples, dense or sparse.
    axis, threads
        As in `rank_sum`.

    Returns
    -------
    RankTest
        Each gene's chi-squared ``statistic`` and ``pvalue``.

    Examples
    --------
    >>> kruskal([[1, 2]], [[3, 4]], [[5, 6]]).pvalue.round(3)
    array([0.102])
    """
    if len(groups) < 2:
        raise InputError("The Kruskal-Wallis test needs two groups or more, each as an array of its own.")
    parts, shape = _as_rows(groups, axis)
    sizes = [part.shape[1] for part in parts]
    with thread_pool.using(threads):
        if isinstance(parts[0], Matrix):
            labels = [group for group, size in enumerate(sizes) for _ in range(size)]
            found = core.compare_groups(parts, None, labels, [len(labels)])
        else:
            found = core.sparse_kruskal(_joined(parts), sizes)
    return _shaped(found.statistic, chi_squared_pvalue(found.statistic, found.df), shape=shape)


def chi_squared_pvalue(statistic: Floats, df: Floats) -> Floats:
    """A gene with no degrees of freedom has a statistic of zero, and so p = 1."""
    return special.chdtrc(np.maximum(df, 1), statistic)


def _as_rows(groups: Sequence[Any], axis: int) -> tuple[list[Any], tuple[int, ...]]:
    """Each group as genes x samples, all `Matrix` or all sparse; and the shape of the genes."""
    arrays = [_samples_last(group, axis) for group in groups]
    shape = arrays[0].shape[:-1]
    if any(array.shape[:-1] != shape or array.shape[-1] == 0 for array in arrays):
        shapes = " and ".join(str(np.shape(group)) for group in groups)
        raise InputError(
            f"Each group needs samples along axis {axis}, and the same genes along the others, but the shapes are "
            f"{shapes}."
        )
    rows = [array.reshape(prod(shape), array.shape[-1]) for array in arrays]
    if any(map(sparse.issparse, rows)):
        return [part if sparse.issparse(part) else sparse.csr_array(Matrix.of(part).array) for part in rows], shape
    return [Matrix.of(part) for part in rows], shape


def _samples_last(group: Any, axis: int) -> Any:
    if np.ma.is_masked(group):
        group = group.astype(float).filled(np.nan)
    array = group if sparse.issparse(group) else np.atleast_1d(np.asarray(group))
    if not -array.ndim <= axis < array.ndim:
        raise InputError(f"There is no axis {axis} in an array of shape {array.shape}.")
    if axis % array.ndim == array.ndim - 1:
        return array
    return array.T if array.ndim == 2 else np.moveaxis(array, axis, -1)


def _joined(parts: Sequence[Any]) -> Compressed:
    return Compressed.of(sparse.hstack(parts))


def _shaped(*columns: Floats, shape: tuple[int, ...]) -> RankTest:
    return RankTest(*(column.reshape(shape)[()] for column in columns))
