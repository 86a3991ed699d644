"""Tails of the F and t distributions, from the core. Degrees of freedom may differ by gene, and be infinite."""

import numpy as np
from numpy.typing import ArrayLike

from foldwise._base.arrays import Floats
from foldwise._core.tails import f_upper


def f_tail(statistic: ArrayLike, df1: ArrayLike, df2: ArrayLike, *, log: bool = False) -> Floats:
    """The chance of a larger F, or its logarithm."""
    given = np.broadcast_arrays(*(np.asarray(part, dtype=float) for part in (statistic, df1, df2)))
    f, first, second = (part.reshape(-1, 1) for part in given)
    return f_upper(f, first, second, log).reshape(given[0].shape)


def t_tail(statistic: Floats, df: ArrayLike) -> Floats:
    """The chance of a larger t."""
    half = 0.5 * f_tail(np.square(statistic), 1, df)
    negative = statistic < 0
    return np.where(negative, 1 - half, half) if negative.any() else half
