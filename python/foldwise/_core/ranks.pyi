from collections.abc import Sequence
from typing import type_check_only

from foldwise._base.arrays import AnyMatrix, Floats
from foldwise._base.sparse import Compressed

@type_check_only
class RankTest:
    statistic: Floats
    pvalue: Floats
    z: Floats

@type_check_only
class ChiSquared:
    statistic: Floats
    df: Floats

@type_check_only
class UStatistics:
    u: Floats
    variance: Floats
    tied: Floats
    first_size: Floats
    second_size: Floats

def rank_sum(
    groups: tuple[AnyMatrix, AnyMatrix], sizes: Floats | None, alternative: str, exact: bool | None, continuity: bool
) -> RankTest: ...
def signed_rank(
    sides: tuple[AnyMatrix, AnyMatrix], sizes: Floats | None, alternative: str, exact: bool | None, continuity: bool
) -> RankTest: ...
def van_elteren(
    values: AnyMatrix, sizes: Floats | None, groups: Sequence[int], block_sizes: Sequence[int], alternative: str
) -> RankTest: ...
def compare_groups(
    parts: Sequence[AnyMatrix], sizes: Floats | None, groups: Sequence[int], block_sizes: Sequence[int]
) -> ChiSquared: ...
def u_statistics(groups: tuple[AnyMatrix, AnyMatrix]) -> UStatistics: ...
def u_distribution(first: int, second: int) -> Floats: ...
def sparse_pair(
    matrix: Compressed, first: int | None, alternative: str, exact: bool | None, continuity: bool
) -> RankTest: ...
def sparse_kruskal(matrix: Compressed, sizes: Sequence[int]) -> ChiSquared: ...
