"""The log scale on which methods without a count model work."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from foldwise._base.arrays import Floats, Matrix
from foldwise._kernels.linear import Observations
from foldwise._kernels.sums import Log2, Transform, log_cpm, sample_summaries
from foldwise._study.libraries import Libraries, prepare_libraries
from foldwise._study.study import Study

# The limit of detection is taken to be this quantile of the positive values.
_DETECTION_QUANTILE = 0.01
_PSEUDOCOUNTS: WeakKeyDictionary[Matrix, float] = WeakKeyDictionary()


def prepare_logs(study: Study) -> Libraries:
    """As `prepare_libraries`, with a record of what `log_scale` does to linear values."""
    libraries = prepare_libraries(study)
    if study.scale != "linear":
        return libraries
    logged = f"They were analysed as log2(x + {_pseudocount(libraries.values):.3g})."
    return replace(libraries, record=(*libraries.record, logged))


def log_scale(libraries: Libraries) -> Transform:
    """What gives log2 values: log-CPM of counts, ``log2(x + pseudocount)`` of linear values, and nothing for logs."""
    if libraries.sizes is not None:
        return log_cpm(libraries.sizes)
    ones = np.ones(libraries.values.shape[1])
    return Log2(_pseudocount(libraries.values) * ones, 0 * ones) if libraries.study.scale == "linear" else None


def _pseudocount(values: Matrix) -> float:
    """One; or, for zeros among large intensities, half the limit of detection, so that their unit does not matter."""
    if values not in _PSEUDOCOUNTS:
        dense = None if sample_summaries(values).min.all() else values.dense()
        limit = 0 if dense is None else np.quantile(dense[dense > 0], _DETECTION_QUANTILE)
        _PSEUDOCOUNTS[values] = max(float(limit) / 2, 1)
    return _PSEUDOCOUNTS[values]


def observed(libraries: Libraries, transform: Transform, matrix: Floats) -> Observations:
    """The kept genes under a design matrix, with the study's own weights."""
    study = libraries.study
    weights = study.weights and study.weights.take(libraries.kept)
    incomplete = np.isnan(study.totals).any() or (weights is not None and not sample_summaries(weights).min.all())
    return Observations(libraries.values, transform, matrix, weights=weights, incomplete=bool(incomplete))
