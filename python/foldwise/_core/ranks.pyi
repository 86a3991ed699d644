from collections.abc import Sequence

from foldwise._matrix import AnyMatrix, Floats

def rank_sum(
    groups: tuple[AnyMatrix, AnyMatrix], sizes: Floats | None, alternative: str, exact: bool | None, continuity: bool
) -> Floats: ...
def signed_rank(
    sides: tuple[AnyMatrix, AnyMatrix], sizes: Floats | None, alternative: str, exact: bool | None, continuity: bool
) -> Floats: ...
def van_elteren(
    values: AnyMatrix, sizes: Floats | None, groups: Sequence[int], block_sizes: Sequence[int], alternative: str
) -> Floats: ...
def compare_groups(
    parts: Sequence[AnyMatrix], sizes: Floats | None, groups: Sequence[int], block_sizes: Sequence[int]
) -> Floats: ...
