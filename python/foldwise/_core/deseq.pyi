from typing import type_check_only

from foldwise._base.arrays import AnyMatrix, Floats, Matrix
from foldwise._kernels.negbin import CountData

@type_check_only
class GeometricMeans:
    log_mean: Floats
    positive: Floats

@type_check_only
class Moments:
    mean: Floats
    variance: Floats
    rough_dispersion: Floats
    coefficients: Floats

@type_check_only
class CooksDistances:
    flaggable: Floats
    replaceable: Floats
    larger_counts: Floats

@type_check_only
class Simulation:
    histograms: Floats
    variances: Floats
    edges: Floats

def log_geometric_means(counts: AnyMatrix) -> GeometricMeans: ...
def median_ratios(counts: AnyMatrix, typical: Floats) -> Floats: ...
def moments(data: CountData) -> Moments: ...
def dispersions(
    data: CountData, coefficients: AnyMatrix, start: AnyMatrix, trend: AnyMatrix, prior_variance: float
) -> Floats: ...
def cooks_distances(data: CountData, fit: list[Matrix], ridge: float, min_to_replace: int) -> CooksDistances: ...
def replace_outliers(
    data: CountData, fit: list[Matrix], ridge: float, min_to_replace: int, cutoff: float
) -> Floats: ...
def rejections_by_cutoff(pvalues: Floats, means: Floats, cutoffs: Floats, method: str, level: float) -> list[int]: ...
def simulated_residuals(df: int) -> Simulation | None: ...
