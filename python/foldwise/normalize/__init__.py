"""Gene filters and normalised values. Counts are genes x samples; a DataFrame's names are kept."""

from foldwise.normalize._batch import remove_batch
from foldwise.normalize._deseq2 import rlog, size_factors, vst
from foldwise.normalize._libraries import cpm, filter_by_cpm, filter_by_expression, library_factors, tmm
from foldwise.normalize._quantile import quantile
from foldwise.normalize._tpm import tpm

__all__ = [
    "cpm",
    "filter_by_cpm",
    "filter_by_expression",
    "library_factors",
    "quantile",
    "remove_batch",
    "rlog",
    "size_factors",
    "tmm",
    "tpm",
    "vst",
]
