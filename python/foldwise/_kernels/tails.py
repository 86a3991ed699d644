"""Tails of the F and t distributions, from the core. Degrees of freedom may differ by gene, and be infinite."""

import numpy as np
from numpy.typing import ArrayLike

from foldwise._base.arrays import Floats
from foldwise._core.tails import f_upper

_MAX_STEPS, _NUDGE, _TOLERANCE = 50, 1e-6, 1e-9
# A hundredth of a degree of freedom asks for a t squared past the largest number.
_MAX_LOG = 600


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


def t_critical(df: Floats, level: float) -> Floats:
    """The t whose two tails hold `level`, a usual one such as 0.05, by Newton's method on the logarithms."""
    logs = np.zeros(np.shape(df))
    for _ in range(_MAX_STEPS):
        logs = np.minimum(logs, _MAX_LOG)
        here, beside = f_tail(np.exp([logs, logs + _NUDGE]), 1, df, log=True)
        logs = logs + (step := (np.log(level) - here) * _NUDGE / (beside - here))
        if not (np.abs(step) > _TOLERANCE).any():
            break
    return np.where(logs > _MAX_LOG, np.inf, np.exp(np.minimum(logs, _MAX_LOG) / 2))
