from typing import type_check_only

from foldwise._base.arrays import Floats
from foldwise._kernels.linear import Correlated, Observations

@type_check_only
class LinearFit:
    mean: Floats
    variance: Floats
    df: Floats
    coefficients: Floats
    pinned: Floats
    information: Floats

@type_check_only
class ShuffledFits:
    variance: Floats
    estimate: Floats
    unscaled_variance: Floats

def fit(observations: Observations, correlated: Correlated | None) -> LinearFit: ...
def precisions(observations: Observations) -> Floats: ...
def block_correlations(observations: Observations, members: list[list[int]]) -> Floats: ...
def sample_weights(observations: Observations) -> Floats: ...
def shuffled_variances(observations: Observations, orders: list[list[int]]) -> Floats: ...
def shuffled_fits(
    observations: Observations,
    orders: list[list[int]],
    trends: list[tuple[Floats, Floats]],
    offsets: Floats,
    contrast: list[float],
) -> ShuffledFits: ...
