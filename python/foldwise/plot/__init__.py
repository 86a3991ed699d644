"""Figures, one function each. Each draws on ``ax=``, or on a new figure, and returns the matplotlib axes."""

from foldwise.plot._benchmarks import fdr_curve, held_out, null_splits, overlap, power_curve
from foldwise.plot._checks import false_calls, goodness_of_fit, null_rates, shuffle_calls
from foldwise.plot._counts import gene_counts, gene_qq, time_course
from foldwise.plot._heatmaps import associations, heatmap, sample_distances
from foldwise.plot._samples import distributions, library_sizes, mds, pca
from foldwise.plot._tests import mean_difference, pvalue_histogram, qq, volcano
from foldwise.plot._usage import usage
from foldwise.plot._variance import bcv, dispersion, quasi_dispersion, variance_shrinkage, voom_trend

__all__ = [
    "associations",
    "bcv",
    "dispersion",
    "distributions",
    "false_calls",
    "fdr_curve",
    "gene_counts",
    "gene_qq",
    "goodness_of_fit",
    "heatmap",
    "held_out",
    "library_sizes",
    "mds",
    "mean_difference",
    "null_rates",
    "null_splits",
    "overlap",
    "pca",
    "power_curve",
    "pvalue_histogram",
    "qq",
    "quasi_dispersion",
    "sample_distances",
    "shuffle_calls",
    "time_course",
    "usage",
    "variance_shrinkage",
    "volcano",
    "voom_trend",
]
