"""Trends through clouds of genes."""

from foldwise._core.smooth import gamma_line as gamma_line
from foldwise._core.smooth import local_fit as local_fit
from foldwise._core.smooth import local_means as local_means
from foldwise._core.smooth import lowess as lowess
from foldwise._core.smooth import peaks as peaks
from foldwise._core.smooth import weighted_lowess as weighted_lowess


def adaptive_span(points: float, few: float = 50, min_span: float = 0.3) -> float:
    """The share of the points in a window, as limma's ``chooseLowessSpan``: all of a `few`, and less as they grow."""
    return float(min(min_span + (1 - min_span) * (few / points) ** (1 / 3), 1))
