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

def fit(observations: Observations, correlated: Correlated | None) -> LinearFit: ...
def precisions(observations: Observations) -> Floats: ...
def block_correlations(observations: Observations, members: list[list[int]]) -> Floats: ...
def sample_weights(observations: Observations) -> Floats: ...
