"""Rank tests along one axis of an array."""

from collections.abc import Sequence
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from foldwise import _threads
from foldwise._core import ranks as core
from foldwise._matrix import Floats, Matrix
from foldwise.errors import InputError, require_choice

_ALTERNATIVES = ("two-sided", "greater", "less")


class RankTest(NamedTuple):
    """A statistic and a p-value for each gene. Both are NaN for a gene with a NaN; one that does not vary has p = 1."""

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
        The two groups, genes x samples, of any numeric type and memory order.
    alternative
        ``"two-sided"``, or ``"greater"`` or ``"less"`` for `x` against `y`.
    exact
        Whether genes without ties get exact p-values. By default they do below 50 samples a group.
    continuity
        Whether the normal approximation corrects for continuity.
    axis
        The axis of samples.

    Examples
    --------
    >>> rank_sum([[7, 8, 9], [0, 0, 0]], [[1, 2, 3], [0, 0, 0]])
    RankTest(statistic=array([9. , 4.5]), pvalue=array([0.1, 1. ]))
    """
    require_choice("alternative", alternative, _ALTERNATIVES)
    (first, second), shape = _as_rows([x, y], axis)
    with _threads.using(threads):
        return _shaped(*core.rank_sum((first, second), None, alternative, exact, continuity).T, shape=shape)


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

    Without `y`, `x` holds the differences. Pairs that do not differ are dropped, and then the test is not exact. The
    statistic is the sum of the positive ranks. The options are those of `rank_sum`.

    Examples
    --------
    >>> signed_rank([[5, 7, 9, 11]], [[4, 5, 6, 7]])
    RankTest(statistic=array([10.]), pvalue=array([0.125]))
    """
    require_choice("alternative", alternative, _ALTERNATIVES)
    (first, second), shape = _as_rows([x, np.broadcast_to(0.0, np.shape(x)) if y is None else y], axis)
    if first.shape != second.shape:
        raise InputError(f"Pairs need as many samples in x as in y, not {first.shape[1]} and {second.shape[1]}.")
    with _threads.using(threads):
        return _shaped(*core.signed_rank((first, second), None, alternative, exact, continuity).T, shape=shape)


def kruskal(*groups: ArrayLike, axis: int = -1, threads: int | None = None) -> RankTest:
    """The Kruskal-Wallis test of two groups or more for each gene, as R's ``kruskal.test``.

    Examples
    --------
    >>> kruskal([[1, 2]], [[3, 4]], [[5, 6]]).pvalue.round(3)
    array([0.102])
    """
    if len(groups) < 2:
        raise InputError("The Kruskal-Wallis test needs two groups or more, each as an array of its own.")
    parts, shape = _as_rows(groups, axis)
    labels = [group for group, part in enumerate(parts) for _ in range(part.shape[1])]
    with _threads.using(threads):
        statistic, df = core.compare_groups(parts, None, labels, [len(labels)]).T
    return _shaped(statistic, chi_squared_pvalue(statistic, df), shape=shape)


def chi_squared_pvalue(statistic: Floats, df: Floats) -> Floats:
    """A gene with no degrees of freedom has a statistic of zero, and so p = 1."""
    return special.chdtrc(np.maximum(df, 1), statistic)


def _as_rows(groups: Sequence[ArrayLike], axis: int) -> tuple[list[Matrix], tuple[int, ...]]:
    """Each group as genes x samples, and the shape of the genes."""
    arrays = [np.moveaxis(np.atleast_1d(group), axis, -1) for group in groups]
    shape = arrays[0].shape[:-1]
    if any(array.shape[:-1] != shape or array.shape[-1] == 0 for array in arrays):
        shapes = " and ".join(str(np.shape(group)) for group in groups)
        raise InputError(
            f"Each group needs samples along axis {axis}, and the same genes along the others, but the shapes are "
            f"{shapes}."
        )
    return [Matrix.of(array.reshape(prod(shape), array.shape[-1])) for array in arrays], shape


def _shaped(*columns: Floats, shape: tuple[int, ...]) -> RankTest:
    return RankTest(*(column.reshape(shape)[()] for column in columns))
