"""The log scale on which methods without a count model work."""

import numpy as np

from foldwise._base.arrays import Floats
from foldwise._kernels.linear import Observations
from foldwise._kernels.sums import Log2, Transform, log_cpm, sample_summaries
from foldwise._study.libraries import Libraries


def log_scale(libraries: Libraries) -> Transform:
    """What gives log2 values: log-CPM of counts, ``log2(x + 1)`` of linear values, and nothing for log2 values."""
    if libraries.sizes is not None:
        return log_cpm(libraries.sizes)
    samples = libraries.values.shape[1]
    return Log2(np.ones(samples), np.zeros(samples)) if libraries.study.scale == "linear" else None


def observed(libraries: Libraries, transform: Transform, matrix: Floats) -> Observations:
    """The kept genes under a design matrix, with the study's own weights."""
    study = libraries.study
    weights = study.weights and study.weights.take(libraries.kept)
    incomplete = np.isnan(study.totals).any() or (weights is not None and not sample_summaries(weights).min.all())
    return Observations(libraries.values, transform, matrix, weights=weights, incomplete=bool(incomplete))
