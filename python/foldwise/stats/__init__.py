"""The kernels, on plain arrays."""

from foldwise.stats._adjust import ADJUSTMENTS, adjust, pi0, qvalue
from foldwise.stats._dispersions import dispersions
from foldwise.stats._exact import nb_exact
from foldwise.stats._ranks import RankTest, kruskal, rank_sum, signed_rank

__all__ = [
    "ADJUSTMENTS",
    "RankTest",
    "adjust",
    "dispersions",
    "kruskal",
    "nb_exact",
    "pi0",
    "qvalue",
    "rank_sum",
    "signed_rank",
]
