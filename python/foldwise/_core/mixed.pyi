from typing import type_check_only

from foldwise._base.arrays import AnyMatrix, Floats
from foldwise._kernels.mixed import MixedProblem

@type_check_only
class Estimates:
    converged: Floats
    variance: Floats
    coefficients: Floats
    parameters: Floats

@type_check_only
class Contrasts:
    variance: Floats
    covariance: Floats
    scores: Floats
    sensitivities: Floats

def fit(model: MixedProblem, means: list[float], precision: float) -> Estimates: ...
def contrasts(model: MixedProblem, parameters: AnyMatrix, weights: Floats, expected: bool) -> Contrasts: ...
