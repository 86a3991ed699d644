from typing import type_check_only

from foldwise._base.arrays import AnyMatrix, Floats

@type_check_only
class ContrastEstimates:
    estimate: Floats
    variance: Floats

def contrast_estimates(
    design: Floats, coefficients: AnyMatrix, information: AnyMatrix, weights: Floats, ridge: Floats
) -> ContrastEstimates: ...
def covariances(design: Floats, information: AnyMatrix) -> Floats: ...
