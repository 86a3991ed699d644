from typing import type_check_only

from foldwise._base.arrays import AnyMatrix, Floats
from foldwise._kernels.sums import Transform
from foldwise._methods.dearseq.precision import Precision

@type_check_only
class LogResiduals:
    coefficients: Floats
    fitted: Floats
    counts: Floats
    logs: Floats

@type_check_only
class Scores:
    scores: Floats
    covariance: Floats

def log_residuals(values: AnyMatrix, transform: Transform, design: Floats) -> LogResiduals: ...
def scores(
    values: AnyMatrix,
    transform: Transform,
    precision: Precision,
    null: Floats,
    units: list[list[int]],
    tested: Floats | None,
) -> Scores: ...
def exceedances(sums: AnyMatrix, threshold: AnyMatrix, shuffled: Floats) -> Floats: ...
