from typing import type_check_only

from foldwise._base.arrays import AnyMatrix, Floats
from foldwise._kernels.negbin import CountData

@type_check_only
class Profiles:
    log_likelihood: Floats
    df: Floats

@type_check_only
class Deviances:
    deviance: Floats
    df: Floats
    min_mu: Floats

@type_check_only
class AdjustedDeviances:
    deviance: Floats
    df: Floats

@type_check_only
class Tails:
    lower: Floats
    upper: Floats

def profiles(data: CountData, centres: AnyMatrix, steps: list[float], whole: bool) -> Profiles: ...
def count_parts(counts: AnyMatrix, dispersions: list[float]) -> Floats: ...
def deviances(data: CountData, coefficients: AnyMatrix, dispersions: AnyMatrix) -> Deviances: ...
def deviance_moments(dispersion: float) -> Floats: ...
def adjusted_deviances(
    data: CountData, coefficients: AnyMatrix, dispersions: AnyMatrix, moments: Floats, scale: float
) -> AdjustedDeviances: ...
def huber_weights(data: CountData, coefficients: AnyMatrix, dispersions: AnyMatrix, limit: float) -> Floats: ...
def equalized(data: CountData, coefficients: AnyMatrix, dispersions: AnyMatrix, columns: list[int]) -> Floats: ...
def exact_tails(rows: AnyMatrix, samples: tuple[float, float]) -> Tails: ...
