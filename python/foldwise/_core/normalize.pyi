from typing import type_check_only

from foldwise._base.arrays import AnyMatrix, Floats
from foldwise._kernels.sums import Transform

@type_check_only
class SampleSummaries:
    total: Floats
    min: Floats
    max: Floats
    fractional: Floats

@type_check_only
class SampleQuantiles:
    total: Floats
    quantile: Floats

@type_check_only
class GeneSupport:
    total: Floats
    reaching: Floats
    exceeding: Floats

def sample_summaries(values: AnyMatrix) -> SampleSummaries: ...
def sample_quantiles(values: AnyMatrix, probability: float) -> SampleQuantiles: ...
def quantile_normalised(values: AnyMatrix) -> Floats: ...
def gene_support(counts: AnyMatrix, sizes: Floats, cutoff: float) -> GeneSupport: ...
def weighted_sums(values: AnyMatrix, weights: Floats) -> Floats: ...
def transformed(counts: AnyMatrix, transform: Transform) -> Floats: ...
def tmm(counts: AnyMatrix, totals: Floats, reference: int, singletons: bool) -> Floats: ...
