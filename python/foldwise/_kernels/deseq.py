"""The core's steps that are DESeq2's own."""

from foldwise._core.deseq import cooks_distances as cooks_distances
from foldwise._core.deseq import dispersions as dispersions
from foldwise._core.deseq import log_geometric_means as log_geometric_means
from foldwise._core.deseq import median_ratios as median_ratios
from foldwise._core.deseq import moments as moments
from foldwise._core.deseq import rejections_by_cutoff as rejections_by_cutoff
from foldwise._core.deseq import replace_outliers as replace_outliers
from foldwise._core.deseq import simulated_residuals as simulated_residuals
