"""The core's rank tests and rank scores of a study's values, or of their counts per million."""

from foldwise._core.ranks import compare_groups as compare_groups
from foldwise._core.ranks import rank_sum as rank_sum
from foldwise._core.ranks import signed_rank as signed_rank
from foldwise._core.ranks import u_distribution as u_distribution
from foldwise._core.ranks import u_statistics as u_statistics
from foldwise._core.ranks import van_elteren as van_elteren
from foldwise._core.scores import group_scores as group_scores
from foldwise._core.scores import ordinal_residuals as ordinal_residuals
from foldwise._core.scores import pair_scores as pair_scores
from foldwise._core.scores import pvalues as pvalues
