from typing import type_check_only

from foldwise._base.arrays import AnyMatrix, Floats
from foldwise._kernels.linear import Observations
from foldwise._kernels.steady import Components

@type_check_only
class Spread:
    loadings: Floats
    left: Floats
    squares: Floats
    support: Floats

def gram(table: AnyMatrix, weights: Floats) -> Floats: ...
def thinned_logs(counts: AnyMatrix, shares: Floats, offsets: Floats, scales: Floats, origins: Floats) -> Floats: ...
def residuals(observations: Observations, coefficients: AnyMatrix) -> Floats: ...
def spread(
    observations: Observations,
    coefficients: AnyMatrix,
    components: Components,
    weights: Floats,
    whole: int,
    units: list[int],
) -> Spread: ...
