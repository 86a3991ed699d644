"""Figures, one function each. Each draws on ``ax=``, or on a new figure, and returns the matplotlib axes."""

from foldwise.plot._checks import false_calls, fdr_curve, goodness_of_fit, overlap, power_curve, shuffle_calls
from foldwise.plot._counts import gene_counts, heatmap
from foldwise.plot._samples import library_sizes, mds, pca
from foldwise.plot._tests import mean_difference, pvalue_histogram, qq, volcano
from foldwise.plot._usage import usage
from foldwise.plot._variance import bcv, dispersion, quasi_dispersion, voom_trend

__all__ = [
    "bcv",
    "dispersion",
    "false_calls",
    "fdr_curve",
    "gene_counts",
    "goodness_of_fit",
    "heatmap",
    "library_sizes",
    "mds",
    "mean_difference",
    "overlap",
    "pca",
    "power_curve",
    "pvalue_histogram",
    "qq",
    "quasi_dispersion",
    "shuffle_calls",
    "usage",
    "volcano",
    "voom_trend",
]
