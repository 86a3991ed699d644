"""The likelihood of a dispersion given each group's total, on counts adjusted to one library size.

This is the quantile-adjusted conditional likelihood of Robinson and Smyth (2008).
"""

import numpy as np

from foldwise._base.arrays import Floats, Positions
from foldwise._kernels import edger
from foldwise._kernels.negbin import CountData
from foldwise._methods.edger.counts import GRID, coefficients
from foldwise._methods.edger.pooled import best_dispersions

_FIRST_GUESS = 0.01
_BOUNDS = (1e-4 / (1 - 1e-4), 100.0)


def conditional_profiles(data: CountData, groups: Positions) -> Floats:
    """Each gene's conditional log-likelihood on the `GRID`."""
    # The adjustment itself needs a dispersion, so it is made twice.
    rough = _equalized(data, _FIRST_GUESS)
    common = best_dispersions(
        lambda _, centre, steps: _conditional(rough, groups, centre * steps).sum(axis=0)[None], None, 1, _BOUNDS
    )
    return _conditional(_equalized(data, common[0]), groups, GRID)


def _equalized(data: CountData, dispersion: float) -> Floats:
    counts = edger.equalized(
        data, coefficients(data, dispersion), data.by_gene(dispersion), list(range(len(data.design)))
    )
    return np.maximum(counts, 0, out=counts)


def _conditional(counts: Floats, groups: Positions, dispersions: Floats) -> Floats:
    # The total of n counts is negative binomial with an nth of their dispersion, and the means cancel.
    likelihood = edger.count_parts(counts, dispersions.tolist())
    for group, size in enumerate(np.bincount(groups)):
        likelihood -= edger.count_parts(counts[:, groups == group].sum(axis=1)[:, None], (dispersions / size).tolist())
    return likelihood
