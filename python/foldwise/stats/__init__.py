"""The kernels, on plain arrays."""

from foldwise.stats._adjust import ADJUSTMENTS, adjust
from foldwise.stats._exact import nb_exact
from foldwise.stats._ranks import RankTest, kruskal, rank_sum, signed_rank

__all__ = [
    "ADJUSTMENTS",
    "RankTest",
    "adjust",
    "kruskal",
    "nb_exact",
    "rank_sum",
    "signed_rank",
]
