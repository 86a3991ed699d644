"""Gene filters and normalised values. Counts are genes x samples; a DataFrame's names are kept."""

from foldwise.normalize._libraries import cpm, filter_by_expression, tmm

__all__ = [
    "cpm",
    "filter_by_expression",
    "tmm",
]
