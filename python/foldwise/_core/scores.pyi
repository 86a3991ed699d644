from collections.abc import Sequence
from typing import type_check_only

from foldwise._base.arrays import AnyMatrix, Floats

@type_check_only
class Scored:
    scores: Floats
    variance: Floats
    tied: Floats

def group_scores(
    values: AnyMatrix, sizes: Floats | None, groups: Sequence[int], block_sizes: Sequence[int]
) -> Scored: ...
def pair_scores(values: AnyMatrix, sizes: Floats | None) -> Scored: ...
def pvalues(scored: Scored, weights: Floats, sizes: Sequence[int], alternative: str) -> Floats: ...
def ordinal_residuals(values: AnyMatrix, sizes: Floats | None, covariates: Floats) -> Floats: ...
