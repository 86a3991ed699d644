"""The kernels, on plain arrays."""

from foldwise._kernels.adjustment import ADJUSTMENTS, adjust, pi0, qvalue
from foldwise._kernels.exact import nb_exact
from foldwise._kernels.ranks import RankTest, kruskal, rank_sum, signed_rank
from foldwise.stats._dispersions import dispersions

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
