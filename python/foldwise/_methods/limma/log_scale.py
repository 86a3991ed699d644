"""The log scale on which methods without a count model work."""

import numpy as np

from foldwise._kernels.sums import Log2, Transform, log_cpm
from foldwise._study.libraries import Libraries


def log_scale(libraries: Libraries) -> Transform:
    """What gives log2 values: log-CPM of counts, ``log2(x + 1)`` of linear values, and nothing for log2 values."""
    if libraries.sizes is not None:
        return log_cpm(libraries.sizes)
    samples = libraries.values.shape[1]
    return Log2(np.ones(samples), np.zeros(samples)) if libraries.study.scale == "linear" else None
