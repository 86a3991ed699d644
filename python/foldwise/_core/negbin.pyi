from typing import type_check_only

from foldwise._base.arrays import AnyMatrix, Floats
from foldwise._kernels.negbin import CountData, Search, Solver

@type_check_only
class GlmFit:
    converged: Floats
    coefficients: Floats
    log_likelihood: Floats  # These two are None beyond the report asked for.
    information: Floats

def fit(data: CountData, dispersions: AnyMatrix, start: AnyMatrix | None, solver: Solver, report: str) -> GlmFit: ...
def log_likelihood(data: CountData, dispersions: AnyMatrix, coefficients: AnyMatrix) -> Floats: ...
def dispersions(
    data: CountData, coefficients: AnyMatrix | None, start: AnyMatrix, prior_mean: AnyMatrix, search: Search
) -> Floats: ...
def information(design: Floats, means: AnyMatrix, dispersions: AnyMatrix) -> Floats: ...
def leverages(design: Floats, means: AnyMatrix, dispersions: AnyMatrix, ridge: float) -> Floats: ...
