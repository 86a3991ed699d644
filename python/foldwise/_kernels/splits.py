"""Two groups' means and variances, for one way to split the samples or for many."""

from typing import NamedTuple

import numpy as np

from foldwise._base.arrays import AnyMatrix, Floats, Positions
from foldwise._core import splits as core
from foldwise._core.splits import sam_scores as sam_scores
from foldwise._kernels.sums import Transform


class Moments(NamedTuple):
    """Of the first group and the other. With pairs, those of the differences and two zeros."""

    mean: Floats
    variance: Floats
    other_mean: Floats
    other_variance: Floats


def group_moments(values: AnyMatrix, transform: Transform, orders: Positions, first: int, paired: bool) -> Moments:
    """By gene for one order of the samples, or splits x genes for several. The `first` in an order are one group."""
    found = core.group_moments(values, transform, np.atleast_2d(orders).astype(np.uintp), first, paired)
    return Moments(*(getattr(found, name).T.reshape(*orders.shape[:-1], -1) for name in Moments._fields))
